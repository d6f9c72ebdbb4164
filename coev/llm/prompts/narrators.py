"""Views in words. A scene is made from the view alone, so no hidden card can reach a prompt."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, cast

import numpy as np

from coev.games.base import Game, View
from coev.gin_rummy.engine.actions import DRAW_STOCK, GIN, TAKE_DISCARD, action_name
from coev.gin_rummy.engine.cards import card_ids, card_name
from coev.gin_rummy.engine.showdown import show
from coev.gin_rummy.engine.state import DRAWING, OFFERED, SHEDDING
from coev.gin_rummy.engine.view import GinView
from coev.gin_rummy.game import GinRummy
from coev.gin_rummy.prompt.suits import Renaming
from coev.llm.prompts.templating import SHIPPED, Template
from coev.support.errors import CoevError
from coev.support.references import is_reference, resolve

_PHASES = {OFFERED: "offer", DRAWING: "draw", SHEDDING: "discard"}
# What the shipped templates leave out comes last, where it cannot split positions that they show alike.
_CARD_SETS = ("hand", "top", "pile", "rival_shown", "can_discard", "can_knock", "rival_thrown", "rival_passed")


@dataclass(frozen=True)
class Scene:
    facts: dict[str, Any]  # What a template may use. `rules` and `position` are always there.
    moves: dict[str, int]  # The legal actions, by their words.
    suits: Renaming = field(default_factory=Renaming)


class GinNarrator:
    def __init__(self) -> None:
        self._rules = Template(SHIPPED.parents[2] / "gin_rummy/prompt/rules.txt")
        self._position = Template(SHIPPED.parents[2] / "gin_rummy/prompt/position.txt")

    def __call__(self, view: View, index: int, legal: list[int], rename: bool = True) -> Scene:
        game, sight = cast(GinRummy, view.game), cast(GinView, view).sights[index]
        real = {name: int(sight[name]) for name in _CARD_SETS}
        real["top"] = 1 << real["top"] if real["top"] >= 0 else 0
        suits = Renaming.canonical(list(real.values())) if rename else Renaming()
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
        return Scene({"rules": self._rules.text(facts), "position": self._position.text(facts)} | facts, moves, suits)


class FunctionNarrator:
    """A user's function from one observation to its `rules`, `position` and `moves`."""

    def __init__(self, reference: str) -> None:
        if not is_reference(reference):
            raise CoevError(f'llm: describe: expected module:function or file.py:function, not "{reference}"')
        self._name = reference
        self._describe: Callable[[Any], Any] = resolve(reference)

    def __call__(self, view: View, index: int, legal: list[int], rename: bool = True) -> Scene:
        told = self._describe(view.native(index))
        if not isinstance(told, Mapping) or not {"rules", "position"} <= told.keys():
            raise CoevError(f'{self._name} must return a dict with "rules", "position" and, if it likes, "moves"')
        words = told.get("moves")
        try:
            moves = {f"action {action}" if words is None else str(words[action]): action for action in legal}
        except (LookupError, TypeError):
            raise CoevError(f'{self._name}: its "moves" must have words for each legal action: {legal}') from None
        if len(moves) < len(legal):
            raise CoevError(f"{self._name} gave two legal actions the same words")
        return Scene({name: fact for name, fact in told.items() if name != "moves"}, moves)


def narrator_for(game: Game, describe: str | None) -> GinNarrator | FunctionNarrator:
    if describe:
        return FunctionNarrator(describe)
    if not isinstance(game, GinRummy):
        raise CoevError(f"llm has no words for {game.name}; give describe=file.py:function, as docs/llm.md shows")
    return GinNarrator()


def legal_actions(view: View) -> list[list[int]]:
    return [np.flatnonzero(mask).tolist() for mask in view.mask()]


def _names(cards: list[int]) -> str:
    """In order of rank, which puts the makings of sets side by side."""
    return " ".join(card_name(card) for card in sorted(cards, key=lambda card: (card % 13, card)))
