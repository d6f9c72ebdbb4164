"""The short way to write a fast game: its state as a structured array, and three functions over it."""

from abc import abstractmethod
from functools import cache
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import DTypeLike

from coev.games.base import OVER, Batch, View
from coev.games.flat import FlatBatch, FlatGame
from coev.games.layout import Layout
from coev.support.arrays import Bools, Floats, Ints, Records, Seeds
from coev.support.errors import CoevError
from coev.support.seeds import draws


class ArrayGame(FlatGame):
    """A `Game` written as `start`, `play` and `observe`, each over many games at once, in numpy or numba.

    Set `name`, `num_seats`, `num_actions`, `observation_size` and `state`. coev refuses illegal moves, and the
    seats with the highest return win.
    """

    state: DTypeLike
    """The fields of one game. coev adds `mover` (a seat, or `OVER`), `returns` (one a seat) and `truncated`."""

    def __init__(self) -> None:
        """Nothing to set up, so a subclass need not call it."""

    @abstractmethod
    def start(self, states: Records, rows: Ints, seeds: Seeds) -> None:
        """Deal new games into `states[rows]`, which hold zeros. All chance, now and later, must come from `seeds`."""

    @abstractmethod
    def play(self, states: Records, rows: Ints, actions: Ints) -> None:
        """Make one legal move in each of `states[rows]`: set the next `mover`, and add any rewards to `returns`."""

    @abstractmethod
    def observe(self, states: Records, rows: Ints, seats: Ints, observations: Floats, masks: Bools) -> None:
        """Fill row `i` of `observations` and `masks`, which hold zeros, with what `seats[i]` knows of `rows[i]`."""

    def statistics(self, states: Records, rows: Ints, seats: Ints) -> dict[str, Any]:
        """As `Batch.statistics`."""
        return {}

    def potential(self, states: Records, rows: Ints, seats: Ints) -> Floats | Ints:
        """As `Batch.potential`."""
        raise NotImplementedError

    @property
    def layout(self) -> Layout:  # type: ignore[override]
        return _layout(self.observation_size, self.num_actions)

    def batch(self, size: int, workers: int = 0) -> Batch:
        return _ArrayBatch(self, size)


@cache
def _layout(observation_size: int, num_actions: int) -> Layout:
    return Layout.masked(spaces.Box(-np.inf, np.inf, (observation_size,), np.float32), num_actions)


class _ArrayBatch(FlatBatch):
    game: ArrayGame

    def __init__(self, game: ArrayGame, size: int) -> None:
        super().__init__(game, size)
        own: Any = np.dtype(game.state)
        added = [("mover", np.int64), ("returns", np.float64, (game.num_seats,)), ("truncated", np.bool_)]
        self._states = np.zeros(size, np.dtype([*added, *((name, own[name]) for name in own.names or ())], align=True))
        self._states["mover"] = OVER
        self.mover, self.returns, self.truncated = (self._states[name] for name in ("mover", "returns", "truncated"))
        self._observations = np.zeros((size, game.observation_size), np.float32)  # The movers', as are the masks.
        self._masks = np.zeros((size, game.num_actions), bool)
        self._hash_weights = draws(0, np.arange(game.observation_size))

    def reset(self, rows: Ints, seeds: Seeds, keys: Seeds) -> None:
        self._clear(rows, keys)
        self._states[rows] = 0
        self.game.start(self._states, rows, seeds)
        self._follow(rows)

    def step(self, rows: Ints, actions: Ints) -> None:
        actions = np.asarray(actions, np.int64)
        self._check_legal(rows, actions, self._masks[rows])
        self.game.play(self._states, rows, actions)
        self.moves[rows] += 1
        self.traces[rows] = draws(self.traces[rows], actions)
        self._follow(rows)

    def view(self, rows: Ints, seats: Ints | None = None) -> View:
        if seats is None:
            return self._view(rows, self.mover[rows], self._observations[rows], self._masks[rows])
        return self._view(rows, seats, *self._observe(rows, seats))

    def statistics(self, rows: Ints, seats: Ints) -> dict[str, Any]:
        return self.game.statistics(self._states, rows, seats)

    def potential(self, rows: Ints, seats: Ints) -> Floats | Ints:
        return self.game.potential(self._states, rows, seats)

    def _observe(self, rows: Ints, seats: Ints) -> tuple[Floats, Bools]:
        observations = np.zeros((len(rows), self.game.observation_size), np.float32)
        masks = np.zeros((len(rows), self.game.num_actions), bool)
        self.game.observe(self._states, rows, seats, observations, masks)
        return observations, masks

    def _follow(self, rows: Ints) -> None:
        live = rows[self.mover[rows] != OVER]
        self._observations[live], self._masks[live] = observations, masks = self._observe(live, self.mover[live])
        if not masks.any(axis=1).all():
            raise CoevError(f"{self.game.name}: a seat is to move, but its action mask is empty")
        if not (np.isfinite(observations).all() and np.isfinite(self.returns[rows]).all()):
            raise CoevError(f"{self.game.name}: an observation or a reward is not a finite number")
        self.traces[live] += observations.view(np.uint32) @ self._hash_weights
        self._settle(rows)
