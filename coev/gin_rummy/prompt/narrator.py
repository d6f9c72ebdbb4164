"""One seat's view of a hand, in words."""

import re
from pathlib import Path
from typing import Any, cast

from coev.games.base import View
from coev.games.words import Narrator, Scene
from coev.gin_rummy.engine.actions import DRAW_STOCK, GIN, TAKE_DISCARD, action_name
from coev.gin_rummy.engine.cards import SUITS, card_ids, card_name
from coev.gin_rummy.engine.showdown import show
from coev.gin_rummy.engine.state import DRAWING, OFFERED, SHEDDING
from coev.gin_rummy.engine.view import GinView
from coev.gin_rummy.game import GinRummy
from coev.gin_rummy.prompt.compact import compact_scene
from coev.gin_rummy.prompt.suits import SYMBOLS, Renaming
from coev.support.templates import Template

_PHASES = {OFFERED: "offer", DRAWING: "draw", SHEDDING: "discard"}
# What the shipped templates leave out comes last, where it cannot split positions that they show alike.
_CARD_SETS = ("hand", "top", "pile", "rival_shown", "can_discard", "can_knock", "rival_thrown", "rival_passed")


class GinNarrator(Narrator):
    def __init__(self) -> None:
        self._rules = Template(Path(__file__).parent / "rules.txt")
        self._position = Template(Path(__file__).parent / "position.txt")

    def scene(self, view: View, index: int, legal: list[int], canonical: bool = True) -> Scene:
        game, sight = cast(GinRummy, view.game), cast(GinView, view).sights[index]
        real = {name: int(sight[name]) for name in _CARD_SETS}
        real["top"] = 1 << real["top"] if real["top"] >= 0 else 0
        suits = Renaming.canonical(list(real.values())) if canonical else Renaming()
        cards = {name: suits.shown(held) for name, held in real.items()}
        hand, phase, top = show(cards["hand"]), _PHASES[int(sight["phase"])], _names(card_ids(cards["top"]))
        facts: dict[str, Any] = game.rules.model_dump() | {
            "standard": game.standard,
            "knock_limit": int(game.compiled_rules["knock_limit"][0]),
            "phase": phase,
            "hand": _names(card_ids(cards["hand"])),
            "melds": [_names(meld) for meld in hand.melds],
            "loose": _names(hand.unmelded),
            "deadwood": hand.deadwood,
            "top": top,
            "pile": _names(card_ids(cards["pile"] & ~cards["top"])),
            "stock": int(sight["stock"]),
            "opponent_holds": _names(card_ids(cards["rival_shown"])),
            "opponent_discarded": _names(card_ids(cards["rival_thrown"])),
            "opponent_passed": _names(card_ids(cards["rival_passed"])),
        }
        plain = {DRAW_STOCK: "pass" if phase == "offer" else "draw from the stock", TAKE_DISCARD: f"take {top}"}
        plain[GIN] = "go gin"
        moves = {plain.get(action) or action_name(suits.shown_action(action)): action for action in legal}
        facts = {"rules": self._rules.text(facts), "position": self._position.text(facts)} | facts
        spellings = {other: words for words in moves for other in _spellings(words) if other != words}
        return Scene(facts, moves, spellings, suits.in_real_suits, {"suits": list(suits.real)})

    def compact(self, view: View, index: int, legal: list[int]) -> Scene:
        knock_limit = int(cast(GinRummy, view.game).compiled_rules["knock_limit"][0])
        return compact_scene(cast(GinView, view).sights[index], legal, knock_limit)


def _spellings(words: str) -> list[str]:
    """A ten may be 10, and a suit its symbol."""
    card = re.search(rf"\b(\w)([{SUITS}])$", words)
    if not card:
        return []
    ranks, suits = (card[1], card[1].replace("T", "10")), (card[2], SYMBOLS[SUITS.index(card[2])])
    return [f"{words[: card.start()]}{rank}{suit}" for rank in ranks for suit in suits]


def _names(cards: list[int]) -> str:
    """In order of rank, which puts the makings of sets side by side."""
    return " ".join(card_name(card) for card in sorted(cards, key=lambda card: (card % 13, card)))
