"""`simple`: the baseline player of the 2021 EAAI Gin Rummy challenge."""

import numpy as np

from coev.agents.memory import Memory
from coev.gin_rummy.engine.actions import DECLARE_DEAD, DISCARD, DRAW_STOCK, GIN, KNOCK, TAKE_DISCARD
from coev.gin_rummy.engine.cards import NO_CARD, Cards, count, lowest, only
from coev.gin_rummy.engine.melds import deadwood, meld_makers
from coev.gin_rummy.engine.play import is_legal
from coev.gin_rummy.engine.state import SHEDDING
from coev.gin_rummy.engine.view import GinView
from coev.gin_rummy.experts.base import GinAgent
from coev.support.arrays import Ints, Record, Records, Seeds
from coev.support.compiled import kernel
from coev.support.seeds import below


class SimpleAgent(GinAgent):
    name = "simple"

    def __init__(self) -> None:
        self._thrown_after = Memory(52, np.int64)  # For each card drawn, the cards then discarded.

    def fork(self) -> "SimpleAgent":
        return SimpleAgent()

    def decide(self, view: GinView) -> Ints:
        slots = self._thrown_after.slots(view)
        return _simple_moves(view.sights, view.random_bits(), self._thrown_after.cells, slots)


@kernel
def _simple_moves(sights: Records, bits: Seeds, thrown_after: Ints, slots: Ints) -> Ints:
    actions = np.empty(len(sights), np.int64)
    for i, sight in enumerate(sights):
        actions[i] = _shed(sight, bits[i], thrown_after[slots[i]]) if sight.phase == SHEDDING else _draw(sight)
    return actions


@kernel
def _draw(sight: Record) -> int:
    if is_legal(sight, TAKE_DISCARD) and meld_makers(sight.hand) & only(sight.top):
        return TAKE_DISCARD
    return DRAW_STOCK if is_legal(sight, DRAW_STOCK) else DECLARE_DEAD


@kernel
def _shed(sight: Record, bits: np.uint64, thrown_after: Ints) -> int:
    if is_legal(sight, GIN):
        return GIN
    new_pairs = sight.can_discard & ~(0 if sight.drawn == NO_CARD else thrown_after[sight.drawn])
    best = _least_deadwood_discards(sight.hand, new_pairs if new_pairs else sight.can_discard)
    for _ in range(below(bits, count(best))):
        best &= best - 1
    card = lowest(best)
    if sight.drawn != NO_CARD:
        thrown_after[sight.drawn] |= only(card)
    return KNOCK + card if is_legal(sight, KNOCK + card) else DISCARD + card


@kernel
def _least_deadwood_discards(hand: Cards, candidates: Cards) -> Cards:
    best, least = 0, 1000
    while candidates:
        card = candidates & -candidates
        candidates ^= card
        left = deadwood(hand ^ card)
        if left < least:
            best, least = 0, left
        if left == least:
            best |= card
    return best
