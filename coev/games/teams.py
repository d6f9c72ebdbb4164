"""Seats as partners. To the arena and the learner a team is one side, with one return and one outcome."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse.csgraph import connected_components

from coev.games.base import OVER, Batch, Game, View
from coev.games.flat import outcomes_of
from coev.support.arrays import Bools, Floats, Ints, Seeds
from coev.support.errors import CoevError

Teams = Sequence[Sequence[int]]


def with_teams(game: Game, teams: Teams | None) -> Game:
    """`game`, with `teams` in place of any that it declares."""
    if teams is not None:
        game = copy.copy(game)
        game.teams = teams
    if game.teams is not None:
        try:
            seats = sorted(seat for team in game.teams for seat in team) if all(game.teams) else None
        except TypeError:
            seats = None
        if seats != list(range(game.num_seats)):
            raise CoevError(
                f"teams must be lists that hold each seat of {game.name}, 0 to {game.num_seats - 1}, once; "
                f"found {game.teams}"
            )
    return game


def num_sides(game: Game) -> int:
    return len(game.teams) if game.teams else game.num_seats


def batch_of_sides(game: Game, size: int, workers: int = 0) -> Batch:
    """A batch in which the movers and the columns are the game's teams, or its seats if it has none."""
    batch = game.batch(size, workers)
    return _TeamBatch(batch, game.teams) if game.teams else batch


def batch_of_seats(batch: Batch) -> Batch:
    """The one that `batch_of_sides` made `batch` from."""
    return batch.of_seats if isinstance(batch, _TeamBatch) else batch


def apparent_teams(returns: Floats) -> list[list[int]] | None:
    """The seats whose returns, (games, seats), rise and fall together, if there are any."""
    games, seats = returns.shape
    together = (returns[:, :, None] == returns[:, None, :]).all(axis=0) & returns.any(axis=0)
    if seats > 2 and games >= 20:
        with np.errstate(invalid="ignore", divide="ignore"):
            together |= np.corrcoef(returns.T) > max(0.5, 4 / games**0.5)  # Well clear of chance.
    count, team_of = connected_components(together)
    if count == seats or (games < 20 and count > 1):
        return None
    return [np.flatnonzero(team_of == team).tolist() for team in range(count)]


class _TeamBatch(Batch):
    """A team's return is the mean of its seats'. Each seat is still shown only its own view."""

    def __init__(self, batch: Batch, teams: Teams) -> None:
        self.of_seats = batch
        self._teams = [list(team) for team in teams]
        self._first_seats = np.array([team[0] for team in teams])
        self._team_of = np.full(batch.returns.shape[1] + 1, OVER)  # Its last entry is that of the mover OVER.
        for number, team in enumerate(self._teams):
            self._team_of[team] = number
        size = len(batch.mover)
        self.mover = np.full(size, OVER)
        self.returns = np.zeros((size, len(teams)))
        self.outcomes = np.zeros((size, len(teams)), np.int64)
        self.moves, self.truncated, self.traces = batch.moves, batch.truncated, batch.traces

    def reset(self, rows: Ints, seeds: Seeds, keys: Seeds) -> None:
        self.of_seats.reset(rows, seeds, keys)
        self._follow(rows)

    def step(self, rows: Ints, actions: Ints) -> None:
        self.of_seats.step(rows, actions)
        self._follow(rows)

    def view(self, rows: Ints, seats: Ints | None = None) -> View:
        return self.of_seats.view(rows, None if seats is None else self._seats(rows, seats))

    def open_view(self, rows: Ints) -> View:
        return self.of_seats.open_view(rows)

    def cut_short(self, rows: Ints, seats: Ints) -> Bools:
        return self.of_seats.cut_short(rows, self._seats(rows, seats))

    def statistics(self, rows: Ints, seats: Ints) -> dict[str, Any]:
        return self.of_seats.statistics(rows, self._seats(rows, seats))

    def potential(self, rows: Ints, seats: Ints) -> Floats | Ints:
        return self.of_seats.potential(rows, self._first_seats[seats])

    def close(self) -> None:
        self.of_seats.close()

    def _seats(self, rows: Ints, teams: Ints) -> Ints:
        """Who stands for each team: its mover, or else its first seat."""
        return np.where(self.mover[rows] == teams, self.of_seats.mover[rows], self._first_seats[teams])

    def _follow(self, rows: Ints) -> None:
        self.mover[rows] = self._team_of[self.of_seats.mover[rows]]
        self.returns[rows] = np.stack(
            [self.of_seats.returns[rows][:, team].mean(axis=1) for team in self._teams], axis=1
        )
        self.outcomes[rows] = outcomes_of(self.returns[rows]) * (self.mover[rows] == OVER)[:, None]
