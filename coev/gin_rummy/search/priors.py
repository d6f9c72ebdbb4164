"""Which moves are worth trying, and which look best before any search."""

import numpy as np

from coev.gin_rummy.engine.actions import DECLARE_DEAD, DISCARD, DRAW_STOCK, GIN, NUM_ACTIONS, TAKE_DISCARD
from coev.gin_rummy.engine.cards import Cards, count, lowest, only
from coev.gin_rummy.engine.melds import deadwood, deadwood_after_discard
from coev.gin_rummy.engine.play import is_legal
from coev.gin_rummy.engine.state import OFFERED
from coev.gin_rummy.engine.view import GinView, unseen
from coev.gin_rummy.experts.gold import gold_move
from coev.support.arrays import Floats, Record, Records
from coev.support.compiled import kernel

_MARGIN = 7.0  # A move that expects this much more deadwood than the best is not tried.
_TEMPERATURE = 2.0  # Points of deadwood that make a move e times less likely.


def deadwood_prior(view: GinView, for_wins: bool) -> Floats:
    """Weights of (rows, actions), higher for a move that leaves less deadwood now and after one more draw."""
    weights = np.zeros((len(view), NUM_ACTIONS))
    _weigh_moves(view.sights, view.rules, for_wins, np.empty(NUM_ACTIONS), weights)
    return weights


@kernel
def _weigh_moves(sights: Records, rules: Records, for_wins: bool, costs: Floats, weights: Floats) -> None:
    for row, sight in enumerate(sights):
        if sight.can_knock or is_legal(sight, GIN):
            way_out = gold_move(sight, rules[0].knock_limit)
            weights[row, way_out] = 1
            if way_out == GIN or (for_wins and not rules[0].standard):  # Nothing does better.
                continue
        least = _cost_moves(sight, costs)
        for action in range(NUM_ACTIONS):
            if costs[action] <= least + _MARGIN and costs[action] < np.inf:
                weights[row, action] = np.exp((least - costs[action]) / _TEMPERATURE)


@kernel
def _cost_moves(sight: Record, costs: Floats) -> float:
    """Fill `costs` for the moves that do not go out, and return the least."""
    for action in range(NUM_ACTIONS):
        costs[action] = np.inf
    hand, live, cards = sight.hand, unseen(sight), sight.can_discard
    if is_legal(sight, DRAW_STOCK):
        costs[DRAW_STOCK] = deadwood(hand) - 1 if sight.phase == OFFERED else _after_a_draw(hand, live)
    if is_legal(sight, TAKE_DISCARD):
        costs[TAKE_DISCARD] = deadwood_after_discard(hand | only(sight.top))
    if is_legal(sight, DECLARE_DEAD):
        costs[DECLARE_DEAD] = deadwood(hand)
    while cards:
        kept = hand ^ only(lowest(cards))
        costs[DISCARD + lowest(cards)] = (deadwood(kept) + _after_a_draw(kept, live)) / 2
        cards &= cards - 1
    least = np.inf
    for cost in costs:
        least = min(least, cost)
    return least


@kernel
def _after_a_draw(kept: Cards, live: Cards) -> float:
    total, cards = 0, live
    while cards:
        total += deadwood_after_discard(kept | cards & -cards)
        cards &= cards - 1
    return total / count(live)
