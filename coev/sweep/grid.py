"""A grid file, expanded into cells: named configs, each with its seeds. docs/sweeps.md describes the format."""

import itertools
import math
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from coev.support.errors import CoevError, blame, unknown
from coev.support.files import expand_home, read_toml
from coev.support.settings import Positive, Seed, Settings, holds_arguments, lower_keys, overlay
from coev.sweep.slurm import SlurmSettings
from coev.training.config import CoevConfig
from coev.training.recipes import STORED_DEFAULTS, read_recipe, written_out

MAX_RUNS = 10_000
_MAX_NAME_BYTES = 200  # File names end at 255, and a seed and a suffix follow.

Table = dict[str, Any]


def _each_once(seeds: tuple[int, ...]) -> tuple[int, ...]:
    if not seeds or len(set(seeds)) < len(seeds):
        raise ValueError("list at least one seed, and each only once")
    return seeds


Seeds = Annotated[tuple[Seed, ...], AfterValidator(_each_once)]


class _GridFile(Settings):
    format: Literal["coev-grid/1"] = "coev-grid/1"
    seeds: Seeds | None = None
    scale: Annotated[Positive, Field(le=1e6)] = 1.0
    baseline: str | None = None
    publish: str | None = None
    base: Table = Field(default_factory=dict)
    cells: dict[str, Table] = Field(default_factory=dict)
    product: Table = Field(default_factory=dict)
    slurm: SlurmSettings = SlurmSettings()


class _CellKeys(Settings):
    """What a cell may hold besides config fields."""

    recipe: str | None = None
    seeds: Seeds | None = None
    product: Table = Field(default_factory=dict)


@dataclass(frozen=True)
class Cell:
    name: str
    config: CoevConfig
    seeds: tuple[int, ...]


@dataclass(frozen=True)
class Grid:
    path: Path
    cells: list[Cell]
    baseline: str | None
    publish: str | None
    slurm: SlurmSettings

    def runs(self) -> list[tuple[str, int]]:
        """Each cell's first seed comes before any second one, so an unfinished sweep covers every cell."""
        rounds = itertools.zip_longest(*([(cell.name, seed) for seed in cell.seeds] for cell in self.cells))
        return [run for one_round in rounds for run in one_round if run]


def read_grid(path: Path, changes: Mapping[str, Any] | None = None) -> Grid:
    """The grid in `path`, with `changes` laid over the file's top level."""
    changes = dict(changes or {})
    base_changes = _own_fields(changes.pop("base", {}), Path())
    table = read_toml(path)
    with blame(path):
        file = _GridFile.parse(overlay(table, changes))
        if not (file.cells or file.product or file.base or file.seeds):
            raise CoevError("describes no runs; give seeds, a [base] table or [cells.NAME] tables")
        with blame("base"):
            base = overlay({"seeds": file.seeds, "product": file.product}, _own_fields(file.base, path.parent))
            base = _laid_over(base, base_changes)
        cells: list[Cell] = []
        runs = 0
        for name, own in (file.cells or {None: {}}).items():  # type: ignore[dict-item]
            if name is not None:
                _check_name(name)
            with blame(f'cell "{name}"' if name else "base"):
                new = _expand(name, base, _own_fields(own, path.parent), path.parent, file.scale, MAX_RUNS - runs)
            cells += new
            runs += sum(len(cell.seeds) for cell in new)
        _check_distinct([cell.name for cell in cells])
        if file.baseline is not None and file.baseline not in (names := [cell.name for cell in cells]):
            raise unknown("baseline cell", file.baseline, names)
    return Grid(path, cells, file.baseline, file.publish, file.slurm)


def _own_fields(table: Table, folder: Path) -> Table:
    fields = written_out(table, folder)
    if "out_dir" in fields:
        raise CoevError("a grid takes no out_dir; each run lands in a folder of its own under --out")
    if "seed" in fields and "seeds" in fields:
        raise CoevError("give seed or seeds, not both")
    return fields


def _laid_over(base: Table, changes: Table) -> Table:
    """A single `seed` takes the place of any `seeds` beneath it."""
    return overlay(base, changes | {"seeds": None} if "seed" in changes else changes)


def _expand(name: str | None, base: Table, own: Table, folder: Path, scale: float, room: int) -> list[Cell]:
    """The cells that one table stands for: itself, or one for each combination of its product."""
    fields = _laid_over(base, own)
    keys = _CellKeys.parse({key: fields.pop(key) for key in _CellKeys.model_fields if key in fields})
    if keys.recipe:
        fields = overlay(read_recipe(folder / expand_home(keys.recipe)), fields)
    factors = dict(_factors(keys.product, own))
    if math.prod(map(len, factors.values())) * len(keys.seeds or [0]) > room:
        raise CoevError(f"the grid has more than {MAX_RUNS:,} runs; split it into several")

    cells = []
    for values in itertools.product(*factors.values()):
        table, words = fields, [name] if name else []
        for route, value in zip(factors, values, strict=True):
            words.append(f"{'.'.join(route)}={_label(value)}")
            for key in reversed(route):
                value = {key: value}
            table = overlay(table, _own_fields(value, folder))
        config = _config(table, scale)
        cells.append(Cell(_check_name("_".join(words) or "base"), config, keys.seeds or (config.seed,)))
    return cells


def _factors(product: Table, own: Any, route: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], list[Any]]]:
    """Each listed field, as the keys that lead to it, with its values."""
    keyed: Callable[[Any], Table] = dict if any(map(holds_arguments, route)) else lower_keys
    own = keyed(own) if isinstance(own, Mapping) else {}
    for key, values in keyed(product).items():
        field = ".".join((*route, key))
        if isinstance(values, dict):
            yield from _factors(values, own.get(key), (*route, key))
        elif field in ("seed", "seeds"):
            raise CoevError(f"product.{field}: list seeds at the top of the grid, as seeds = [0, 1, 2]")
        elif not isinstance(values, list) or not values:
            raise CoevError(f"product.{field}: expected a list of values, not {values!r}")
        elif key in own:
            raise CoevError(f"{field} is both set here and listed in the product; keep one")
        else:
            yield (*route, key), values


def _config(table: Table, scale: float) -> CoevConfig:
    table = STORED_DEFAULTS | table | {"out_dir": None, "threads": table.get("threads", 1)}
    config = CoevConfig.parse(table)
    if scale == 1:
        return config
    # From the table again, since other defaults follow from the budget.
    return CoevConfig.parse(table | {"total_steps": math.ceil(round(config.total_steps * scale, 3))})


def _label(value: Any) -> str:
    if isinstance(value, dict | list):
        return "-".join(map(_label, value.values() if isinstance(value, dict) else value)) or "none"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        return str(value).removesuffix(".0")  # So that 2e6 and 2000000 name the same cell.
    text = Path(value).stem if str(value).endswith(".toml") else str(value).strip()
    return re.sub(r"[^\w.=+-]+", "-", text).strip(".-")


def _check_name(name: str) -> str:
    if not name.strip() or not name.isprintable() or re.search(r"[/\\]", name) or len(name.encode()) > _MAX_NAME_BYTES:
        raise CoevError(
            f"the cell name {name[:60]!r} cannot name a folder; use 1 to {_MAX_NAME_BYTES} bytes of text with no slash"
        )
    return name


def _check_distinct(names: list[str]) -> None:
    seen = set()
    for name in names:
        if name.casefold() in seen:  # Many disks ignore letter case.
            raise CoevError(f'two cells are both named "{name}"')
        seen.add(name.casefold())
