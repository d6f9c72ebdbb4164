"""Groups of envs, in this process or in workers, behind the batched-game interface."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from coev.games.adapters.group import EnvGroup, EnvMaker, StepResult
from coev.games.adapters.single import Observation
from coev.games.adapters.workers import WorkerGroups
from coev.games.base import OVER, View
from coev.games.flat import FlatBatch, FlatGame
from coev.support.arrays import Bools, Ints, Seeds
from coev.support.errors import CoevError

_MOST_MOVES = 100_000  # Two players of their best move can circle for ever in a game with no time limit.


class EnvBatch(FlatBatch):
    def __init__(self, game: FlatGame, maker: EnvMaker, size: int, workers: int) -> None:
        super().__init__(game, size)
        self._group = WorkerGroups(maker, size, workers) if workers else EnvGroup(maker, size)
        self._cut_short = np.zeros((size, game.num_seats), bool)
        self._nothing = Observation(np.zeros(game.observation_size, np.float32), np.zeros(game.num_actions, bool), None)
        self._observations = [self._nothing] * size  # The movers'.

    def reset(self, rows: Ints, seeds: Seeds, keys: Seeds) -> None:
        self._clear(rows, keys)
        # Many envs hand their seed to a generator that takes only 31 bits.
        self._record(rows, self._group.reset(_pairs(rows, seeds >> np.uint64(33))))

    def step(self, rows: Ints, actions: Ints) -> None:
        actions = np.asarray(actions, np.int64)
        self._check_legal(rows, actions, self._masks([self._observations[row] for row in rows.tolist()]))
        self.moves[rows] += 1
        self._record(rows, self._group.step(_pairs(rows, actions)))
        if (self.moves[rows] > _MOST_MOVES).any():
            raise CoevError(f"{self.game.name}: a game passed {_MOST_MOVES:,} moves; make the env truncate it")

    def view(self, rows: Ints, seats: Ints | None = None) -> View:
        observations = [self._observations[row] for row in rows.tolist()]
        if seats is None:
            seats = self.mover[rows]
        else:
            others = np.flatnonzero(seats != self.mover[rows])
            for index, shown in zip(others, self._group.observe(_pairs(rows[others], seats[others])), strict=True):
                observations[index] = shown
        features = np.array([shown.features for shown in observations], np.float32).reshape(
            -1, self.game.observation_size
        )
        if not np.isfinite(features).all():
            raise CoevError(f"{self.game.name}: an observation holds a number that is not finite")
        view = self._view(rows, seats, features, self._masks(observations), [shown.native for shown in observations])
        view.tell = lambda index: self.game.tell(observations[index].history)
        return view

    def cut_short(self, rows: Ints, seats: Ints) -> Bools:
        return self._cut_short[rows, seats] & self.truncated[rows]

    def repeats(self, count: int) -> bool:
        """Whether `count` of its games, once all are over, go the same way again from the same seed and moves."""
        return self._group.repeats(count)

    def close(self) -> None:
        self._group.close()

    def _masks(self, observations: Sequence[Observation]) -> Bools:
        return np.array([shown.mask for shown in observations], bool).reshape(-1, self.game.num_actions)

    def _record(self, rows: Ints, results: Sequence[StepResult]) -> None:
        if not results:
            return
        self.mover[rows], observations, self.returns[rows], self._cut_short[rows], traces = zip(*results, strict=True)
        self.traces[rows] = np.array(traces, np.uint64)
        self.truncated[rows] = (self.mover[rows] == OVER) & self._cut_short[rows].any(axis=1)
        for row, shown in zip(rows.tolist(), observations, strict=True):
            if shown and not shown.mask.any():
                raise CoevError(f"{self.game.name}: seat {self.mover[row]} is to move, but its action mask is empty")
            self._observations[row] = shown or self._nothing
        if not np.isfinite(self.returns[rows]).all():
            raise CoevError(f"{self.game.name}: a reward is not a finite number")
        self._settle(rows)


def _pairs(rows: Ints, values: Any) -> list[tuple[int, int]]:
    return list(zip(rows.tolist(), values.tolist(), strict=True))
