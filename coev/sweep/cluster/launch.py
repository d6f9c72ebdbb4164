"""Puts a sweep on SLURM: its arrays, its watchdog, and the adoption of an array submitted by hand."""

import shlex
import sys
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any

from coev.support.errors import CoevError
from coev.support.files import write_atomically
from coev.sweep.cluster import slurm
from coev.sweep.cluster.ledger import JOBS_FOLDER, Ledger, Ticket
from coev.sweep.cluster.slurm import SlurmError, SlurmSettings
from coev.sweep.frozen import PlannedRun, Sweep
from coev.sweep.grid import read_grid
from coev.sweep.running.attempts import Attempts
from coev.sweep.running.task import task_command


def launch(sweep: Sweep, runs: list[PlannedRun], settings: SlurmSettings) -> str:
    """Submit those of `runs` that are neither finished nor in the queue, with a watchdog. Says what was done."""
    with Ledger.held(sweep.path) as ledger:
        queue = slurm.queue(ledger.users)
        ledger.update(sweep, queue)
        ledger.settings = settings
        new = [
            run
            for run in runs
            if not run.folder.result.exists() and not ledger.tickets.get(run.index, Ticket()).in_queue
        ]
        # The watchdog goes first, or it would wait in the queue behind all that it is meant to watch.
        watchdog = submit_watchdog(sweep, ledger)
        before = dict(ledger.tickets)
        ledger.tickets |= {run.index: Ticket() for run in new}
        later = ""
        try:
            submit_due(sweep, ledger)
        except SlurmError as error:
            if not any(ledger.tickets[run.index].job for run in new):
                # The tickets keep the script's name, in case the array was accepted after all.
                ledger.tickets = before | {index: one for index, one in ledger.tickets.items() if one.script}
                with suppress(SlurmError):
                    slurm.cancel(watchdog)
                raise
            later = f"\nThe watchdog will submit the rest when there is room: {error}"
        relieved, ledger.watchdogs = ledger.watchdogs, [watchdog]
        slurm.cancel(*(job.id for job in queue if job.live and job.id in relieved))
        jobs = [job for run in new if (job := ledger.tickets[run.index].job)]
    arrays = f" as array {', '.join(dict.fromkeys(jobs))}" if jobs else ""
    return (
        f"Submitted {len(jobs)} of {len(runs)} runs{arrays}, and the watchdog as job {watchdog}.{later}\n"
        f"To follow it: coev sweep status {shlex.quote(str(sweep.path))}\n"
        f"To stop it:   scancel --name {ledger.name}"
    )


def submit_due(sweep: Sweep, ledger: Ledger) -> None:
    """Submit every run that is due, in as few arrays as the site allows."""
    due = [run for run in sweep.runs if run.index in ledger.tickets and ledger.tickets[run.index].state == "due"]
    if not due:
        return
    size, limit = slurm.max_array_size(), ledger.settings.jobs
    for start in range(0, len(due), size):
        runs = due[start : start + size]
        ahead = [ticket.job for ticket in ledger.tickets.values() if ticket.in_queue and ticket.job]
        # SLURM throttles each array by itself, so one that would break the limit waits for the others.
        crowded = limit and ahead and len(ahead) + min(len(runs), limit) > limit
        _submit_array(sweep, ledger, runs, sorted(set(ahead)) if crowded else [])


def submit_watchdog(sweep: Sweep, ledger: Ledger, after: str | None = None) -> str:
    """A watchdog that starts when the job `after` ends, however it ends."""
    words = [sys.executable, "-m", "coev", "sweep", "watch", str(sweep.path), "--renew"]
    command = shlex.join([*words, "--after", after] if after else words)
    options = {
        "output": _log_pattern(sweep, "watchdog-%j.out"),
        "partition": ledger.settings.watchdog_partition or ledger.settings.partition,
        "dependency": f"afterany:{after}" if after else None,
    }
    return _submit(sweep, ledger, _write_script(sweep, "watchdog", f"exec {command}"), options)


