"""A co-evolution as one SLURM job, which puts itself back in the queue when its time is nearly up."""

import os
import shlex
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from coev.coevolution.recipe import Recipe, load_improver
from coev.coevolution.sides import base_config
from coev.support.errors import TrainingInterrupted
from coev.support.files import expand_home, make_folder, write_atomically
from coev.support.signals import StopAtOnce
from coev.sweep import slurm

_JOB_VARIABLE = "COEV_REQUEUE"


def submit(recipe: Recipe, file: Path | None, flags: list[str], out: Path) -> str:
    """The model is not loaded here, since a login node may have no room for it."""
    base_config(recipe)
    if "kind" in recipe.improver:
        load_improver(recipe.improver)
    settings, folder = recipe.slurm, expand_home(out).resolve()
    slurm.max_array_size()  # With no cluster in reach, stop before anything is written.
    log = slurm.log_pattern(folder, "slurm-%j.log")
    make_folder(folder)
    command = [
        sys.executable,
        "-m",
        "coev",
        "coevolve",
        *flags,
        f"--out={folder}",
        *(["--", str(file)] if file else []),
    ]
    body = f"cd {shlex.quote(str(Path.cwd()))} && {_JOB_VARIABLE}=$SLURM_JOB_ID exec {shlex.join(command)}"
    write_atomically(script := folder / "job.sh", f"#!/bin/bash\n{body}\n")
    options = {
        "job-name": "coevolve",
        "account": settings.account,
        "partition": settings.partition,
        "time": settings.time,
        "mem": settings.memory,
        "cpus-per-task": recipe.threads or 2,
        "gres": f"gpu:{settings.gpus}" if settings.gpus else None,
        "signal": f"B:USR1@{settings.warning_seconds}",
        "output": log,
        "open-mode": "append",
    }
    job, _ = slurm.submit(script, options, ("--requeue", *settings.options), slurm.sole_cluster(settings.options))
    return f"Submitted job {job}. Its log is {out / f'slurm-{job}.log'}."


@contextmanager
def stoppable(out: Path) -> Iterator[None]:
    """A signal ends the run at once, since all but its last minute is on disk."""
    try:
        with StopAtOnce():
            yield
    except TrainingInterrupted as error:
        if (job := os.environ.get(_JOB_VARIABLE)) and error.signal_number == signal.SIGUSR1:
            signal.signal(signal.SIGTERM, signal.SIG_IGN)  # The requeue sends it.
            slurm.requeue(job)
        raise TrainingInterrupted(error.signal_number, f"stopped; the same command resumes from {out}") from None
