"""SLURM's commands, and the settings that a site needs. Nothing here uses `sacct`, which many sites lack."""

import datetime
import os
import re
import subprocess
from bisect import bisect_left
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
# SLURM_CLUSTERS is passed on as a flag, and only to the commands that it should reach.
_NOT_INHERITED = re.compile(r"SQUEUE_|SCANCEL_|SLURM_(?!CONF|JWT)")
_CLUSTER_VARIABLES = ("SLURM_CLUSTERS", "SBATCH_CLUSTERS")  # In sbatch's order of precedence.
# MaxSubmitJobs and GrpSubmitJobs of an association or a QOS, and then the controller's MaxJobCount.
_QUEUE_FULL = re.compile(r"(Max|Grp)SubmitJob|MaxJobCount|Resource temporarily unavailable")
# The last such line in a job's log gives a reason, as in "DUE TO TIME LIMIT", unless a person cancelled it.
_CANCEL_NOTICE = re.compile(r"\*\*\* JOB .* CANCELLED AT \S+ (.*)\*\*\*")


class SlurmError(CoevError):
    """A command was refused or got no answer. It may still have taken effect."""


class QueueFullError(SlurmError):
    """Nothing was submitted, because the site's limit on submitted jobs leaves no room."""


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
    def name(self) -> str:
        """As SLURM's commands take it."""
        return f"{self.id}_{self.task}" if self.task.isdigit() else self.id

    @property
    def live(self) -> bool:
        return self.state not in _ENDED


def named_clusters(options: tuple[str, ...]) -> list[str]:
    """The clusters among which sbatch would choose, given these options and the environment."""
    flags = [found[1] for option in reversed(options) if (found := re.fullmatch(r"(?:-M|--clusters?=)(.+)", option))]
    names = next(filter(None, [*flags, *map(os.environ.get, _CLUSTER_VARIABLES)]), "")
    return names.lower().replace(",", " ").split()


def sole_cluster(options: tuple[str, ...]) -> str | None:
    """The named cluster, if sbatch has no choice."""
    names = named_clusters(options)
    return names[0] if len(names) == 1 and names != ["all"] else None


def local_cluster(timeout: float = 120) -> str:
    config = _call("scontrol", "show", "config", timeout=timeout)
    return "".join(re.findall(r"^ClusterName\s*= (\S+)", config, re.MULTILINE))


def can_name_clusters() -> bool:
    """Whether the site has slurmdbd, which --clusters needs."""
    return "accounting_storage/slurmdbd" in _call("scontrol", "show", "config")


def queue(users: list[int], cluster: str | None = None, timeout: float = 120) -> list[Job]:
    """The jobs of `users`, those that ended lately included. It answers in full, or raises."""
    which = (*_flag_for(cluster, timeout), f"--user={','.join(map(str, users))}")
    lines = _call("squeue", *which, "-ahr", "--states=all", "--format=%F|%K|%T|%r|%o", timeout=timeout)
    rows = [line.split("|", 4) for line in lines.splitlines()]
    return [Job(row[0], row[1], row[2], row[3], Path(row[4].strip()).name) for row in rows if len(row) == 5]


def submit(script: Path, options: dict[str, Any], extra: tuple[str, ...], cluster: str | None) -> tuple[str, str]:
    """The new job's id and cluster. With no `cluster`, sbatch chooses. An option that is None is left to the site."""
    cluster_if_unsaid = cluster or local_cluster()  # Asked first, so that a failure cannot lose the job's id.
    answer = _call(*_sbatch(options, extra, cluster), str(script))
    accepted = re.search(r"^(\d+)(?:;(\S+))?$", answer, re.MULTILINE)
    if not accepted:
        raise SlurmError(f"sbatch gave no job id: {answer.strip()!r}")
    return accepted[1], accepted[2] or cluster_if_unsaid


