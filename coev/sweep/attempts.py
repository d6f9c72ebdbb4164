"""The record of each try at a run, and the lock that lets only one go on at a time."""

from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout
from pydantic import BaseModel

from coev.support.errors import CoevError
from coev.support.files import write_json
from coev.support.stored import read_stored
from coev.training.folder import RunFolder
from coev.training.result import Progress

_TAIL_BYTES = 8192


class Attempt(BaseModel):
    started: str
    host: str
    job: str | None  # Under SLURM, as ARRAY_TASK.
    from_steps: int
    outcome: Literal["running", "finished", "stopped", "failed"] = "running"  # A kill leaves "running".
    cause: str = ""


class _AttemptsFile(BaseModel):
    format: Literal["coev-attempts/1"] = "coev-attempts/1"
    attempts: list[Attempt]


class Attempts:
    """Write only while holding `lock`."""

    def __init__(self, folder: RunFolder) -> None:
        self.folder = folder
        self.file = folder.path / "attempts.json"
        self.log = folder.path / "log.txt"

    def lock(self, patience: float = 10) -> FileLock:
        """The patience is for those who take the lock for an instant, to see whether it is free."""
        return FileLock(self.folder.path / ".attempt.lock", timeout=patience)

    def read(self) -> list[Attempt]:
        try:
            return read_stored(self.file, _AttemptsFile).attempts
        except CoevError:  # None yet. And a damaged history must not stand in the way of the run.
            return []

    def write(self, attempts: list[Attempt]) -> None:
        write_json(self.file, _AttemptsFile(attempts=attempts).model_dump())

    def in_progress(self) -> bool:
        """The lock says so, and not the record: the system frees a lock however its holder dies."""
        if not any(last.outcome == "running" for last in self.read()[-1:]):
            return False
        try:
            with self.lock(patience=0):
                return False
        except (Timeout, PermissionError):  # In someone else's folder, the record is all there is.
            return True

    def saved_steps(self) -> int:
        try:
            return read_stored(self.folder.progress, Progress).steps
        except CoevError:  # Before the first checkpoint, and after the last.
            return 0


def tail(log: Path) -> str:
    """The end of a log, which may not exist yet."""
    try:
        with log.open("rb") as file:
            file.seek(max(0, log.stat().st_size - _TAIL_BYTES))
            return file.read().decode(errors="replace")
    except FileNotFoundError:
        return ""


def last_line(text: str) -> str:
    return one_line(text.strip().rpartition("\n")[2])


def one_line(text: str) -> str:
    """Short, and safe to print in a terminal."""
    line = " ".join("".join(letter if letter.isprintable() else " " for letter in text[:2000]).split())
    return line if len(line) <= 300 else f"{line[:297]}..."
