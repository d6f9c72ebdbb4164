"""What seats know of their hands, and the published 4 x 52 planes and action mask drawn from it."""

from typing import Any

import numpy as np

from coev.games.base import Columns, Game, View
from coev.gin_rummy.engine.actions import DISCARD, KNOCK, NUM_ACTIONS
from coev.gin_rummy.engine.cards import DECK, Cards, lowest, only
from coev.support.arrays import Bools, Floats, Ints, Record, Records
from coev.support.compiled import kernel

NUM_PLANES = 4


class GinView(View):
    def __init__(self, game: Game, rules: Records, rows: Ints, sights: Records) -> None:
        super().__init__(game, rows, sights["seat"], sights["key"], sights["moves"])
        self.rules = rules
        self.sights = sights

    @property
    def scores(self) -> Ints | None:
        scores = np.stack([self.sights[name] for name in ("score", "rival_score", "target")], axis=1)
        return scores if scores[:, 2].any() else None

    def mask(self) -> Bools:
        return _masks(self.sights)

    def observation(self) -> Floats:
        return _planes(self.sights)

    def native(self, index: int) -> dict[str, Any]:
        sight = self.sights[index : index + 1]
        return {
            "observation": _planes(sight).reshape(NUM_PLANES, 52).astype(np.int8),
            "action_mask": _masks(sight)[0].astype(np.int8),
        }

    def columns(self) -> Columns:
        return {name: self.sights[name].copy() for name in self.sights.dtype.names or () if name != "key"}


@kernel
def unseen(sight: Record) -> Cards:
    """The cards that may be in the stock or in the rival's hand."""
    return DECK & ~(sight.hand | sight.pile | sight.rival_shown)


@kernel
def _mark(row: Floats | Bools, start: int, bits: int) -> None:
    while bits:
        row[start + lowest(bits)] = 1
        bits &= bits - 1


@kernel
def mark_legal(row: Floats | Bools, sight: Record) -> None:
    _mark(row, 0, sight.can_plain)
    _mark(row, DISCARD, sight.can_discard)
    _mark(row, KNOCK, sight.can_knock)


@kernel
def mark_planes(row: Floats, sight: Record) -> None:
    top = only(sight.top)
    for plane, cards in enumerate((sight.hand, top, sight.pile & ~top, sight.rival_shown)):
        _mark(row, 52 * plane, cards)


@kernel
def _masks(sights: Records) -> Bools:
    masks = np.zeros((len(sights), NUM_ACTIONS), np.bool_)
    for i, sight in enumerate(sights):
        mark_legal(masks[i], sight)
    return masks


@kernel
def _planes(sights: Records) -> Floats:
    planes = np.zeros((len(sights), NUM_PLANES * 52), np.float32)
    for i, sight in enumerate(sights):
        mark_planes(planes[i], sight)
    return planes
