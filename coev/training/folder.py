"""A run's folder. It belongs to one run, and to one process at a time."""

import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock, Timeout

from coev.roster.loading import MODEL_FILE, SNAPSHOTS
from coev.support.errors import CoevError
from coev.support.files import write_json
from coev.support.stored import read_stored
from coev.training.identity import Identity, differences
from coev.training.result import TrainResult

_WAY_OUT = "choose another folder, or start it again with --overwrite (in Python, overwrite=True)"


class FolderBusyError(CoevError):
    """Another process is training in this folder."""


class _Manifest(Identity):
    format: Literal["coev-run/1"] = "coev-run/1"


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.manifest = path / "run.json"
        self.progress = path / "progress.json"
        self.state = path / "state.safetensors"
        self.metrics = path / "metrics.jsonl"
        self.tensorboard = path / "tensorboard"
        self.wandb_id = path / "wandb.json"
        self.model = path / MODEL_FILE
        self.last_model = path / "last.safetensors"
        self.snapshots = path / SNAPSHOTS
        self.result = path / "result.json"

    @contextmanager
    def claim(self, identity: Identity, overwrite: bool = False) -> Iterator[None]:
        """Hold the folder for that run, or refuse and leave it as it is."""
        with self.lock():
            if overwrite and self.manifest.exists():
                self.clear()
            if fault := self.fault(identity):
                raise CoevError(
                    f"{self.path} {fault}; {_WAY_OUT if self.manifest.exists() else 'choose another folder'}"
                )
            if not (self.result.exists() or self.knows_code(identity)):
                write_json(self.manifest, _Manifest(**dict(identity)).model_dump())
            for draft in self.path.glob(".*.????????.tmp"):  # Left by a kill in mid-write.
                draft.unlink()
            yield

    @contextmanager
    def lock(self) -> Iterator[None]:
        lock = FileLock(self.path / ".lock", timeout=0)
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            lock.acquire()
        except Timeout:
            raise FolderBusyError(f"{self.path}: another process is training in this folder") from None
        except OSError as error:
            raise CoevError(f"{self.path}: cannot be used as a run folder ({error.strerror})") from None
        try:
            yield
        finally:
            lock.release()

    def fault(self, identity: Identity) -> str | None:
        """Why what is here cannot stand for that run, as words that follow the folder's name."""
        if not self.manifest.exists():
            files = [path for path in (self.state, self.model, self.last_model, self.result) if path.exists()]
            return f"holds a {files[0].name} of an unknown run" if files else None
        if change := read_stored(self.manifest, _Manifest).change(identity):
            return f"holds a run {change}"
        return self._fault_of_model() if self.result.exists() else None

    def knows_code(self, identity: Identity) -> bool:
        """Whether `fault` would see an edit to the user's code."""
        return self.manifest.exists() and read_stored(self.manifest, _Manifest).can_compare_code(identity)

    def clear(self) -> None:
        """Remove the run's own files. A kill at any moment leaves a run that is plainly unfinished, or none."""
        for path in (self.result, self.state, self.progress, self.metrics, self.model, self.last_model, self.wandb_id):
            path.unlink(missing_ok=True)
        shutil.rmtree(self.tensorboard, ignore_errors=True)
        self.drop_snapshots(after=-1)
        self.manifest.unlink(missing_ok=True)

    def snapshot(self, steps: int) -> Path:
        return self.snapshots / f"{steps}.safetensors"

    def drop_snapshots(self, after: int) -> None:
        for path in self.snapshots.glob("*.safetensors"):
            if path.stem.isdecimal() and int(path.stem) > after:
                path.unlink()

    def began_with(self, part: str) -> dict[str, Any]:
        """The `config`, or the digests of the `weights`, of the run that has begun here. Empty if none has."""
        begun = os.path.isfile(self.manifest)  # noqa: PTH113 (Path's can raise)
        return getattr(read_stored(self.manifest, _Manifest), part) if begun else {}

    def read_result(self) -> TrainResult:
        return read_stored(self.result, TrainResult).model_copy(update={"out_dir": self.path})

    def model_digest(self) -> str:
        return hashlib.sha256(self.model.read_bytes()).hexdigest()[:16]

    def _fault_of_model(self) -> str | None:
        if not self.model.is_file():
            return f"holds a result, but the {MODEL_FILE} that it grades is gone"
        result = self.read_result()
        if MODEL_FILE in result.digests:
            intact = result.digests[MODEL_FILE] == self.model_digest()
        else:
            intact = self._model_says_it_is(result)
        return None if intact else f"holds a result, but its {MODEL_FILE} is damaged, or not the one that was graded"

    def _model_says_it_is(self, result: TrainResult) -> bool:
        """For a result with no digest, the model's header must tell of the same run."""
        from coev.agents.checkpoint import read_training  # Brings in torch.

        try:
            training = read_training(self.model)
        except CoevError:
            return False
        told = {"config": self.began_with("config"), "steps": result.kept_steps, "opponents": result.opponents}
        return not any(differences({name: training.get(name) for name in told}, told))
