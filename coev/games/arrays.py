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
    seats with the highest return win. In numpy, write to `states["field"][rows]`, since `states[rows]` is a copy.
    """

    state: DTypeLike
    """The fields of one game, as a structured dtype such as `[("stones", np.int64)]`.

    coev adds `mover` (a seat, or `OVER` to end the game), `returns` (one a seat) and `truncated` (set it as well
    if a time limit ends the game).
    """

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


def _record_type(game: ArrayGame) -> np.dtype[Any]:
    added = np.dtype([("mover", np.int64), ("returns", np.float64, (game.num_seats,)), ("truncated", np.bool_)])
    try:
        own: np.dtype[Any] = np.dtype(game.state)
    except (AttributeError, TypeError, ValueError):
        own = np.dtype(None)
    if own.names is None:
        raise CoevError(f'{game.name}: `state` must be a structured dtype, such as [("stones", np.int64)]')
    if taken := sorted(set(own.names) & set(added.names or ())):
        raise CoevError(f'{game.name}: coev adds the field "{taken[0]}" itself, so take it out of `state`')
    return np.dtype([*added.descr, *((name, own[name]) for name in own.names)], align=True)


class _ArrayBatch(FlatBatch):
    game: ArrayGame

    def __init__(self, game: ArrayGame, size: int) -> None:
        super().__init__(game, size)
        self._states = np.zeros(size, _record_type(game))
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
        if len(rows):  # numpy code such as `max` fails on no rows.
            self.game.observe(self._states, rows, seats, observations, masks)
        return observations, masks

    def _follow(self, rows: Ints) -> None:
        movers = self.mover[rows]
        # Compiled code checks no bounds, so such a mover would be paid in another game's memory.
        if (astray := (movers < OVER) | (movers >= self.game.num_seats)).any():
            raise CoevError(f"{self.game.name}: `mover` must be a seat or OVER, not {movers[astray][0]}")
        live = rows[movers != OVER]
        if self.truncated[live].any():
            raise CoevError(f"{self.game.name}: a game is `truncated` and goes on; also set its `mover` to OVER")
        self._observations[live], self._masks[live] = observations, masks = self._observe(live, self.mover[live])
        if not masks.any(axis=1).all():
            raise CoevError(f"{self.game.name}: a seat is to move, but its action mask is empty")
        if not (np.isfinite(observations).all() and np.isfinite(self.returns[rows]).all()):
            raise CoevError(f"{self.game.name}: an observation or a reward is not a finite number")
        self.traces[live] += observations.view(np.uint32) @ self._hash_weights
        self._settle(rows)
