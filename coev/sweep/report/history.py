"""What one run has done so far, read from its folder. None of these files can run code."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError, safe_open

from coev.support.errors import CoevError
from coev.support.files import check_format, read_json
from coev.support.settings import Whole, explain
from coev.training.folder import RunFolder
from coev.training.reporting.metrics import Metrics, read_metrics
from coev.training.result import CurvePoint, TrainResult


class Stage(BaseModel):
    name: str
    start_step: Whole


class Saved(BaseModel):
    """What a result, or the checkpoint of an unfinished run, knows of the way there."""

    steps: Whole = 0
    curve: list[CurvePoint] = []
    stages: list[Stage] = []
    resumed_at: list[int] = []
    kept_steps: Whole | None = None


@dataclass
class History:
    config: dict[str, Any] = field(default_factory=dict)
    saved: Saved = field(default_factory=Saved)
    updates: list[Metrics] = field(default_factory=list)
    """In the order of their steps. They may run ahead of what is saved."""
    faults: list[str] = field(default_factory=list)
    """Each file that could not be read, and why."""

    @property
    def steps(self) -> int:
        return max([self.saved.steps, *(update["steps"] for update in self.updates[-1:])])

    def stages(self) -> list[Stage]:
        stages, before = list(self.saved.stages), self.saved.steps
        for update in self.updates:
            if update["steps"] > self.saved.steps:
                if (name := update.get("stage")) and not (stages and stages[-1].name == name):
                    stages.append(Stage(name=str(name), start_step=before))
                before = update["steps"]
        return stages


def read_history(folder: RunFolder) -> History:
    history = History()

    @contextmanager
    def reading(file: Path) -> Iterator[None]:
        """A run in progress adds and removes files at any moment, so one that is absent is no fault."""
        try:
            yield
        except CoevError as error:
            history.faults += [str(error).replace(str(file), file.name)] * file.exists()

    with reading(folder.manifest):
        history.config = folder.began_with("config")
    with reading(folder.state):  # Before the result, whose coming removes it.
        history.saved = _from_checkpoint(folder.state)
    with reading(folder.result):
        history.saved = _parsed(folder.result, read_json(folder.result, TrainResult.model_fields["format"].default))
    with reading(folder.metrics):
        updates = read_metrics(folder.metrics)
        if not all(type(update.get("steps")) is int and 0 <= update["steps"] < 2**63 for update in updates):
            raise CoevError(f"{folder.metrics}: damaged: a line has no count of steps")
        history.updates = sorted(updates, key=lambda update: update["steps"])
    return history


def _from_checkpoint(file: Path) -> Saved:
    """From its header alone, which needs no torch."""
    try:
        with safe_open(file, "numpy") as tensors:
            header = json.loads(tensors.metadata()["coev"])
        check_format(file, header, "coev-state/1")
        return _parsed(file, header | {"stages": header["matchmaker"]["history"]})
    except (OSError, SafetensorError, json.JSONDecodeError, RecursionError, KeyError, TypeError) as error:
        raise CoevError(f"{file}: cannot be read ({error})") from None


def _parsed(file: Path, fields: dict[str, Any]) -> Saved:
    try:
        return Saved.model_validate(fields)
    except ValidationError as error:
        raise CoevError(f"{file}: damaged: {explain(error)}") from None
