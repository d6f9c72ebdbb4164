"""A sweep's folder, and the grid frozen in it. Runs are only ever appended, so an index never moves."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

from filelock import FileLock
from pydantic import BaseModel, model_validator

from coev.support.errors import CoevError
from coev.support.files import expand_home, write_json
from coev.support.stored import read_stored
from coev.sweep.grid import Grid
from coev.training.config import CoevConfig, essentials
from coev.training.folder import RunFolder
from coev.training.identity import differences
from coev.training.recipes import with_code_in
from coev.training.settings import INCIDENTAL

FROZEN_FILE = "sweep.json"


class FrozenCell(BaseModel):
    config: dict[str, Any]
    """Every field but the seed, defaults included, so a release with other defaults runs the same thing."""
    workdir: Path
    """Where it was launched. The config's relative paths start here."""


class FrozenGrid(BaseModel):
    format: Literal["coev-sweep/1"] = "coev-sweep/1"
    baseline: str | None = None
    publish: str | None = None
    cells: dict[str, FrozenCell] = {}
    runs: list[tuple[str, int]] = []

    @model_validator(mode="after")
    def _runs_have_cells(self) -> Self:
        for cell, _ in self.runs:
            if cell not in self.cells:
                raise ValueError(f'a run names the unknown cell "{cell}"')
        return self


@dataclass(frozen=True)
class PlannedRun:
    index: int
    cell: str
    seed: int
    config: dict[str, Any]
    workdir: Path
    folder: RunFolder

    @property
    def name(self) -> str:
        return self.folder.path.name

    @property
    def cores(self) -> int:
        return self.config.get("processes", 1) * max(self.config["threads"] or 1, self.config["workers"])


class Sweep:
    def __init__(self, path: Path, frozen: FrozenGrid) -> None:
        self.path = expand_home(path).resolve()
        self.frozen = frozen
        self.runs = [self._plan(index, cell, seed) for index, (cell, seed) in enumerate(frozen.runs)]

    @classmethod
    def open(cls, path: Path) -> Self:
        file = expand_home(path) / FROZEN_FILE
        if not file.exists():
            raise CoevError(f"{path}: holds no {FROZEN_FILE}, so it is not the folder of a sweep")
        return cls(path, read_stored(file, FrozenGrid))

    @classmethod
    def preview(cls, path: Path | None, grid: Grid, overwrite: bool = False) -> Self:
        """The sweep in `path`, or a new one, as it would be with `grid` frozen into it. Nothing is written."""
        frozen = cls.open(path).frozen if path and (expand_home(path) / FROZEN_FILE).exists() else FrozenGrid()
        path = path or Path()
        return cls(path, _extended(frozen, grid, path, overwrite))

    @classmethod
    def freeze(cls, path: Path, grid: Grid, overwrite: bool = False) -> Self:
        """Add what is new in `grid` to the sweep in `path`, or start one there. `overwrite` lets a cell change."""
        folder = expand_home(path)
        try:
            folder.mkdir(parents=True, exist_ok=True)
            with FileLock(folder / ".sweep.lock"):
                sweep = cls.preview(path, grid, overwrite)
                write_json(folder / FROZEN_FILE, sweep.frozen.model_dump(mode="json"))
        except OSError as error:
            raise CoevError(f"{path}: cannot be used as a sweep folder ({error.strerror})") from None
        return sweep

    def runs_of(self, grid: Grid) -> list[PlannedRun]:
        """A cell that was taken out of the grid stays frozen, but is not launched again."""
        wanted = set(grid.runs())
        return [run for run in self.runs if (run.cell, run.seed) in wanted]

    def _plan(self, index: int, name: str, seed: int) -> PlannedRun:
        cell, folder = self.frozen.cells[name], RunFolder(self.path / f"{name}_s{seed}")
        return PlannedRun(index, name, seed, cell.config | {"seed": seed}, cell.workdir, folder)


def _extended(frozen: FrozenGrid, grid: Grid, path: Path, overwrite: bool) -> FrozenGrid:
    cells = dict(frozen.cells)
    for cell in grid.cells:
        config, workdir = cell.config.model_dump(mode="json", exclude={"seed", "out_dir"}), Path.cwd()
        if cell.name in cells:
            before = CoevConfig.parse(cells[cell.name].config | {"seed": cell.config.seed}, path / FROZEN_FILE)
            change = next(differences(essentials(before), essentials(cell.config)), None)
            home = cells[cell.name].workdir
            if change and home.is_dir() and essentials(before) == with_code_in(essentials(cell.config), workdir, home):
                change, workdir = None, home  # The same files, seen from another folder.
            if change is None:
                # It stays as it was written, since its results lack any field that a later release has added.
                kept = {field: value for field, value in cells[cell.name].config.items() if field not in INCIDENTAL}
                config = kept | {field: value for field, value in config.items() if field in INCIDENTAL}
            elif not overwrite:
                field, was, now = change
                scale = "use the same --scale, " if field == "total_steps" else ""
                raise CoevError(
                    f'{path} froze the cell "{cell.name}" with another config ({field} was {json.dumps(was)}, '
                    f"now {json.dumps(now)}); {scale}give the cell a new name, choose another folder, "
                    "or start its runs again with `coev sweep run --overwrite`"
                )
        cells[cell.name] = FrozenCell(config=config, workdir=workdir)
    runs = list(dict.fromkeys([*frozen.runs, *grid.runs()]))
    return FrozenGrid(baseline=grid.baseline, publish=grid.publish, cells=cells, runs=runs)
