"""A `Table` plays one game at a time of somebody else's env. A `Room` is the tables of one process."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from coev.games.base import OVER
from coev.support.arrays import Bools, Floats


class Sight(NamedTuple):
    """What one seat is shown."""

    features: Floats
    mask: Bools
    native: Any


class Report(NamedTuple):
    """A table after a reset or a move."""

    mover: int
    sight: Sight | None  # The mover's.
    returns: Sequence[float]
    cut_short: Sequence[bool]  # For each seat: stopped by a time limit, not by the rules.
    trace: int


class Table(ABC):
    mover: int
    returns: list[float]
    cut_short: list[bool]

    @abstractmethod
    def reset(self, seed: int) -> None: ...

    @abstractmethod
    def step(self, action: int) -> None:
        """Play on until a seat has a move to make, or the game is over."""

    @abstractmethod
    def look(self, seat: int) -> Sight: ...

    def close(self) -> None:  # noqa: B027 (not every game holds something)
        """Release the env."""


class Room:
    """Each method takes one pair for each table concerned: its number, and a seed, an action or a seat."""

    def __init__(self, open_table: Callable[[], Table], size: int) -> None:
        self._tables = [open_table() for _ in range(size)]
        self._traces = [hashlib.blake2b(digest_size=8) for _ in range(size)]

    def reset(self, seeds: Sequence[tuple[int, int]]) -> list[Report]:
        for number, seed in seeds:
            self._tables[number].reset(seed)
            self._traces[number] = hashlib.blake2b(digest_size=8)
        return [self._report(number) for number, _ in seeds]

    def step(self, actions: Sequence[tuple[int, int]]) -> list[Report]:
        for number, action in actions:
            self._tables[number].step(action)
            self._traces[number].update(action.to_bytes(4, "little"))
        return [self._report(number) for number, _ in actions]

    def look(self, seats: Sequence[tuple[int, int]]) -> list[Sight]:
        return [self._tables[number].look(seat) for number, seat in seats]

    def close(self) -> None:
        while self._tables:
            self._tables.pop().close()

    def _report(self, number: int) -> Report:
        """The trace takes in what was seen and done, and no seed: two seeds can give the same game."""
        table, trace = self._tables[number], self._traces[number]
        sight = None if table.mover == OVER else table.look(table.mover)
        trace.update((sight.features if sight else np.array(table.returns)).tobytes())
        return Report(table.mover, sight, table.returns, table.cut_short, int.from_bytes(trace.digest(), "little"))
