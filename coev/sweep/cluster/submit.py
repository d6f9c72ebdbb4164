"""Writes a sweep's job scripts and submits them, within the site's limits."""

import shlex
import sys
import uuid
from pathlib import Path
from typing import Any

from coev.support.files import write_atomically
from coev.sweep import slurm
from coev.sweep.attempts import Attempts
from coev.sweep.frozen import PlannedRun, Sweep
from coev.sweep.queue.ledger import JOBS_FOLDER, Ledger
from coev.sweep.slurm import QueueFullError, SlurmError
from coev.sweep.task import task_command


def submit_due(sweep: Sweep, ledger: Ledger, reserve: bool) -> None:
    """Submit as many of the due runs as there is room for. `reserve` keeps a place for the watchdog's successor."""
    due = [run for run in sweep.runs if run.index in ledger.tickets and ledger.tickets[run.index].state == "due"]
    ledger.queue_full = False
    if not due:
        return
    size = most = slurm.max_array_size(ledger.cluster)
    limit, options = ledger.settings.jobs, _run_options(ledger, due)
    last = None
    while due and most:
        ahead = [ticket.job for ticket in ledger.tickets.values() if ticket.in_queue and ticket.job]
        count = wanted = min(len(due), most)
        asked = min(wanted + reserve, size)
        if (room := _room(ledger, asked, options)) < asked:
            count = max(room - reserve, min(room, not ahead))  # A first run comes before the successor.
        # SLURM throttles each array by itself, so one that would break the limit waits for the others.
        waits = bool(limit and ahead and len(ahead) + min(count, limit) > limit)
        if limit and waits and count < wanted:  # Small arrays that each wait for the last would run one at a time.
            count, waits = limit - len(ahead), False
        if count <= 0:
            break
        try:
            _submit_array(sweep, ledger, due[:count], options, sorted(set(ahead)) if waits else [])
        except QueueFullError:  # Another job took the room, or the limit is one that a test submission passes.
            most = count // 2
            continue
        last, due = due[count - 1], due[count:]
        if count < wanted:
            break
    ledger.queue_full = bool(due)
    # Give the reserved place back if it was taken: a test submission can be wrong, and cannot exceed MaxArraySize.
    several = sum(ticket.in_queue for ticket in ledger.tickets.values()) > 1
    if reserve and last and several and (not most or not _room(ledger, 1, options)):
        ticket = ledger.tickets[last.index]
        slurm.cancel(ledger.cluster, ticket.id)
        ticket.state, ledger.queue_full = "due", True


def submit_watchdog(sweep: Sweep, ledger: Ledger, after: str | None = None) -> str:
    """A watchdog that starts when the job `after` ends, however it ends."""
    options = _watchdog_options(ledger)
    if not _room(ledger, 1, options):
        raise QueueFullError("the site's limit on submitted jobs leaves no room for a watchdog")
    words = [sys.executable, "-m", "coev", "sweep", "watch", str(sweep.path), "--renew"]
    command = shlex.join([*words, "--after", after] if after else words)
    options |= {"output": _log_pattern(sweep, "watchdog-%j.out"), "dependency": f"afterany:{after}" if after else None}
    return _submit(ledger, _write_script(sweep, "watchdog", f"exec {command}"), options)


def successor_would_block_runs(ledger: Ledger) -> bool:
    """Whether it would take the only place that the site leaves for runs, which would then never start."""
    if not ledger.queue_full or _room(ledger, 2, _watchdog_options(ledger)) == 2:
        return False
    ours = {ticket.id for ticket in ledger.tickets.values() if ticket.in_queue}
    # Asked in this order, a run that ends meanwhile cannot count both as room and as a job.
    return not (_room(ledger, 1, _watchdog_options(ledger)) and any(j.live and j.name in ours for j in ledger.queue()))


def _submit_array(
    sweep: Sweep, ledger: Ledger, runs: list[PlannedRun], options: dict[str, Any], after: list[str]
) -> None:
    limit = ledger.settings.jobs
    options = options | {
        "array": f"0-{len(runs) - 1}" + (f"%{limit}" if limit else ""),
        "output": _log_pattern(sweep, "%A_%a.out"),
        "cpus-per-task": max(run.cores for run in runs),
        "dependency": ":".join(["afterany", *after]) if after else None,
    }
    # Only numbers stand for the runs, so no cell's name is ever read by a shell.
    indices = " ".join(str(run.index) for run in runs)
    command = f'exec {shlex.join(task_command(sweep))} "${{runs[$SLURM_ARRAY_TASK_ID]}}" --slurm'
    script = _write_script(sweep, "array", f"runs=({indices})\n{command}")
    before = {run.index: ledger.tickets[run.index].model_copy() for run in runs}
    tickets = [ledger.tickets[run.index] for run in runs]
    for task, (ticket, run) in enumerate(zip(tickets, runs, strict=True)):
        ticket.state, ticket.script, ticket.job, ticket.task = "queued", script.name, None, task
        ticket.from_steps, ticket.note = Attempts(run.folder).saved_steps(), ""
    ledger.save(sweep.path)
    try:
        job = _submit(ledger, script, options)
    except QueueFullError:
        ledger.tickets |= before
        raise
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
    return slurm.log_pattern(sweep.path / JOBS_FOLDER, name)


def _shared_options(ledger: Ledger) -> dict[str, Any]:
    settings = ledger.settings
    return {"job-name": ledger.name, "account": settings.account, "time": settings.time, "mem": settings.memory}


def _run_options(ledger: Ledger, runs: list[PlannedRun]) -> dict[str, Any]:
    settings = ledger.settings
    return _shared_options(ledger) | {
        "partition": settings.partition,
        "cpus-per-task": max(run.cores for run in runs),
        "gres": f"gpu:{settings.gpus}" if settings.gpus else None,
        "signal": f"B:USR1@{settings.warning_seconds}",
    }


def _watchdog_options(ledger: Ledger) -> dict[str, Any]:
    return _shared_options(ledger) | {"partition": ledger.settings.watchdog_partition or ledger.settings.partition}


def _room(ledger: Ledger, most: int, options: dict[str, Any]) -> int:
    return slurm.room(most, options, ledger.settings.options, ledger.cluster)


def _submit(ledger: Ledger, script: Path, options: dict[str, Any]) -> str:
    """The first job's cluster becomes the sweep's, since ids and dependencies mean nothing on another."""
    try:
        job, ledger.cluster = slurm.submit(script, options, ledger.settings.options, ledger.cluster)
    except QueueFullError:
        script.unlink()
        raise
    return job
