"""Gathers the results in a folder: a sweep's, or any run folders and result files."""

import json
import os
import re
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from coev.support.errors import CoevError, unknown
from coev.support.files import expand_home, read_json, write_json
from coev.sweep.attempts import one_line
from coev.sweep.frozen import FROZEN_FILE, Sweep
from coev.sweep.looks import LOOKS_FILE, read_looks, write_looks
from coev.sweep.results import RunResult, checked_in_folder, disagreements, mismatch, read_planned, read_result
from coev.sweep.status import current_tickets, status_of
from coev.training.folder import RunFolder
from coev.training.result import TrainResult

_ABSOLUTE = re.compile(rf"(?P<role>|pool:|weights of |code of opponent )(?P<path>{re.escape(os.sep)}.*)", re.DOTALL)


@dataclass
class Collection:
    path: Path
    cells: dict[str, list[RunResult]] = field(default_factory=lambda: defaultdict(list))
    """Every cell in the grid's order, those with no result included."""
    baseline: str | None = None
    missing: list[tuple[str, str]] = field(default_factory=list)
    """Each run that has no result to count, and why."""
    left_out: list[str] = field(default_factory=list)
    """Each file that was refused, and why."""

    @property
    def results(self) -> list[RunResult]:
        return [result for results in self.cells.values() for result in results]

    @property
    def is_one_run(self) -> bool:
        return RunFolder(self.path).manifest.exists() and not (self.path / FROZEN_FILE).exists()

    def choose_baseline(self, asked: str | None = None) -> tuple[str | None, str]:
        """The cell, and why."""
        if asked is not None and asked not in self.cells:
            raise unknown("baseline cell", asked, self.cells)
        if asked or self.baseline:
            return asked or self.baseline, "--baseline names it" if asked else "the grid names it"
        if "baseline" in self.cells:
            return "baseline", "of its name"
        first = "in the grid" if (self.path / FROZEN_FILE).exists() else "by name"
        return next(iter(self.cells), None), f"none was named and it comes first {first}"

    def leave_out(self, file: Path, complaint: object) -> None:
        """`complaint` starts with the file's name."""
        self.left_out.append(str(complaint) if file.parent == self.path else f"{file.parent.name}/{complaint}")


def collect(path: Path) -> Collection:
    folder = expand_home(path).resolve()
    if not folder.is_dir():
        raise CoevError(f"{path}: no such folder")
    collection = _from_sweep(Sweep.open(folder)) if (folder / FROZEN_FILE).exists() else _from_files(folder)
    looks = read_looks(folder)
    for cell in collection.cells:
        _keep_one_version(collection, cell)
        collection.cells[cell] = [replace(result, looks=looks) for result in collection.cells[cell]]
    if not (collection.cells or collection.missing or collection.is_one_run):
        why = f" ({collection.left_out[0]})" if collection.left_out else ""
        raise CoevError(f"{path}: holds no sweep, run folders or result files{why}")
    return collection


def export(collection: Collection, target: Path) -> list[str]:
    """Copy each result that counts to `target` as NAME_sSEED.json, with no path of this machine left in it.

    Gives the files that held a result of another config until now, each with a field that differs.
    """
    target.mkdir(parents=True, exist_ok=True)
    if looks := read_looks(collection.path):
        write_looks(target, looks)
    replaced = []
    for result in collection.results:
        stored = read_json(result.file, TrainResult.model_fields["format"].default)
        stored["config"]["out_dir"] = None
        if result.digests:
            stored["digests"] = stored.get("digests", {}) | result.digests
        file = target / f"{result.name}.json"
        with suppress(CoevError):  # There is none, or it is no result.
            if clash := mismatch(read_result(file, result.cell).config, _portable(result.config)):
                replaced.append(f"{file} ({clash})")
        write_json(file, _portable(stored))
    return replaced


