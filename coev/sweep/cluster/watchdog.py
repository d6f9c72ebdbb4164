"""Tends a sweep on SLURM until it is finished. It keeps no state of its own, so any number may run, or die."""

import os
import sys
import time
import traceback
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from coev.support.errors import CoevError
from coev.sweep.cluster import slurm
from coev.sweep.cluster.launch import submit_due, submit_watchdog
from coev.sweep.cluster.ledger import JOBS_FOLDER, Ledger
from coev.sweep.cluster.slurm import SlurmError
from coev.sweep.frozen import Sweep
from coev.sweep.report.publish import publish
from coev.sweep.running.attempts import tail


def watch(path: Path, job: str | None = None, after: str | None = None) -> None:
    """`job` is the SLURM job that this runs in, if it is to outlive it. `after` is the watchdog that it relieves."""
    path = Sweep.open(path).path
    ledger = Ledger.read(path)
    if not ledger.tickets and not ledger.watchdogs and not job:
        raise CoevError(f"{path}: nothing of this sweep was submitted to SLURM; launch it with --slurm")
    successor, published = None, None
    while True:
        try:
            if after and _was_cancelled(path, after):
                return _say(f"watchdog {after} was cancelled, so this one stops too")
            after = None
            ledger = tend(path)
            # Only a watchdog that works gets a successor, so a broken one cannot breed for ever.
            if job and not successor and not ledger.finished:
                successor = _line_up_successor(path, job)
            landed = {index: one.state for index, one in ledger.tickets.items() if one.state in ("ended", "failed")}
            if ledger.finished or (landed and landed != published):
                _try_to_publish(path)
                published = landed
            if ledger.finished:
                if successor:
                    with suppress(SlurmError):  # Left in the queue, it would only find the same and stop.
                        slurm.cancel(successor)
                return _say("the sweep is finished")
        except (SlurmError, OSError) as error:  # The controller or the file server may be back in a moment.
            _say(f"waiting: {error}")
        time.sleep(ledger.settings.poll_seconds)


def tend(path: Path) -> Ledger:
    """One round: see what has become of each run, stop the silent ones, and submit those that are due."""
    Sweep.open(path)  # A folder that was deleted ends the watch, and is not made again.
    with Ledger.held(path) as ledger:
        sweep = Sweep.open(path)  # Under the lock, so that it has every run that the ledger has.
        before = {index: ticket.state for index, ticket in ledger.tickets.items()}
        ledger.update(sweep, slurm.queue(ledger.users))
        for index, ticket in ledger.tickets.items():
            if ticket.state != before[index]:
                _say(f"{sweep.runs[index].name}: {ticket.state}" + (f": {ticket.note}" if ticket.note else ""))
        ledger.save(path)  # Before the cancel, which would otherwise pass for the user's.
        try:
            slurm.cancel(*(ticket.id for ticket in ledger.tickets.values() if ticket.state == "silent"))
            submit_due(sweep, ledger)
        except SlurmError as error:
            _say(str(error))
    return ledger


def _try_to_publish(path: Path) -> None:
    try:
        _say(publish(path))
    except Exception:  # The runs matter more than the report, which can be made again at any time.
        _say(f"no report this time:\n{traceback.format_exc()}")


def _line_up_successor(path: Path, job: str) -> str | None:
    """It waits in the queue from now on, so it takes over after a time limit, a kill or a node's failure."""
    with Ledger.held(path) as ledger:
        try:
            successor = submit_watchdog(Sweep.open(path), ledger, after=job)
        except SlurmError as error:
            _say(f"no successor yet: {error}")
            return None
        ledger.watchdogs = list(dict.fromkeys([*ledger.watchdogs, job, successor]))
    return successor


def _was_cancelled(path: Path, job: str) -> bool:
    states = [known.state for known in slurm.queue([os.getuid()]) if known.id == job]
    return states == ["CANCELLED"] or slurm.log_shows_cancel(tail(path / JOBS_FOLDER / f"watchdog-{job}.out"))


def _say(news: str) -> None:
    print(f"{datetime.now():%Y-%m-%d %H:%M:%S}  {news}", file=sys.stderr, flush=True)
