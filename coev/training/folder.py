"""A run's folder. It belongs to one config for good, and to one process at a time."""

import hashlib
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from coev.roster.loading import MODEL_FILE
from coev.support.errors import CoevError
from coev.support.files import read_json, write_json
from coev.support.stored import read_stored
from coev.training.config import CoevConfig
from coev.training.result import TrainResult

_FORMAT = "coev-run/1"
# These say where and how fast a run goes, so they may change when it resumes.
INCIDENTAL = {"out_dir", "threads", "workers", "device", "checkpoint_seconds", "wandb"}


class FolderBusyError(CoevError):
    """Another process is training in this folder."""


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.manifest = path / "run.json"
        self.progress = path / "progress.json"
        self.state = path / "state.safetensors"
        self.model = path / MODEL_FILE
        self.last_model = path / "last.safetensors"
        self.result = path / "result.json"

    @classmethod
    def of(cls, config: CoevConfig) -> "RunFolder":
        if config.out_dir:
            return cls(config.out_dir.expanduser())
        digest = hashlib.sha256(json.dumps(essentials(config), sort_keys=True).encode()).hexdigest()[:6]
        game = re.sub(r"[^\w-]+", "-", config.game).strip("-")[-40:]
        return cls(Path("runs", f"{game}_{config.algo}_s{config.seed}_{digest}"))

    @contextmanager
    def claim(self, config: CoevConfig, weight_digests: dict[str, str]) -> Iterator[None]:
        """Hold the folder for `config`, or refuse and leave it as it is."""
        lock = FileLock(self.path / ".lock", timeout=0)
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            lock.acquire()
        except Timeout:
            raise FolderBusyError(f"{self.path}: another process is training in this folder") from None
        except OSError as error:
            raise CoevError(f"{self.path}: cannot be used as a run folder ({error.strerror})") from None
        try:
            self._check_or_mark({"config": essentials(config), "weights": weight_digests})
            for draft in self.path.glob(".*.????????.tmp"):  # Left by a kill in mid-write.
                draft.unlink()
            yield
        finally:
            lock.release()

    def began_with(self, part: str) -> dict[str, Any]:
        """The `config`, or the digests of the `weights`, of the run that has begun here. Empty if none has."""
        begun = os.path.isfile(self.manifest)  # noqa: PTH113 (Path's can raise)
        stored = read_json(self.manifest, _FORMAT).get(part) if begun else None
        return stored if isinstance(stored, dict) else {}

    def read_result(self) -> TrainResult:
        return read_stored(self.result, TrainResult).model_copy(update={"out_dir": self.path})

    def _check_or_mark(self, identity: dict[str, Any]) -> None:
        if self.manifest.exists():
            stored = read_json(self.manifest, _FORMAT)
            for part, label in (("config", ""), ("weights", "the digest of ")):
                for name, before, now in differences(stored.get(part), identity[part]):
                    raise CoevError(
                        f"{self.path} holds a run with another config ({label}{name} was {json.dumps(before)}, "
                        f"now {json.dumps(now)}); choose another folder, or delete this one"
                    )
            return
        for path in (self.state, self.model, self.last_model, self.result):
            if path.exists():
                raise CoevError(f"{self.path} holds a {path.name} of an unknown run; choose another folder")
        write_json(self.manifest, {"format": _FORMAT, **identity})


def essentials(config: CoevConfig) -> dict[str, Any]:
    """The fields that make a run what it is."""
    return config.model_dump(mode="json", exclude=INCIDENTAL)


def differences(before: Any, now: Any, name: str = "") -> Iterator[tuple[str, Any, Any]]:
    """Each dotted field in which two tables differ, with both values."""
    if isinstance(before, dict) and isinstance(now, dict):
        for key in before | now:
            yield from differences(before.get(key), now.get(key), f"{name}.{key}" if name else key)
    elif before != now:
        yield name, before, now