def adopt(path: Path, grid_file: Path, changes: dict[str, Any], array: str) -> Sweep:
    """Freeze the grid for an array that was submitted by hand, whose task N runs the sweep's run N.

    Only the array's first task reads the grid, so an edit made later cannot reach the others.
    """
    path = path.expanduser().resolve()
    if array in Ledger.read(path).adopted:
        return Sweep.open(path)
    grid = read_grid(grid_file, changes)
    grid.check_setups()
    sweep = Sweep.freeze(path, grid)
    with Ledger.held(path) as ledger:
        if array not in ledger.adopted:
            queue = slurm.queue(ledger.users)
            tasks = [int(job.task) for job in queue if job.id == array and job.task.isdigit()]
            if not tasks:
                raise CoevError(f"job {array} is not one of your job arrays")
            ledger.update(sweep, queue)
            ledger.settings = SlurmSettings.parse(grid.slurm.model_dump() | slurm.settings_of(array))
            for task in tasks:
                if task < len(sweep.runs) and not ledger.tickets.get(task, Ticket()).in_queue:
                    ledger.tickets[task] = Ticket(state="queued", job=array, task=task)
            ledger.adopted.append(array)
    return sweep


def _submit_array(sweep: Sweep, ledger: Ledger, runs: list[PlannedRun], after: list[str]) -> None:
    # Only numbers stand for the runs, so no cell's name is ever read by a shell.
    indices = " ".join(str(run.index) for run in runs)
    command = f'exec {shlex.join(task_command(sweep))} "${{runs[$SLURM_ARRAY_TASK_ID]}}" --slurm'
    script = _write_script(sweep, "array", f"runs=({indices})\n{command}")
    tickets = [ledger.tickets[run.index] for run in runs]
    for task, (ticket, run) in enumerate(zip(tickets, runs, strict=True)):
        ticket.state, ticket.script, ticket.job, ticket.task = "queued", script.name, None, task
        ticket.from_steps, ticket.note = Attempts(run.folder).saved_steps(), ""
    ledger.save(sweep.path)
    settings = ledger.settings
    options = {
        "array": f"0-{len(runs) - 1}" + (f"%{settings.jobs}" if settings.jobs else ""),
        "output": _log_pattern(sweep, "%A_%a.out"),
        "cpus-per-task": max(run.cores for run in runs),
        "gres": f"gpu:{settings.gpus}" if settings.gpus else None,
        "signal": f"B:USR1@{settings.warning_seconds}",
        "dependency": ":".join(["afterany", *after]) if after else None,
    }
    try:
        job = _submit(sweep, ledger, script, options)
    except SlurmError as error:
        for ticket in tickets:
            ticket.note = str(error)
        raise
    for ticket in tickets:
        ticket.job = job


def _write_script(sweep: Sweep, kind: str, body: str) -> Path:
    """Each script has a name of its own, by which its job can be found in the queue."""
    script = sweep.path / JOBS_FOLDER / f"{kind}-{uuid.uuid4().hex[:12]}.sh"
    write_atomically(script, f"#!/bin/bash\n{body}\n")
    return script


def _log_pattern(sweep: Sweep, name: str) -> str:
    folder = str(sweep.path / JOBS_FOLDER)
    if "\\" in folder:
        raise CoevError(f"{sweep.path}: SLURM cannot write logs to a path with a backslash; choose another folder")
    return f"{folder.replace('%', '%%')}/{name}"


def _submit(sweep: Sweep, ledger: Ledger, script: Path, options: dict[str, Any]) -> str:
    settings = ledger.settings
    shared = {
        "job-name": ledger.name,
        "partition": settings.partition,
        "account": settings.account,
        "time": settings.time,
        "mem": settings.memory,
    }
    return slurm.submit(script, shared | options, settings.options)
