"""`simple`: the baseline player of the 2021 EAAI Gin Rummy challenge."""

from typing import cast

import numpy as np

from coev.agents.memory import Memory
from coev.games.base import View
from coev.gin_rummy.engine.actions import DECLARE_DEAD, DISCARD, DRAW_STOCK, GIN, KNOCK, TAKE_DISCARD
from coev.gin_rummy.engine.cards import NO_CARD, Cards, count, lowest, only
from coev.gin_rummy.engine.melds import deadwood, meld_makers
from coev.gin_rummy.engine.play import is_legal
from coev.gin_rummy.engine.state import SHEDDING
from coev.gin_rummy.engine.view import GinView
from coev.gin_rummy.experts.base import GinAgent
from coev.support.arrays import Floats, Ints, Record, Records, Seeds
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

    def policy(self, view: View) -> Floats:
        slots = self._thrown_after.slots(view)
        policy = np.zeros((len(view), view.game.num_actions))
        _fill_policy(cast(GinView, view).sights, self._thrown_after.cells, slots, policy)
        return policy


@kernel
def _simple_moves(sights: Records, bits: Seeds, thrown_after: Ints, slots: Ints) -> Ints:
    actions = np.empty(len(sights), np.int64)
    for i, sight in enumerate(sights):
        if sight.phase != SHEDDING or is_legal(sight, GIN):
            actions[i] = _plain_move(sight)
            continue
        best = _best_discards(sight, thrown_after[slots[i]])
        for _ in range(below(bits[i], count(best))):
            best &= best - 1
        if sight.drawn != NO_CARD:
            thrown_after[slots[i], sight.drawn] |= only(lowest(best))
        actions[i] = _shed(sight, lowest(best))
    return actions


@kernel
def _fill_policy(sights: Records, thrown_after: Ints, slots: Ints, policy: Floats) -> None:
    for i, sight in enumerate(sights):
        if sight.phase != SHEDDING or is_legal(sight, GIN):
            policy[i, _plain_move(sight)] = 1
            continue
        best = _best_discards(sight, thrown_after[slots[i]])
        for card in range(52):
            policy[i, _shed(sight, card)] = (best >> card & 1) / count(best)


@kernel
def _plain_move(sight: Record) -> int:
    if is_legal(sight, GIN):
        return GIN
    if is_legal(sight, TAKE_DISCARD) and meld_makers(sight.hand) & only(sight.top):
        return TAKE_DISCARD
    return DRAW_STOCK if is_legal(sight, DRAW_STOCK) else DECLARE_DEAD


@kernel
def _shed(sight: Record, card: int) -> int:
    return KNOCK + card if is_legal(sight, KNOCK + card) else DISCARD + card


@kernel
def _best_discards(sight: Record, thrown_after: Ints) -> Cards:
    """Those that leave least deadwood, among the ones that have not followed this draw before, if there are any."""
    new_pairs = sight.can_discard & ~(0 if sight.drawn == NO_CARD else thrown_after[sight.drawn])
    hand, candidates = sight.hand, new_pairs if new_pairs else sight.can_discard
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
