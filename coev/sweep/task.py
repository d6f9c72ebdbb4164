"""One attempt at one run, in a process of its own. Local jobs and SLURM tasks are both this."""

import os
import signal
import socket
import sys
import traceback
from datetime import UTC, datetime

from filelock import Timeout

from coev.support.errors import CoevError, TrainingInterrupted
from coev.support.signals import StopAtOnce
from coev.sweep import slurm
from coev.sweep.attempts import Attempt, Attempts, one_line
from coev.sweep.frozen import PlannedRun, Sweep
from coev.sweep.stale import Identities, refuse
from coev.training.config import CoevConfig

BUSY = 75  # The exit status when another process has the run.
_MOST_IDLE_REQUEUES = 3  # In a row with no step saved. More would mean that the time limit is too short.


def task_command(sweep: Sweep) -> list[str]:
    """The command that runs one task, less its index."""
    return [sys.executable, "-m", "coev", "sweep", "task", str(sweep.path)]


def run_task(sweep: Sweep, run: PlannedRun, job: str | None = None) -> int:
    """Train `run` unless its result still stands, and give the exit status. `job` is the SLURM task that this is."""
    attempts = Attempts(run.folder)
    run.folder.path.mkdir(exist_ok=True)
    # The learning loop saves on a signal. Before it and after it there is nothing to save.
    with StopAtOnce(armed=False) as stop:
        try:
            with attempts.lock():
                if run.folder.result.exists():
                    refuse(Identities([run]).stale())
                    return 0
                _send_output_to_log(attempts)
                started = datetime.now(UTC).isoformat(timespec="seconds")
                now = Attempt(started=started, host=socket.gethostname(), job=job, from_steps=attempts.saved_steps())
                history = [*attempts.read(), now]
                attempts.write(history)
                print(f"Attempt {len(history)} at {run.name}, on {now.host} at {started}", flush=True)
                status = _try(sweep, run, now, stop)
                attempts.write(history)
        except Timeout:
            print(f"coev: another process is training {run.name}", file=sys.stderr)
            return BUSY
        # SIGTERM is a cancel, which must stand, or a pre-emption, which SLURM requeues by itself.
        if job and status == 128 + signal.SIGUSR1:
            saved = attempts.saved_steps()
            if sum(attempt.from_steps == saved for attempt in history) < _MOST_IDLE_REQUEUES:
                slurm.requeue(job)
    return status


def _send_output_to_log(attempts: Attempts) -> None:
    with attempts.log.open("ab") as log:
        for stream in (sys.stdout, sys.stderr):
            stream.flush()
            os.dup2(log.fileno(), stream.fileno())


def _try(sweep: Sweep, run: PlannedRun, attempt: Attempt, stop: StopAtOnce) -> int:
    try:
        try:
            stop.armed = True
            _train(sweep, run)
        finally:
            stop.armed = False
    except BaseException as error:
        number = error.signal_number if isinstance(error, TrainingInterrupted) else stop.received
        if not (number or isinstance(error, CoevError)):
            traceback.print_exc()
        if not run.folder.result.exists():
            if number:
                attempt.outcome, attempt.cause = "stopped", f"stopped by {signal.Signals(number).name}"
            else:
                kind = "" if isinstance(error, CoevError) else f"{type(error).__name__}: "
                attempt.outcome, attempt.cause = "failed", one_line(f"{kind}{error}")
            print(f"coev: {attempt.cause}", file=sys.stderr, flush=True)
            return 128 + number if number else 1
    attempt.outcome = "finished"
    return 0


def _train(sweep: Sweep, run: PlannedRun) -> None:
    from coev.training.trainer import train  # Takes seconds, in which a signal may come.

    os.chdir(run.workdir)
    os.environ.setdefault("WANDB_RUN_GROUP", sweep.path.name)
    os.environ.setdefault("WANDB_JOB_TYPE", run.cell[:64])
    out_dir = os.path.relpath(run.folder.path)  # The result repeats it, and should not name this machine's paths.
    train(CoevConfig.parse(run.config | {"out_dir": out_dir}))
