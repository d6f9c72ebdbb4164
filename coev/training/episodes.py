"""A batch of games from one side, in which the opponents are part of the environment."""

from collections.abc import Iterator
from itertools import compress
from typing import Protocol

import numpy as np

from coev.agents.base import Agent, take_turn
from coev.curriculum.pool import Opponent
from coev.games.base import OVER, Batch
from coev.games.encoders import Encoded, Encoder
from coev.games.teams import batch_of_seats
from coev.networks.base import Shape
from coev.support.arrays import Bools, Floats, Ints
from coev.support.errors import CoevError
from coev.support.processes import ALONE, Processes
from coev.support.references import refusing_exit
from coev.support.seeds import Stream, choice_keys, deal_seeds
from coev.training.rewards import RewardFunction

_MAX_REDEALS = 1000


class Opponents(Protocol):
    def pick(self, games: int) -> tuple[list[Opponent], Ints]: ...

    def hear(self, opponent: Opponent, outcomes: Ints) -> None: ...


class OneOpponent:
    def __init__(self, agent: Agent) -> None:
        self._opponent = Opponent(agent.fork(), agent.name)

    def pick(self, games: int) -> tuple[list[Opponent], Ints]:
        return [self._opponent], np.zeros(games, np.int64)

    def hear(self, opponent: Opponent, outcomes: Ints) -> None:
        """The caller keeps its own score."""


class Episodes:
    """A step is one decision by the learner, and then all moves up to its next one. It takes each seat in turn.

    Against `itself`, if that is given, the learner makes the decisions of every seat.
    """

    def __init__(
        self,
        batch: Batch,
        opponents: Opponents,
        pay: RewardFunction,
        seed: int,
        itself: Opponent | None = None,
        processes: Processes = ALONE,
    ) -> None:
        self.batch = batch
        self.pay = pay
        self.rows = np.arange(len(batch.mover))
        self.seats = np.zeros(len(self.rows), np.int64)  # The learner's.
        self.seed = seed
        self.deals = 0  # The place in the training stream, whose deals the processes take in turn.
        self.games_without_a_move = 0  # Over before the learner's first turn, so they taught it nothing.
        self._source = opponents
        self._itself = itself
        self._processes = processes
        self._opponents: list[Opponent] = []
        self._opponent_of = np.zeros(len(self.rows), np.int64)

    @refusing_exit()
    def step(self, actions: Ints) -> tuple[Floats, Bools]:
        """`play`, with the rewards of `seats` first."""
        over = self.play(actions)
        return self.pay(self.rows, self.seats), over

    @refusing_exit()
    def play(self, actions: Ints) -> Bools:
        """Gives which games are over. Those stay as they ended until `start` is called on them."""
        self.batch.step(self.rows, actions)
        self._let_opponents_move(self.rows)
        over = self.batch.mover == OVER
        self._report(np.flatnonzero(over))
        return over

    @refusing_exit()
    def start(self, rows: Ints) -> None:
        """Deal new games, and play them up to the learner's first turn."""
        waiting = rows
        for _ in range(_MAX_REDEALS):
            if not len(waiting):
                self.pay.reset(rows, self.batch.mover[rows])
                return
            stride = self._processes.count
            deals = self.deals + self._processes.rank + stride * np.arange(len(waiting))
            self.deals += stride * len(waiting)
            self.seats[waiting] = deals // stride % self.batch.returns.shape[1]
            self._seat_opponents(waiting)
            seeds, keys = (make(Stream.TRAINING, self.seed, deals) for make in (deal_seeds, choice_keys))
            self.batch.reset(waiting, seeds, keys)
            self._let_opponents_move(waiting)
            waiting = waiting[self.batch.mover[waiting] == OVER]
            self.games_without_a_move += len(waiting)
            self._report(waiting)
        raise CoevError(f"{_MAX_REDEALS} games in a row ended before the learner could move")

    def encode(self, encoder: Encoder, shape: Shape, rows: Ints, seats: Ints | None = None) -> Encoded:
        """A network's whole input, with what its critic alone may see."""
        encoded = encoder.encode(view := self.batch.view(rows, seats))
        if not shape.privileged:
            return encoded
        hidden = encoder.privileged(batch_of_seats(self.batch), rows, view.seats.astype(np.int64))
        return encoded._replace(inputs=np.concatenate([encoded.inputs, hidden], axis=1))

    def _seat_opponents(self, rows: Ints) -> None:
        if self._opponents and not (in_use := np.bincount(self._opponent_of, minlength=len(self._opponents)) > 0).all():
            self._opponents = list(compress(self._opponents, in_use))  # Let go of snapshots that no game still uses.
            self._opponent_of = (in_use.cumsum() - 1)[self._opponent_of]
        numbers = {opponent: number for number, opponent in enumerate(self._opponents)}
        choices, picks = self._source.pick(len(rows))
        number_of = np.zeros(len(choices), np.int64)
        for pick in dict.fromkeys(picks.tolist()):
            number_of[pick] = numbers.setdefault(choices[pick], len(numbers))
        self._opponent_of[rows], self._opponents = number_of[picks], list(numbers)

    def _by_opponent(self, rows: Ints) -> Iterator[tuple[Opponent, Ints]]:
        numbers = self._opponent_of[rows]
        for number in np.flatnonzero(np.bincount(numbers)):
            yield self._opponents[number], rows[numbers == number]

    def _let_opponents_move(self, rows: Ints) -> None:
        if self._itself in self._opponents:
            rows = rows[self._opponent_of[rows] != self._opponents.index(self._itself)]
        while True:
            movers = self.batch.mover[rows]
            rows = rows[(movers != OVER) & (movers != self.seats[rows])]
            if not len(rows):
                return
            for opponent, its_rows in self._by_opponent(rows):
                take_turn(opponent.agent, self.batch, its_rows)

    def _report(self, finished: Ints) -> None:
        for opponent, rows in self._by_opponent(finished):
            self._source.hear(opponent, self.batch.outcomes[rows, self.seats[rows]])