def _portable(value: Any) -> Any:
    if isinstance(value, dict):
        return {_portable(key): _portable(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_portable, value))
    if isinstance(value, str) and (named := _ABSOLUTE.fullmatch(value)):
        return named["role"] + "/".join(["...", *Path(named["path"]).parts[1:][-2:]])
    return value


def _from_sweep(sweep: Sweep) -> Collection:
    collection = Collection(sweep.path, {cell: [] for cell in sweep.frozen.cells}, sweep.frozen.baseline)
    tickets, _ = current_tickets(sweep)
    for run in sweep.runs:
        if not run.folder.result.exists():
            status = status_of(run, tickets.get(run.index))
            collection.missing.append((run.name, f"{status.state}: {status.detail}".removesuffix(": ")))
            continue
        try:
            collection.cells[run.cell].append(read_planned(run))
        except CoevError as error:
            collection.leave_out(run.folder.result, error)
            collection.missing.append((run.name, "its result was left out"))
    planned = {run.folder.result for run in sweep.runs}
    for file in sorted(set(sweep.path.glob("*/result.json")) - planned):
        collection.leave_out(file, f"{file.name}: not a run of this sweep")
    return collection


def _from_files(folder: Path) -> Collection:
    """Runs are put into cells by their names, NAME_sSEED. One with any other name is a cell by itself."""
    collection = Collection(folder)
    found: dict[Path, str] = {}
    for path in [folder] if collection.is_one_run else sorted(folder.iterdir()):
        if path.suffix == ".json" and path.is_file() and path.name != LOOKS_FILE:
            found[path] = path.stem
        elif path.is_dir() and RunFolder(path).result.exists():
            found[RunFolder(path).result] = path.name
        elif path.is_dir() and RunFolder(path).manifest.exists():
            collection.missing.append((path.name, "unfinished"))
    claimed: dict[str, list[RunResult]] = defaultdict(list)
    for file, name in found.items():
        parts = re.fullmatch(r"(.+)_s([0-9]+)", name)
        try:
            result = read_result(file, parts[1], int(parts[2])) if parts else read_result(file, name)
            result = checked_in_folder(result)
        except CoevError as error:
            collection.leave_out(file, error)
        else:
            claimed[result.cell].append(result)
    for results in claimed.values():
        _admit_agreeing(collection, sorted(results, key=lambda result: result.seed))
    return collection


def _admit_agreeing(collection: Collection, results: list[RunResult]) -> None:
    """With no grid to say what a cell is, the config that most of its runs share does."""
    configs = Counter(json.dumps(result.config, sort_keys=True) for result in results)
    usual, seeds = json.loads(configs.most_common(1)[0][0]), set()
    for result in results:
        if result.seed in seeds:
            collection.leave_out(result.file, f"{result.file.name}: a second result for {result.name}")
        elif (clash := mismatch(usual, result.config)) and mismatch(result.config, usual):  # Either may be older.
            collection.leave_out(result.file, f"{result.file.name}: not the config of the rest of its cell ({clash})")
        else:
            seeds.add(result.seed)
            collection.cells[result.cell].append(result)


def _keep_one_version(collection: Collection, cell: str) -> None:
    """Seeds that were given other code or weights are no repeats of one experiment. The commonest version stays."""
    results = collection.cells[cell]
    if not (disputed := disagreements([result.digests for result in results])):
        return
    versions = [tuple(map(result.digests.get, disputed)) for result in results]
    usual = Counter(version for version in versions if any(version)).most_common(1)[0][0]
    model, collection.cells[cell] = results[versions.index(usual)], []
    for result, version in zip(results, versions, strict=True):
        if version == usual:
            collection.cells[cell].append(result)
            continue
        names = ", ".join(name for name, its, most in zip(disputed, version, usual, strict=True) if its != most)
        how = f"made with other {names} than {model.name}" if any(version) else f"does not record its {names}"
        collection.leave_out(result.file, one_line(f"{result.file.name}: {how}, so it is not pooled with its cell"))
        collection.missing.append((result.name, "its result was left out"))
