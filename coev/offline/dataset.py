"""Recorded decisions. A dataset keeps views and not features, so any network can learn from it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from coev.games.base import Columns, Game, View
from coev.support.arrays import Ints
from coev.support.errors import CoevError
from coev.support.tensors import read_tensors, write_tensors

FORMAT = "coev-dataset/1"

_LABELS = ("action", "episode", "outcome", "return")


@dataclass(frozen=True)
class Dataset:
    """A row is one decision. An episode is one seat's part in one game, and its rows stand together in order.

    Beside the view, each row has the `action`, its `episode`, and that episode's `outcome` and `return`.
    """

    game: Game
    columns: Columns
    source: dict[str, Any]  # Whose moves these are, and against whom.

    def __len__(self) -> int:
        return len(self.columns["action"])

    def view(self, rows: Ints) -> View:
        return self.game.view_of({name: column[rows] for name, column in self.columns.items() if name not in _LABELS})

    def episodes(self) -> list[Ints]:
        return np.split(np.arange(len(self)), np.flatnonzero(np.diff(self.columns["episode"])) + 1)

    def part(self, rows: Ints) -> "Dataset":
        return Dataset(self.game, {name: column[rows] for name, column in self.columns.items()}, self.source)

    def joined(self, other: "Dataset") -> "Dataset":
        later = other.columns | {"episode": other.columns["episode"] + self.columns["episode"].max() + 1}
        shared = [name for name in self.columns if name in later]  # One from an earlier release may have fewer.
        columns = {name: np.concatenate([self.columns[name], later[name]]) for name in shared}
        return Dataset(self.game, columns, self.source)

    def save(self, path: Path) -> None:
        header = {
            "format": FORMAT,
            "game": self.game.identity,
            "rules": self.game.describe_rules(),
            "source": self.source,
        }
        write_tensors(path, {name: torch.from_numpy(column) for name, column in self.columns.items()}, header)


def load_dataset(path: Path, game: Game) -> Dataset:
    tensors, header = read_tensors(path, FORMAT)
    if header.get("game") != game.identity:
        raise CoevError(f"{path}: recorded in {header.get('game')}, not in {game.name}")
    columns = {name: tensor.numpy() for name, tensor in tensors.items()}
    with game.batch(1) as batch:
        batch.reset(row := np.zeros(1, np.int64), row.astype(np.uint64), row.astype(np.uint64))
        widths = {name: column.shape[1:] for name, column in batch.view(row).columns().items()}
    widths = {name: width for name, width in widths.items() if name in columns or name not in game._later_columns}
    widths = dict.fromkeys(_LABELS, ()) | widths
    size = len(columns.get("action", ()))
    for name, width in widths.items():
        if not size or name not in columns or columns[name].shape != (size, *width):
            raise CoevError(f'{path}: its "{name}" column is missing, empty or of a shape that {game.name} has not')
    return Dataset(game, {name: columns[name] for name in widths}, header.get("source", {}))
