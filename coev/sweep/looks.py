"""The numbers of seeds at which a sweep that adds seeds tests its comparisons. They are fixed before any is added."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from coev.support.files import write_json
from coev.support.stored import read_stored

LOOKS_FILE = "looks.json"
_FEWEST = 3  # A test of two seeds would spend its share of the error rate on nothing.


class _Looks(BaseModel):
    format: Literal["coev-looks/1"] = "coev-looks/1"
    seeds: Annotated[tuple[Annotated[int, Field(ge=2)], ...], Field(min_length=1)]


def plan_looks(first: int, most: int) -> tuple[int, ...]:
    """Each has twice the seeds of the one before, until `most`."""
    first = max(first, _FEWEST)
    return (most,) if first >= most else (first, *plan_looks(2 * first, most))


def read_looks(folder: Path) -> tuple[int, ...]:
    """None at all, if the folder's seeds were fixed from the start."""
    return read_stored(folder / LOOKS_FILE, _Looks).seeds if (folder / LOOKS_FILE).exists() else ()


def write_looks(folder: Path, looks: tuple[int, ...]) -> None:
    write_json(folder / LOOKS_FILE, _Looks(seeds=looks).model_dump())
