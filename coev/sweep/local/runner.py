"""Runs a sweep on this machine: a process for each run, a few at a time."""

import signal
import subprocess
import time
from collections import deque

from coev.support.errors import TrainingInterrupted
from coev.support.provenance import available_cores
from coev.support.signals import StopRequest
from coev.sweep.attempts import Attempts, last_line, tail
from coev.sweep.frozen import PlannedRun, Sweep
from coev.sweep.local.display import SweepDisplay
from coev.sweep.status import status_of
from coev.sweep.task import BUSY, task_command

_POLL_SECONDS = 0.2

Process = subprocess.Popen[bytes]


def run_locally(sweep: Sweep, runs: list[PlannedRun], jobs: int | None) -> None:
    """Try each unfinished run once. A signal saves those in progress, and then raises `TrainingInterrupted`."""
    jobs = jobs or max(1, available_cores() // max(run.cores for run in runs))
    waiting = deque(run for run in runs if not run.folder.result.exists())
    # No process stands for a run that another one has, as a job that outlived its sweep does. It takes a place.
    active: dict[int, Process | None] = {}
    with StopRequest() as stop, SweepDisplay(len(runs), len(runs) - len(waiting)) as display:
        try:
            while (waiting or active) and not stop.received:
                while waiting and len(active) < jobs:
                    run = waiting.popleft()
                    active[run.index] = None
                    display.start(run)
                for index, process in list(active.items()):
                    run, attempts = sweep.runs[index], Attempts(sweep.runs[index].folder)
                    if process is None or process.poll() == BUSY:
                        active[index] = None if attempts.in_progress() else _start(sweep, run)
                    elif process.returncode is not None and not stop.received:
                        _record_sudden_end(attempts, process.returncode)
                        del active[index]
                        display.end(run, status_of(run))
                display.refresh()
                time.sleep(_POLL_SECONDS)
        finally:
            _stop([process for process in active.values() if process])
    if stop.received:
        raise TrainingInterrupted(stop.received, "stopped and saved; run the same command again to resume")


def _start(sweep: Sweep, run: PlannedRun) -> Process:
    run.folder.path.mkdir(exist_ok=True)
    with Attempts(run.folder).log.open("ab") as log:
        command = [*task_command(sweep), str(run.index)]
        return subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)


def _record_sudden_end(attempts: Attempts, status: int) -> None:
    """A process that is killed, or that exits from compiled code, cannot record its own end."""
    if status == 0 or attempts.in_progress():
        return
    with attempts.lock():
        history = attempts.read()
        if history and history[-1].outcome == "running":
            exited = f"exited with status {status}: {last_line(tail(attempts.log))}"
            history[-1].outcome = "failed"
            history[-1].cause = f"killed by signal {-status} ({signal.strsignal(-status)})" if status < 0 else exited
            attempts.write(history)


def _stop(processes: list[Process]) -> None:
    for process in processes:
        process.terminate()
    try:
        for process in processes:
            process.wait()
    finally:  # After a second Ctrl-C.
        for process in processes:
            process.kill()
