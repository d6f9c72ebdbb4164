"""Whole matches of standard Gin Rummy, as a batch whose every game is one match."""

from typing import Any

import numpy as np

from coev.games.base import DRAW, OVER, Batch
from coev.gin_rummy.engine.batch import GinBatch, OpenView
from coev.gin_rummy.engine.play import deal, shuffle
from coev.gin_rummy.engine.view import GinView
from coev.support.arrays import Floats, Ints, Record, Records, Seeds
from coev.support.compiled import kernel
from coev.support.seeds import draw, draws

MAX_HANDS = 1000  # Two players who never go out would deal for ever. Such a match is drawn.

MATCH = np.dtype(
    [
        ("seed", np.uint64),
        ("hands", np.int64),  # Those that are over.
        ("returns", np.float64, 2),  # Each seat's lead.
        ("outcomes", np.int8, 2),
        ("truncated", np.bool_),
    ],
    align=True,
)


@kernel
def next_dealer(hand: Record) -> int:
    """The deal alternates after a scored hand, and stays after any other."""
    return hand.dealer if hand.outcomes[0] == DRAW else 1 - hand.dealer


@kernel
def begin_match(match: Record, hand: Record, rules: Record, seed: np.uint64) -> None:
    match.seed, match.hands, match.truncated = seed, 0, False
    for seat in range(2):
        match.returns[seat] = match.outcomes[seat] = hand.scores[seat] = 0
    shuffle(hand, draw(seed, 0))
    deal(hand, rules)


@kernel
def score_hand(match: Record, hand: Record, rules: Record) -> None:
    """Add a finished hand to the match, and deal the next unless that ends it."""
    match.hands += 1
    for seat in range(2):
        match.returns[seat] += hand.returns[seat]
        hand.scores[seat] += max(np.int64(hand.returns[seat]), 0)
    if max(hand.scores[0], hand.scores[1]) >= hand.target:
        match.outcomes[0], match.outcomes[1] = hand.outcomes[0], hand.outcomes[1]
    elif match.hands >= MAX_HANDS:
        match.truncated = True
    else:
        dealer = next_dealer(hand)
        shuffle(hand, draw(match.seed, match.hands))
        hand.dealer = dealer
        hand.key = draw(hand.key, -2)  # A new key tells agents with memory that a new hand has begun.
        deal(hand, rules)


class MatchBatch(Batch):
    def __init__(self, table: GinBatch, target: int) -> None:
        size = len(table.hands)
        self.table = table
        table.hands["target"] = target
        self._matches = np.zeros(size, MATCH)
        self._totals: dict[str, Floats] = {}
        self.scores = table.hands["scores"]
        self.mover = table.mover
        self.moves = np.zeros(size, np.int64)
        self.returns = self._matches["returns"]
        self.outcomes = self._matches["outcomes"]
        self.truncated = self._matches["truncated"]
        self.traces = np.zeros(size, np.uint64)

    def reset(self, rows: Ints, seeds: Seeds, keys: Seeds) -> None:
        for counter in (self.moves, self.traces, *self._totals.values()):
            counter[rows] = 0
        self.table.hands["key"][rows] = keys
        _begin_rows(self._matches, self.table.hands, self.table.rules, rows, seeds)

    def step(self, rows: Ints, actions: Ints) -> None:
        self.table.step(rows, actions)
        self.moves[rows] += 1
        if len(ended := rows[self.mover[rows] == OVER]):
            self._tally(ended)
            _score_rows(self._matches, self.table.hands, self.table.rules, ended)

    def view(self, rows: Ints, seats: Ints | None = None) -> GinView:
        return self.table.view(rows, seats)

    def open_view(self, rows: Ints) -> OpenView:
        return self.table.open_view(rows)

    def potential(self, rows: Ints, seats: Ints) -> Ints:
        return self.table.potential(rows, seats)

    def statistics(self, rows: Ints, seats: Ints) -> dict[str, Any]:
        totals = {name: total[rows, seats] for name, total in self._totals.items()}
        return {"hands": self._matches["hands"][rows], **totals}

    def _tally(self, rows: Ints) -> None:
        self.traces[rows] = draws(self.traces[rows] ^ self.table.traces[rows], 0)
        for seat in range(2):
            for name, tally in self.table.statistics(rows, np.full(len(rows), seat)).items():
                if name not in self._totals:
                    self._totals[name] = np.zeros(self.returns.shape)
                self._totals[name][rows, seat] += tally


@kernel
def _begin_rows(matches: Records, hands: Records, rules: Records, rows: Ints, seeds: Seeds) -> None:
    for i, row in enumerate(rows):
        begin_match(matches[row], hands[row], rules[0], seeds[i])


@kernel
def _score_rows(matches: Records, hands: Records, rules: Records, rows: Ints) -> None:
    for row in rows:
        score_hand(matches[row], hands[row], rules[0])
