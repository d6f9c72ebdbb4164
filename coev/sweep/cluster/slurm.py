"""SLURM's commands, and the settings that a site needs. Nothing here uses `sacct`, which many sites lack."""

import datetime
import os
import re
import subprocess
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import BeforeValidator, Field

from coev.support.errors import CoevError
from coev.support.settings import Count, Positive, Settings, Whole

_ENDED = {
    "BOOT_FAIL",
    "CANCELLED",
    "COMPLETED",
    "DEADLINE",
    "FAILED",
    "NODE_FAIL",
    "OUT_OF_MEMORY",
    "PREEMPTED",
    "TIMEOUT",
}
# A job's own SLURM_ variables would leak into the jobs that it submits, and SQUEUE_ ones would hide jobs.
_NOT_INHERITED = re.compile(r"SQUEUE_|SCANCEL_|SLURM_(?!CONF|JWT|CLUSTERS)")
# The last such line in a job's log gives a reason, as in "DUE TO TIME LIMIT", unless a person cancelled it.
_CANCEL_NOTICE = re.compile(r"\*\*\* JOB .* CANCELLED AT \S+ (.*)\*\*\*")


class SlurmError(CoevError):
    """A command was refused or got no answer. It may still have taken effect."""


def _time_limit(value: Any) -> str:
    text = value.isoformat() if isinstance(value, datetime.time) else str(value).strip()
    # SLURM reads "4:00" as four minutes, which is seldom what was meant.
    if not re.fullmatch(r"\d+|\d+:\d\d:\d\d|\d+-\d+(:\d\d){0,2}", text):
        raise ValueError(f'write minutes, "H:MM:SS" or "DAYS-HH:MM:SS", not "{text}"')
    return text


def _memory(value: Any) -> str:
    size = re.fullmatch(r"(\d+) ?([KMGT])(I?B)?", str(value).strip().upper())
    if not size:
        raise ValueError(f'write a whole number and a unit, such as "4G", not "{value}"')
    return size[1] + size[2]


class SlurmSettings(Settings):
    """A grid's [slurm] table. What is left out is left to the site. docs/slurm.md is its reference."""

    partition: str | None = None
    account: str | None = None
    time: Annotated[str, BeforeValidator(_time_limit)] | None = None
    memory: Annotated[str, BeforeValidator(_memory)] | None = None
    gpus: Whole = 0
    jobs: Count | None = None
    options: tuple[Annotated[str, Field(pattern="^-")], ...] = ()
    watchdog_partition: str | None = None
    warning_seconds: Annotated[Count, Field(le=65_535)] = 60
    retries: Annotated[Whole, Field(le=100)] = 2
    silent_minutes: Positive = 60
    poll_seconds: Annotated[Positive, Field(le=240)] = 30  # SLURM forgets an ended job after 300 s.


class Job(NamedTuple):
    """A job, or one task of an array."""

    id: str
    task: str
    state: str
    reason: str
    script: str  # The file's name.

    @property
    def live(self) -> bool:
        return self.state not in _ENDED


def queue(users: list[int], patience: float = 120) -> list[Job]:
    """The jobs of `users`, those that ended lately included. It answers in full, or raises."""
    owners = f"--user={','.join(map(str, users))}"
    lines = _call("squeue", owners, "-ahr", "--states=all", "--format=%F|%K|%T|%r|%o", patience=patience)
    rows = [line.split("|", 4) for line in lines.splitlines()]
    return [Job(row[0], row[1], row[2], row[3], Path(row[4].strip()).name) for row in rows if len(row) == 5]


def submit(script: Path, options: dict[str, Any], extra: tuple[str, ...]) -> str:
    """The id of the new job. An option whose value is None is left to the site."""
    flags = [f"--{name}={value}" for name, value in options.items() if value is not None]
    fixed = ["--parsable", "--export=ALL", "--requeue", "--open-mode=append", "--nodes=1", "--ntasks=1"]
    answer = _call("sbatch", *fixed, *extra, *flags, str(script))
    accepted = re.search(r"^(\d+)(;.*)?$", answer, re.MULTILINE)
    if not accepted:
        raise SlurmError(f"sbatch gave no job id: {answer.strip()!r}")
    return accepted[1]


def cancel(*jobs: str) -> None:
    if jobs:
        _call("scancel", *jobs)


def requeue(job: str) -> None:
    _call("scontrol", "requeue", job)


def max_array_size() -> int:
    """The most tasks that the site allows in one array."""
    limits = re.findall(r"(?:^MaxArraySize\s*= |max_array_tasks=)(\d+)", _call("scontrol", "show", "config"), re.M)
    if not (size := min(map(int, limits), default=0)):
        raise SlurmError("this cluster does not allow job arrays: its MaxArraySize is 0")
    return size


def settings_of(job: str) -> dict[str, str]:
    """The partition, account, time and memory that a job asked for."""
    words = (
        "squeue",
        "-ah",
        "--states=all",
        f"--jobs={job}",
        "--Format=Partition:0|,Account:0|,TimeLimit:0|,MinMemory:0",
    )
    partition, account, limit, memory = _call(*words).partition("\n")[0].strip().split("|")
    found = {"partition": partition, "account": account, "time": f"0:{limit:0>5}" if limit.count(":") == 1 else limit}
    found["memory"] = memory if re.fullmatch(r"\d+[KMGT]", memory) else ""
    return {name: value for name, value in found.items() if value not in ("", "(null)", "UNLIMITED", "NOT_SET")}


def log_shows_cancel(log: str) -> bool:
    """Whether a person cancelled the job. The log still knows when the controller has forgotten."""
    reasons = _CANCEL_NOTICE.findall(log)
    return bool(reasons) and (not reasons[-1] or "SIGNAL" in reasons[-1])


def _call(*command: str, patience: float = 120) -> str:
    environment = {name: value for name, value in os.environ.items() if not _NOT_INHERITED.match(name)}
    try:
        done = subprocess.run(
            command, capture_output=True, text=True, errors="replace", env=environment, timeout=patience
        )
    except FileNotFoundError:
        raise SlurmError(f"{command[0]} is not on PATH; SLURM sweeps start from a cluster's login node") from None
    except subprocess.TimeoutExpired:
        raise SlurmError(f"{command[0]} gave no answer in {patience:.0f} s") from None
    if done.returncode:
        raise SlurmError("; ".join(done.stderr.strip().splitlines()) or f"{command[0]} failed")
    return done.stdout
