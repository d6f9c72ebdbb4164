"""Whole matches of standard Gin Rummy, as a batch whose every game is one match."""

from typing import Any

import numpy as np

from coev.games.base import DRAW, LOSS, OVER, WIN, Batch
from coev.gin_rummy.engine.batch import GinBatch, OpenView
from coev.gin_rummy.engine.view import GinView
from coev.support.arrays import Floats, Ints, Seeds
from coev.support.seeds import draws

MAX_HANDS = 1000  # Two players who never go out would deal for ever. Such a match is drawn.


def next_dealers(table: GinBatch, rows: Ints) -> Ints:
    """For finished hands: the deal alternates after a scored one, and stays after any other."""
    return table.hands["dealer"][rows] ^ (table.outcomes[rows, 0] != DRAW)


class MatchBatch(Batch):
    def __init__(self, table: GinBatch, target: int) -> None:
        size = len(table.hands)
        self._table = table
        self._target = target
        self._seeds = np.zeros(size, np.uint64)
        self._hands_played = np.zeros(size, np.int64)
        self._totals: dict[str, Floats] = {}
        self.scores = np.zeros((size, 2))
        self.mover = table.mover
        self.moves = np.zeros(size, np.int64)
        self.returns = np.zeros((size, 2))
        self.outcomes = np.zeros((size, 2), np.int8)
        self.truncated = np.zeros(size, bool)
        self.traces = np.zeros(size, np.uint64)

    def reset(self, rows: Ints, seeds: Seeds, keys: Seeds) -> None:
        self._seeds[rows] = seeds
        counters = (self._hands_played, self.scores, self.moves, self.returns, self.outcomes, self.traces)
        for counter in (*counters, self.truncated, *self._totals.values()):
            counter[rows] = 0
        self._table.reset(rows, draws(seeds, 0), keys)

    def step(self, rows: Ints, actions: Ints) -> None:
        self._table.step(rows, actions)
        self.moves[rows] += 1
        ended = rows[self.mover[rows] == OVER]
        if len(ended):
            self._score(ended)
            won = self.scores[ended] >= self._target
            decided = won.any(axis=1)
            self.outcomes[ended[decided]] = np.where(won[decided], WIN, LOSS)
            self.truncated[ended] = ~decided & (self._hands_played[ended] >= MAX_HANDS)
            self._deal_next(ended[~decided & ~self.truncated[ended]])

    def view(self, rows: Ints, seats: Ints | None = None) -> GinView:
        return self._table.view(rows, seats)

    def open_view(self, rows: Ints) -> OpenView:
        return self._table.open_view(rows)

    def statistics(self, rows: Ints, seats: Ints) -> dict[str, Any]:
        totals = {name: total[rows, seats] for name, total in self._totals.items()}
        return {"hands": self._hands_played[rows], **totals}

    def _score(self, rows: Ints) -> None:
        points = self._table.returns[rows]
        self.returns[rows] += points
        self.scores[rows] += np.maximum(points, 0)
        self.traces[rows] = draws(self.traces[rows] ^ self._table.traces[rows], 0)
        self._hands_played[rows] += 1
        for seat in range(2):
            for name, tally in self._table.statistics(rows, np.full(len(rows), seat)).items():
                if name not in self._totals:
                    self._totals[name] = np.zeros_like(self.scores)
                self._totals[name][rows, seat] += tally

    def _deal_next(self, rows: Ints) -> None:
        hands = self._table.hands
        dealers = next_dealers(self._table, rows)
        # A new key tells agents with memory that a new hand has begun.
        self._table.reset(rows, draws(self._seeds[rows], self._hands_played[rows]), draws(hands["key"][rows], -2))
        self._table.redeal(rows, dealers)
