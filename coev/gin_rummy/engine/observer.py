"""Rebuilds a seat's sight, history included, from the planes and masks shown to it on its own turns."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from coev.games.base import Game, Observer
from coev.gin_rummy.engine.actions import DISCARD, DRAW_STOCK, KNOCK, NUM_ACTIONS, TAKE_DISCARD
from coev.gin_rummy.engine.cards import NO_CARD, Cards
from coev.gin_rummy.engine.play import with_turn
from coev.gin_rummy.engine.rules import MOST_POINTS, USUAL_TARGET
from coev.gin_rummy.engine.state import DRAWING, OFFERED, SHEDDING, SIGHT
from coev.gin_rummy.engine.view import NUM_PLANES, GinView
from coev.support.arrays import Bools, Records, Seeds
from coev.support.errors import CoevError

_NO_HISTORY = {
    **dict.fromkeys(["shown", "thrown", "passed", "turns", "rival_thrown", "rival_passed", "rival_turns", "moves"], 0),
    "rival_last_thrown": NO_CARD,
    "drawn": NO_CARD,
}


class GinObserver(Observer):
    """A position that does not follow from the last one is taken on its own, with no history."""

    def __init__(self, game: Game, rules: Records) -> None:
        self._game = game
        self._rules = rules
        self._last: dict[str, int] | None = None
        self._match: dict[str, int] = {}

    def keep_score(self, own: int, rival: int, target: int | None) -> None:
        if not self._rules["standard"][0]:
            super().keep_score(own, rival, target)
        target = self._game.describe_rules().get("match_to", USUAL_TARGET) if target is None else target
        if not 1 <= target <= MOST_POINTS:
            raise CoevError(f"the target must be from 1 to {MOST_POINTS}, not {target}")
        if not (0 <= own < target and 0 <= rival < target):
            raise CoevError(f"in a match to {target}, scores are from 0 to {target - 1}, not {own} and {rival}")
        self._match = {"score": own, "rival_score": rival, "target": target}

    def view(self, observation: Any, key: Seeds) -> GinView | int:
        planes, mask = _unpack(observation)
        if mask[:DRAW_STOCK].any():
            return int(mask.argmax())
        now = self._position(planes, mask)
        self._last = now | self._history(now)
        sight = np.zeros(1, SIGHT)
        sight["key"] = key
        for name, value in (self._last | self._match).items():
            sight[name] = value
        return GinView(self._game, self._rules, np.zeros(1, np.int64), sight)

    def _position(self, planes: Bools, mask: Bools) -> dict[str, int]:
        hand, top, buried, rival_shown = map(_bits, planes[:NUM_PLANES])
        can_plain = _bits(mask[:DISCARD])
        drawing = bool(mask[DRAW_STOCK : DRAW_STOCK + 3].any())
        if hand.bit_count() != (10 if drawing else 11):
            moment = "before a draw it has 10" if drawing else "before a discard it has 11"
            raise CoevError(f"the observation shows a hand of {hand.bit_count()} cards, but {moment}")
        untouched = self._rules["standard"][0] and not buried and not rival_shown
        return {
            "hand": hand,
            "pile": top | buried,
            "top": _card(top),
            "rival_shown": rival_shown,
            "stock": 52 - 10 - (hand | top | buried).bit_count(),
            "phase": SHEDDING if not drawing else OFFERED if untouched and mask[TAKE_DISCARD] else DRAWING,
            "can_plain": can_plain,
            "can_discard": _bits(mask[DISCARD:KNOCK]),
            "can_knock": _bits(mask[KNOCK:]),
        }

    def _history(self, now: dict[str, int]) -> dict[str, int]:
        last = self._last
        if last is not None:
            past = {name: last[name] for name in _NO_HISTORY}
            if all(last[name] == value for name, value in now.items()):
                return past  # Asked again.
            gained, lost = now["hand"] & ~last["hand"], last["hand"] & ~now["hand"]
            if gained.bit_count() == 1 and not lost and now["pile"] == last["pile"] & ~gained:
                if gained & last["pile"]:
                    past["shown"] |= gained
                elif last["rival_last_thrown"] != NO_CARD:
                    past["passed"] |= 1 << last["top"]
                return past | {"drawn": _card(gained), "moves": last["moves"] + 1}
            discarded = lost.bit_count() == 1 and lost & (now["pile"] | now["rival_shown"])
            if not gained and discarded and not last["pile"] & ~now["pile"]:
                took = last["drawn"] != NO_CARD and last["shown"] >> last["drawn"] & 1 == 1
                past["turns"] = with_turn(last["turns"], _card(lost), took)
                past["thrown"] |= lost
                past["shown"] &= ~lost
                past["rival_passed"] |= lost & now["pile"]
                return _after_rival_discard(past, now, not lost & now["pile"], moves=last["moves"] + 3)
        return self._opening_history(now)

    def _opening_history(self, now: dict[str, int]) -> dict[str, int]:
        """All that the position itself proves: at a draw, the top card is the rival's last discard."""
        if now["phase"] != DRAWING:
            return dict(_NO_HISTORY)
        if now["can_plain"] == 1 << DRAW_STOCK:  # Both passed the first upcard.
            return _NO_HISTORY | {"moves": 2}
        took_upcard = bool(now["rival_shown"]) and now["pile"].bit_count() == 1
        return _after_rival_discard(_NO_HISTORY, now, took_upcard, moves=1)


def _after_rival_discard(past: dict[str, int], now: dict[str, int], took: bool, moves: int) -> dict[str, int]:
    if now["top"] == NO_CARD:
        raise CoevError("the observation shows no top discard, but a draw always follows one")
    return past | {
        "rival_thrown": past["rival_thrown"] | 1 << now["top"],
        "rival_turns": with_turn(past["rival_turns"], now["top"], took),
        "rival_last_thrown": now["top"],
        "drawn": NO_CARD,
        "moves": moves,
    }


def _unpack(observation: Any) -> tuple[Bools, Bools]:
    if not isinstance(observation, Mapping) or not {"observation", "action_mask"} <= observation.keys():
        raise CoevError('a Gin Rummy observation is a dict with the keys "observation" and "action_mask"')
    planes, mask = np.asarray(observation["observation"], bool), np.asarray(observation["action_mask"], bool)
    if planes.shape not in ((4, 52), (5, 52)) or mask.shape != (NUM_ACTIONS,):
        raise CoevError(f"expected planes of shape (4, 52) and a mask of (110,), not {planes.shape} and {mask.shape}")
    if not mask.any():
        raise CoevError("the action mask is empty: this seat is not to move")
    return planes, mask


def _bits(flags: Bools) -> Cards:
    return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")


def _card(cards: Cards) -> int:
    return cards.bit_length() - 1
