"""`gold`: the expert of Kelidari, Haghi and Salmani (2026). Deterministic, and greedy by one step."""

from collections.abc import Mapping
from typing import Annotated, Self

import numpy as np
from pydantic import Field

from coev.games.base import Game, View
from coev.gin_rummy.engine.actions import DECLARE_DEAD, DISCARD, DRAW_STOCK, GIN, KNOCK, TAKE_DISCARD
from coev.gin_rummy.engine.cards import VALUES, Cards, lowest, only
from coev.gin_rummy.engine.melds import deadwood, deadwood_after_discard
from coev.gin_rummy.engine.play import is_legal
from coev.gin_rummy.engine.state import SHEDDING
from coev.gin_rummy.engine.view import GinView
from coev.gin_rummy.experts.base import GinAgent
from coev.support.arrays import Floats, Ints, Record, Records
from coev.support.compiled import kernel
from coev.support.settings import Settings, Whole


class GoldOptions(Settings):
    knock_threshold: Annotated[Whole, Field(le=10)] = 10
    hold_for_gin: bool = False


class GoldAgent(GinAgent):
    name = "gold"

    def __init__(self, options: GoldOptions) -> None:
        self._threshold = -1 if options.hold_for_gin else options.knock_threshold

    @classmethod
    def from_options(cls, game: Game, options: Mapping[str, str]) -> Self:
        return cls(GoldOptions.parse(options, "gold"))

    def policy(self, view: View) -> Floats:
        return np.eye(view.game.num_actions)[self.act(view)]

    def decide(self, view: GinView) -> Ints:
        return _gold_moves(view.sights, self._threshold)


@kernel
def _gold_moves(sights: Records, threshold: int) -> Ints:
    actions = np.empty(len(sights), np.int64)
    for i, sight in enumerate(sights):
        actions[i] = gold_move(sight, threshold)
    return actions


@kernel
def gold_move(sight: Record, threshold: int) -> int:
    return _shed(sight, threshold) if sight.phase == SHEDDING else _draw(sight)


@kernel
def _draw(sight: Record) -> int:
    can_draw = is_legal(sight, DRAW_STOCK)
    if not is_legal(sight, TAKE_DISCARD):
        return DRAW_STOCK if can_draw else DECLARE_DEAD
    if not can_draw or deadwood_after_discard(sight.hand | only(sight.top)) < deadwood(sight.hand):
        return TAKE_DISCARD
    return DRAW_STOCK


@kernel
def _shed(sight: Record, threshold: int) -> int:
    if is_legal(sight, GIN):
        return GIN
    card, left = _best_to_shed(sight.hand, sight.can_discard, True)
    if left <= threshold and sight.can_knock:
        return KNOCK + _best_to_shed(sight.hand, sight.can_knock, False)[0]
    return DISCARD + card


@kernel
def _best_to_shed(hand: Cards, candidates: Cards, prefer_high: bool) -> tuple[int, int]:
    """The card that leaves least deadwood, and that deadwood. Last ties go to the lower id."""
    best, least_cost = 0, 1 << 20
    while candidates:
        card = lowest(candidates)
        candidates &= candidates - 1
        cost = 16 * deadwood(hand ^ 1 << card) + (10 - VALUES[card]) * prefer_high
        if cost < least_cost:
            best, least_cost = card, cost
    return best, least_cost // 16
