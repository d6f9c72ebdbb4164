"""What produced a result: package versions, the commit and the machine."""

import os
import platform
import re
import shlex
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path
from typing import Any

from coev.support.files import write_json

_PACKAGES = ("coev", "numpy", "numba", "torch", "stable-baselines3", "sb3-contrib", "pettingzoo")


def available_cores() -> int:
    """The cores that this process may use, which under SLURM are fewer than the node has."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, int(os.environ.get("SLURM_CPUS_PER_TASK") or cores))  # Not every site binds a job to its cores.


def provenance() -> dict[str, Any]:
    return {
        "versions": {"python": platform.python_version(), **{name: version(name) for name in _PACKAGES}},
        "commit": _commit(),
        "machine": {"system": platform.system(), "processor": _processor(), "cores": available_cores()},
    }


def save_measurement(path: Path, measured: dict[str, Any]) -> None:
    """Store what a bench script measured, beside the command that did it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    command = shlex.join(["python", os.path.relpath(sys.argv[0]), *sys.argv[1:]])
    write_json(path, {"format": "coev-measurement/1", "command": command, **measured, **provenance()})


def _commit() -> str | None:
    """The commit of coev's own checkout, marked if the library has edits. An installed wheel has none."""
    package = Path(__file__).parents[1]
    if not (package.parent / ".git").exists():
        return None

    def git(*words: str) -> str:
        return subprocess.run(["git", *words], cwd=package, capture_output=True, text=True).stdout.strip()

    try:
        head = git("rev-parse", "--short=12", "HEAD")
        edited = git("--no-optional-locks", "status", "--porcelain", ".")
    except FileNotFoundError:  # Compute nodes often have no git.
        return None
    return (f"{head}+edits" if edited else head) or None


def _processor() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    return named[1] if named else platform.machine()
