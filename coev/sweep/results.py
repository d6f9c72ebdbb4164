"""Reads one result, and refuses one that is damaged or that belongs to another run."""

import json
import math
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from coev.arena.evaluation import Evaluation
from coev.networks.architecture import Architecture
from coev.roster.loading import MODEL_FILE
from coev.support.arrays import Floats
from coev.support.errors import CoevError
from coev.support.stored import read_stored
from coev.sweep.attempts import one_line
from coev.sweep.frozen import PlannedRun
from coev.training.config import CoevConfig
from coev.training.folder import RunFolder
from coev.training.identity import Identity, differences
from coev.training.result import TrainResult
from coev.training.settings import INCIDENTAL

_MAX_BYTES = 20 * 2**20
_MOST_CURVE_POINTS = 100  # A chart shows no more, and a run may have 10,000.
# Compared whole. The keys of `opponents` are data, and the others are left out of a stored config when they are unset.
_NEVER_A_LATER_FIELD = {"opponents"} | {
    name for model in (CoevConfig, Architecture) for name, field in model.model_fields.items() if field.exclude_if
}


@dataclass(frozen=True)
class RunResult:
    """What a report needs of a result."""

    cell: str
    seed: int
    file: Path
    config: dict[str, Any]
    """Without the seed, and without the fields that only say where and how fast it ran."""
    steps: int
    train_seconds: float
    benchmark: str
    grades: dict[str, Evaluation]
    curve: Floats
    """(points, 5): the steps, the mean return, the win rate, and the two ends of its interval."""
    stopped_early: bool
    digests: dict[str, str]
    """Of the weights and code that it was given, as far as they were recorded."""
    looks: tuple[int, ...] = ()
    """Those of its folder, if seeds were added there according to the results."""

    @property
    def name(self) -> str:
        return f"{self.cell}_s{self.seed}"

    @property
    def benchmark_grade(self) -> Evaluation:
        return self.grades[self.benchmark]

    @property
    def notes(self) -> list[str]:
        return list(dict.fromkeys(note for grade in self.grades.values() for note in grade.notes))


def read_result(file: Path, cell: str, seed: int | None = None) -> RunResult:
    """`seed` is the one that it must have. An error starts with the file's bare name, which can be published."""
    try:
        if file.is_file() and file.stat().st_size > _MAX_BYTES:
            raise CoevError(f"{file}: larger than {_MAX_BYTES // 2**20} MB, so not a coev-result file")
        result = read_stored(file, TrainResult)
        if fault := _fault(result, seed):
            raise CoevError(f"{file}: {fault}")
    except CoevError as error:
        raise CoevError(one_line(file.name + str(error).removeprefix(str(file)))) from None
    curve = np.array([(point.steps, point.mean_return, point.win_rate, *point.ci95) for point in result.curve])
    shown = np.linspace(0, len(curve) - 1, min(len(curve), _MOST_CURVE_POINTS)).round().astype(int)
    return RunResult(
        cell=cell,
        seed=result.config["seed"],
        file=file,
        config=_defining(result.config),
        steps=result.steps,
        train_seconds=result.train_seconds,
        benchmark=result.benchmark,
        grades=result.eval,
        curve=curve[shown],
        stopped_early=result.stopped_early,
        digests={name: digest for name, digest in result.digests.items() if name != MODEL_FILE},
    )


def read_planned(run: PlannedRun) -> RunResult:
    result = read_result(run.folder.result, run.cell, run.seed)
    if clash := mismatch(_defining(run.config), result.config):
        raise CoevError(f"{result.file.name}: the result of another config ({clash})")
    return checked_in_folder(result)


def checked_in_folder(result: RunResult) -> RunResult:
    """Refuse a result whose model is not the one that it grades. One that was copied out of its run has no model."""
    folder = RunFolder(result.file.parent)
    if result.file != folder.result or not folder.manifest.exists():
        return result
    try:
        # The run is compared with itself, since to load its game and agents would be to run a stranger's code.
        began = Identity(config=folder.began_with("config"), weights=folder.began_with("weights"), python=None)
        fault = folder.fault(began)
    except (CoevError, OSError) as error:
        fault = f"cannot be checked ({str(error).replace(f'{folder.path}/', '')})"
    if fault:
        raise CoevError(one_line(f"{folder.result.name}: its folder {fault}"))
    return replace(result, digests=began.digests() | result.digests)  # The first release kept them only there.


def mismatch(expected: dict[str, Any], found: dict[str, Any]) -> str | None:
    """The first field in which `found` departs from `expected`. Fields that a later release added do not count."""
    if expected != found:
        for field, wanted, value in differences(expected, _narrowed(found, expected)):
            return one_line(f"{field} is {json.dumps(value)}, not {json.dumps(wanted)}")
    return None


def disagreements(digests: list[dict[str, str]]) -> list[str]:
    """The names for which some of these hold one digest, and others another."""
    found = {pair for one in digests for pair in one.items()}
    return sorted(name for name, count in Counter(name for name, _ in found).items() if count > 1)


def _narrowed(found: Any, expected: Any) -> Any:
    if isinstance(found, list) and isinstance(expected, list) and len(found) == len(expected):
        return list(map(_narrowed, found, expected))
    if isinstance(found, dict) and isinstance(expected, dict):
        shared = {key: _narrowed(found[key], expected[key]) for key in found if key in expected}
        return shared | {key: found[key] for key in found if key in _NEVER_A_LATER_FIELD}
    return found


def _defining(config: dict[str, Any]) -> dict[str, Any]:
    return {field: value for field, value in config.items() if field not in INCIDENTAL and field != "seed"}


def _fault(result: TrainResult, seed: int | None) -> str | None:
    found = result.config.get("seed")
    if not isinstance(found, int):
        return "damaged: its config has no seed"
    if seed not in (None, found):
        return f"the result of another run (its seed is {found}, not {seed})"
    if result.benchmark not in result.eval:
        return f"damaged: it has no grade against {result.benchmark}"
    scores: list[tuple[str, Any]] = [("mean_return", point.mean_return) for point in result.curve]
    scores += [("win_rate", value) for point in result.curve for value in (point.win_rate, *point.ci95)]
    for grade in result.eval.values():
        if not {"win_rate", "mean_return"} <= grade.intervals.keys():
            return f"damaged: its grade against {grade.opponent} lacks an interval"
        for name in grade.intervals:
            scores += [(name, value) for value in (getattr(grade, name, None), *(grade.intervals.get(name) or ()))]
    for name, value in scores:
        if not (isinstance(value, int | float) and math.isfinite(value)) or (is_rate(name) and not 0 <= value <= 1):
            return f"damaged: {value} cannot be a {name}"
    return None


def is_rate(metric: str) -> bool:
    return metric.endswith("_rate")
