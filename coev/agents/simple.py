"""`simple`: the baseline player of the 2021 EAAI Gin Rummy challenge."""

import numpy as np

from coev.agents.gin_agent import GinAgent
from coev.agents.memory import Memory
from coev.envs.gin_rummy.actions import DECLARE_DEAD, DISCARD, DRAW_STOCK, GIN, KNOCK, TAKE_DISCARD
from coev.envs.gin_rummy.cards import NO_CARD, Cards, count, lowest, only
from coev.envs.gin_rummy.engine import is_legal
from coev.envs.gin_rummy.melds import deadwood, meld_makers
from coev.envs.gin_rummy.state import SHEDDING
from coev.envs.gin_rummy.view import GinView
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
        return _simple_moves(view.sights, view.dice(), self._thrown_after.cells, slots)


@kernel
def _simple_moves(sights: Records, dice: Seeds, thrown_after: Ints, slots: Ints) -> Ints:
    actions = np.empty(len(sights), np.int64)
    for i, sight in enumerate(sights):
        actions[i] = _shed(sight, dice[i], thrown_after[slots[i]]) if sight.phase == SHEDDING else _draw(sight)
    return actions


@kernel
def _draw(sight: Record) -> int:
    if is_legal(sight, TAKE_DISCARD) and meld_makers(sight.hand) & only(sight.top):
        return TAKE_DISCARD
    return DRAW_STOCK if is_legal(sight, DRAW_STOCK) else DECLARE_DEAD


@kernel
def _shed(sight: Record, dice: np.uint64, thrown_after: Ints) -> int:
    if is_legal(sight, GIN):
        return GIN
    new_pairs = sight.can_discard & ~(0 if sight.drawn == NO_CARD else thrown_after[sight.drawn])
    best = _least_deadwood_discards(sight.hand, new_pairs if new_pairs else sight.can_discard)
    for _ in range(below(dice, count(best))):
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
