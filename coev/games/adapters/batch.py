"""Tables, in this process or in workers, behind the batched-game interface."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from coev.games.adapters.table import Report, Room, Sight, Table
from coev.games.adapters.workers import WorkerRooms
from coev.games.base import OVER, View
from coev.games.flat import FlatBatch, FlatGame
from coev.support.arrays import Bools, Ints, Seeds
from coev.support.errors import CoevError

_MOST_MOVES = 100_000  # Two players of their best move can circle for ever in a game with no time limit.


class TableBatch(FlatBatch):
    def __init__(self, game: FlatGame, open_table: Callable[[], Table], size: int, workers: int) -> None:
        super().__init__(game, size)
        self._room = WorkerRooms(open_table, size, workers) if workers else Room(open_table, size)
        self._cut_short = np.zeros((size, game.num_seats), bool)
        self._nothing = Sight(np.zeros(game.observation_size, np.float32), np.zeros(game.num_actions, bool), None)
        self._sights = [self._nothing] * size  # The movers'.

    def reset(self, rows: Ints, seeds: Seeds, keys: Seeds) -> None:
        self._clear(rows, keys)
        # Many envs hand their seed to a generator that takes only 31 bits.
        self._record(rows, self._room.reset(_pairs(rows, seeds >> np.uint64(33))))

    def step(self, rows: Ints, actions: Ints) -> None:
        actions = np.asarray(actions, np.int64)
        self._check_legal(rows, actions, self._masks([self._sights[row] for row in rows.tolist()]))
        self.moves[rows] += 1
        self._record(rows, self._room.step(_pairs(rows, actions)))
        if (self.moves[rows] > _MOST_MOVES).any():
            raise CoevError(f"{self.game.name}: a game passed {_MOST_MOVES:,} moves; make the env truncate it")

    def view(self, rows: Ints, seats: Ints | None = None) -> View:
        sights = [self._sights[row] for row in rows.tolist()]
        if seats is None:
            seats = self.mover[rows]
        else:
            others = np.flatnonzero(seats != self.mover[rows])
            for index, sight in zip(others, self._room.look(_pairs(rows[others], seats[others])), strict=True):
                sights[index] = sight
        features = np.array([sight.features for sight in sights], np.float32).reshape(-1, self.game.observation_size)
        if not np.isfinite(features).all():
            raise CoevError(f"{self.game.name}: an observation holds a number that is not finite")
        return self._view(rows, seats, features, self._masks(sights), [sight.native for sight in sights])

    def cut_short(self, rows: Ints, seats: Ints) -> Bools:
        return self._cut_short[rows, seats] & self.truncated[rows]

    def close(self) -> None:
        self._room.close()

    def _masks(self, sights: Sequence[Sight]) -> Bools:
        return np.array([sight.mask for sight in sights], bool).reshape(-1, self.game.num_actions)

    def _record(self, rows: Ints, reports: Sequence[Report]) -> None:
        if not reports:
            return
        self.mover[rows], sights, self.returns[rows], self._cut_short[rows], traces = zip(*reports, strict=True)
        self.traces[rows] = np.array(traces, np.uint64)
        self.truncated[rows] = (self.mover[rows] == OVER) & self._cut_short[rows].any(axis=1)
        for row, sight in zip(rows.tolist(), sights, strict=True):
            if sight and not sight.mask.any():
                raise CoevError(f"{self.game.name}: seat {self.mover[row]} is to move, but its action mask is empty")
            self._sights[row] = sight or self._nothing
        if not np.isfinite(self.returns[rows]).all():
            raise CoevError(f"{self.game.name}: a reward is not a finite number")
        self._settle(rows)


def _pairs(rows: Ints, values: Any) -> list[tuple[int, int]]:
    return list(zip(rows.tolist(), values.tolist(), strict=True))
