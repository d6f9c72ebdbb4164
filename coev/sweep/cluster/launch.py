"""Puts a sweep on SLURM, or adopts an array that was submitted by hand."""

import os
import shlex
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from coev.support.errors import CoevError, blame
from coev.support.files import expand_home
from coev.sweep import slurm
from coev.sweep.attempts import Attempts
from coev.sweep.cluster.submit import submit_due, submit_watchdog
from coev.sweep.cluster.watchdog import poll
from coev.sweep.frozen import PlannedRun, Sweep
from coev.sweep.grid import read_grid
from coev.sweep.queue.ledger import Ledger, Ticket
from coev.sweep.queue.stalls import stalls
from coev.sweep.slurm import Job, QueueFullError, SlurmError, SlurmSettings
from coev.sweep.stale import Identities, refuse


def launch(sweep: Sweep, runs: list[PlannedRun], settings: SlurmSettings) -> str:
    """Submit those of `runs` that are neither finished nor in the queue, with a watchdog. Says what was done."""
    with Ledger.locked(sweep.path) as ledger:
        clusters = slurm.named_clusters(settings.options)
        earlier = _catch_up(sweep, ledger, clusters)
        ledger.settings = settings
        ledger.cluster_named |= bool(clusters)
        new = [
            run
            for run in runs
            if not run.folder.result.exists() and not ledger.tickets.get(run.index, Ticket()).in_queue
        ]
        # The watchdog goes first, or it would wait in the queue behind all that it is meant to watch.
        try:
            watchdog = submit_watchdog(sweep, ledger)
        except QueueFullError as error:
            if not earlier:
                raise SlurmError(f"{error}; launch again when some jobs have ended") from None
            watchdog = None  # The one in the queue reads the same ledger, and so takes on the new runs.
        before = dict(ledger.tickets)
        ledger.tickets |= {run.index: Ticket(attempts=len(Attempts(run.folder).read())) for run in new}
        news = []
        try:
            # The places of the watchdogs that this one replaces are about to be free.
            submit_due(sweep, ledger, reserve=not earlier if watchdog else len(earlier) == 1)
        except SlurmError as error:
            if not any(ledger.tickets[run.index].job for run in new):
                # The tickets keep the script's name, in case the array was accepted after all.
                ledger.tickets = before | {index: one for index, one in ledger.tickets.items() if one.script}
                with suppress(SlurmError):
                    slurm.cancel(ledger.cluster, *filter(None, [watchdog]))
                raise
            news.append(f"The watchdog will submit the rest when it can: {error}")
        if watchdog:
            ledger.watchdogs = [watchdog]
            slurm.cancel(ledger.cluster, *(job.id for job in earlier))
        if ledger.queue_full:
            news.append("The site limits submitted jobs, so the watchdog will submit the rest as room appears.")
        jobs = [ticket.job for run in new if (ticket := ledger.tickets[run.index]).in_queue and ticket.job]
    with suppress(SlurmError):  # The sweep is launched, and status will say the same.
        news += stalls(sweep.path, ledger, ledger.queue())
    arrays = f" as array {', '.join(dict.fromkeys(jobs))}" if jobs else ""
    watched = f"the watchdog as job {watchdog}" if watchdog else "kept the watchdog that is in the queue"
    return "\n".join(
        [
            f"Submitted {len(jobs)} of {len(runs)} runs{arrays}, and {watched}.",
            *news,
            f"To follow it: coev sweep status {shlex.quote(str(sweep.path))}",
            f"To stop it:   {ledger.command('scancel', '--name', ledger.name)}",
        ]
    )


def launch_and_wait(sweep: Sweep, runs: list[PlannedRun], settings: SlurmSettings) -> None:
    """Until every run has ended, or has failed for good. It watches too, in case the watchdog is kept waiting."""
    print(launch(sweep, runs, settings), file=sys.stderr, flush=True)
    while not all(run.folder.result.exists() for run in runs):
        time.sleep(settings.poll_seconds)
        with suppress(SlurmError):  # The controller may be back in a moment.
            if poll(sweep.path).finished:
                return


def adopt(path: Path, grid_file: Path, changes: dict[str, Any], array: str) -> Sweep:
    """Freeze the grid for an array that was submitted by hand, whose task N runs the sweep's run N.

    Only the array's first task reads the grid, so an edit made later cannot reach the others.
    """
    path = expand_home(path).resolve()
    if array in Ledger.read(path).adopted:
        return Sweep.open(path)
    grid = read_grid(grid_file, changes)
    with blame(grid.path):
        identities = Identities(Sweep.preview(path, grid).runs_of(grid))
    refuse(identities.stale())
    sweep = Sweep.freeze(path, grid)
    with Ledger.locked(path) as ledger:
        if array not in ledger.adopted:
            # Inside a job, the array is on the job's own cluster, whatever the variables that it inherited say.
            cluster = (None if "SLURM_JOB_ID" in os.environ else slurm.sole_cluster(())) or slurm.local_cluster()
            tasks = [int(j.task) for j in slurm.queue(ledger.users, cluster) if j.id == array and j.task.isdigit()]
            if not tasks:
                raise CoevError(f"job {array} is not one of your job arrays")
            _catch_up(sweep, ledger, [cluster])
            ledger.cluster, ledger.cluster_named = cluster, slurm.can_name_clusters()  # sbatch's flags are not known.
            ledger.settings = SlurmSettings.parse(grid.slurm.model_dump() | slurm.settings_of(array, cluster))
            for task in tasks:
                if task < len(sweep.runs) and not ledger.tickets.get(task, Ticket()).in_queue:
                    ledger.tickets[task] = Ticket(state="queued", job=array, task=task)
            ledger.adopted.append(array)
    return sweep


def _catch_up(sweep: Sweep, ledger: Ledger, clusters: list[str]) -> list[Job]:
    """Update the ledger and give its live watchdogs. Only a sweep with no jobs may move to another of `clusters`."""
    try:
        queue = ledger.queue() if ledger.tickets or ledger.watchdogs else []
    except SlurmError:
        if not ledger.finished:
            raise
        queue = []  # The folder may have come from a site that is out of reach.
    ledger.update(sweep, queue)
    watchdogs = ledger.live_watchdogs(queue)
    if not watchdogs and not any(ticket.in_queue for ticket in ledger.tickets.values()):
        ledger.cluster, ledger.cluster_named, ledger.watchdogs = None, False, []
        return []
    ledger.cluster = ledger.cluster or slurm.local_cluster()
    if clusters and not {ledger.cluster, "all"} & set(clusters):
        raise CoevError(
            f"{sweep.path} has jobs on cluster {ledger.cluster}, so it cannot go to {','.join(clusters)};"
            f" let them end, or run `{ledger.command('scancel', '--name', ledger.name)}`"
        )
    return watchdogs
