"""Watches a sweep on SLURM until it is finished. It keeps no state of its own, so any number may run, or die."""

import os
import sys
import time
import traceback
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from coev.support.errors import CoevError
from coev.sweep import slurm
from coev.sweep.attempts import tail
from coev.sweep.cluster.submit import submit_due, submit_watchdog, successor_would_block_runs
from coev.sweep.frozen import Sweep
from coev.sweep.queue.ledger import JOBS_FOLDER, Ledger
from coev.sweep.queue.stalls import stalls
from coev.sweep.report.publish import publish
from coev.sweep.slurm import SlurmError


def watch(path: Path, job: str | None = None, after: str | None = None) -> None:
    """`job` is the SLURM job that this runs in, if it is to outlive it. `after` is the watchdog that it follows."""
    path = Sweep.open(path).path
    ledger = Ledger.read(path)
    if not ledger.tickets and not ledger.watchdogs and not job:
        raise CoevError(f"{path}: nothing of this sweep was submitted to SLURM; launch it with --slurm")
    successor, published = None, None
    reported: list[str] = []
    while True:
        try:
            if after and _was_cancelled(path, after):
                return _log(f"watchdog {after} was cancelled, so this one stops too")
            after = None
            ledger = poll(path, job, reported)
            # Only a watchdog that works gets a successor, so a broken one cannot resubmit itself for ever.
            if job and not successor and not ledger.finished:
                successor = _submit_successor(path, job)
            ended = {index: one.state for index, one in ledger.tickets.items() if one.state in ("ended", "failed")}
            if ledger.finished or (ended and ended != published):
                _try_to_publish(path)
                published = ended
            if ledger.finished:
                if successor:
                    with suppress(SlurmError):  # Left in the queue, it would only find the same and stop.
                        slurm.cancel(ledger.cluster, successor)
                return _log("the sweep is finished")
        except (SlurmError, OSError) as error:  # The controller or the file server may be back in a moment.
            _log(f"waiting: {error}")
        time.sleep(ledger.settings.poll_seconds)


def poll(path: Path, job: str | None = None, reported: list[str] | None = None) -> Ledger:
    """One round: see what has become of each run, stop the silent ones, and submit those that are due.

    `reported` holds the stalls that the last round logged, and is brought up to date.
    """
    reported = [] if reported is None else reported
    Sweep.open(path)  # A folder that was deleted ends the watch, and is not made again.
    with Ledger.locked(path) as ledger:
        sweep = Sweep.open(path)  # Under the lock, so that it has every run that the ledger has.
        before = {index: ticket.state for index, ticket in ledger.tickets.items()}
        ledger.watchdogs += [job] if job and job not in ledger.watchdogs else []
        ledger.cluster = ledger.cluster or slurm.local_cluster()
        queue = ledger.queue()
        ledger.update(sweep, queue)
        for index, ticket in ledger.tickets.items():
            if ticket.state != before[index]:
                _log(f"{sweep.runs[index].name}: {ticket.state}" + (f": {ticket.note}" if ticket.note else ""))
        ledger.save(path)  # Before the cancel, which would otherwise pass for the user's.
        try:
            slurm.cancel(ledger.cluster, *(one.id for one in ledger.tickets.values() if one.state == "silent"))
            submit_due(sweep, ledger, reserve=len(ledger.live_watchdogs(queue)) == 1)
        except SlurmError as error:
            _log(str(error))
    found = stalls(path, ledger, queue)
    for line in found:
        if line not in reported:
            _log(line)
    reported[:] = found
    return ledger


def _try_to_publish(path: Path) -> None:
    try:
        _log(publish(path))
    except Exception:  # The runs matter more than the report, which can be made again at any time.
        _log(f"no report this time:\n{traceback.format_exc()}")


def _submit_successor(path: Path, job: str) -> str | None:
    """It waits in the queue from now on, so it takes over after a time limit, a kill or a node's failure."""
    with Ledger.locked(path) as ledger:
        try:
            if successor_would_block_runs(ledger):
                return None
            successor = submit_watchdog(Sweep.open(path), ledger, after=job)
        except SlurmError as error:
            _log(f"no successor yet: {error}")
            return None
        ledger.watchdogs = [*ledger.watchdogs, successor]
    return successor


def _was_cancelled(path: Path, job: str) -> bool:
    states = [known.state for known in slurm.queue([os.getuid()]) if known.id == job]
    return states == ["CANCELLED"] or slurm.log_shows_cancel(tail(path / JOBS_FOLDER / f"watchdog-{job}.out"))


def _log(news: str) -> None:
    print(f"{datetime.now():%Y-%m-%d %H:%M:%S}  {news}", file=sys.stderr, flush=True)