def room(most: int, options: dict[str, Any], extra: tuple[str, ...], cluster: str | None) -> int:
    """How many such jobs, up to `most`, the site would accept now.

    It is found by test submissions, since a real one that meets MaxJobCount sleeps and retries for two minutes.
    """
    sbatch = _sbatch(options, extra, cluster)

    def too_many(count: int) -> bool:
        try:
            _call(*sbatch, "--test-only", *([f"--array=0-{count - 1}"] if count > 1 else []), "--wrap=true")
        except SlurmError as error:  # A test also fails for a job that could not start now, which may still queue.
            return isinstance(error, QueueFullError)
        return False

    if not too_many(most):
        return most
    return 0 if most == 1 or too_many(1) else bisect_left(range(most), True, lo=2, key=too_many) - 1


def cancel(cluster: str | None, *jobs: str) -> None:
    if jobs:
        _call("scancel", *_flag_for(cluster), *jobs)


def requeue(job: str) -> None:
    """Of the cluster that this node belongs to."""
    _call("scontrol", "requeue", job)


def max_array_size(cluster: str | None = None) -> int:
    """The most tasks that the site allows in one array."""
    config = _call("scontrol", *_flag_for(cluster), "show", "config")
    limits = re.findall(r"(?:^MaxArraySize\s*= |max_array_tasks=)(\d+)", config, re.MULTILINE)
    if not (size := min(map(int, limits), default=0)):
        raise SlurmError("this cluster does not allow job arrays: its MaxArraySize is 0")
    return size


def settings_of(job: str, cluster: str) -> dict[str, str]:
    """The partition, account, time and memory that a job asked for."""
    words = (
        "squeue",
        *_flag_for(cluster),
        "-ah",
        "--states=all",
        f"--jobs={job}",
        "--Format=Partition:0|,Account:0|,TimeLimit:0|,MinMemory:0",
    )
    partition, account, limit, memory = _call(*words).partition("\n")[0].strip().split("|")
    found = {"partition": partition, "account": account, "time": f"0:{limit:0>5}" if limit.count(":") == 1 else limit}
    found["memory"] = memory if re.fullmatch(r"\d+[KMGT]", memory) else ""
    return {name: value for name, value in found.items() if value not in ("", "(null)", "UNLIMITED", "NOT_SET")}


def log_pattern(folder: Path, name: str) -> str:
    """For sbatch's `output`. Only `name` may hold its placeholders."""
    if "\\" in str(folder):
        raise CoevError(f"{folder}: SLURM cannot write logs to a path with a backslash; choose another folder")
    return f"{str(folder).replace('%', '%%')}/{name}"


def log_shows_cancel(log: str) -> bool:
    """Whether a person cancelled the job. The log still knows when the controller has forgotten."""
    reasons = _CANCEL_NOTICE.findall(log)
    return bool(reasons) and (not reasons[-1] or "SIGNAL" in reasons[-1])


def _flag_for(cluster: str | None, timeout: float = 120) -> list[str]:
    """The local cluster is not named, since --clusters needs slurmdbd, which many sites lack."""
    return [f"--clusters={cluster}"] if cluster and cluster != local_cluster(timeout) else []


def _sbatch(options: dict[str, Any], extra: tuple[str, ...], cluster: str | None) -> list[str]:
    fixed = ["--parsable", "--export=ALL", "--requeue", "--open-mode=append", "--nodes=1", "--ntasks=1"]
    flags = [f"--{name}={value}" for name, value in options.items() if value is not None]
    named = ",".join(named_clusters(extra))
    where = [f"--clusters={cluster or named}"] if named else _flag_for(cluster)  # The last such flag counts.
    return ["sbatch", *fixed, *extra, *flags, *where]


def _call(*command: str, timeout: float = 120) -> str:
    environment = {name: value for name, value in os.environ.items() if not _NOT_INHERITED.match(name)}
    try:
        done = subprocess.run(
            command, capture_output=True, text=True, errors="replace", env=environment, timeout=timeout
        )
    except FileNotFoundError:
        raise SlurmError(f"{command[0]} is not on PATH; SLURM sweeps start from a cluster's login node") from None
    except subprocess.TimeoutExpired:
        raise SlurmError(f"{command[0]} gave no answer in {timeout:.0f} s") from None
    if done.returncode:
        kind = QueueFullError if command[0] == "sbatch" and _QUEUE_FULL.search(done.stderr) else SlurmError
        raise kind("; ".join(done.stderr.strip().splitlines()) or f"{command[0]} failed")
    return done.stdout
