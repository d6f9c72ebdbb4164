"""Who puts a position into words for a language model: the user's function, or else the game."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from coev.games.base import Game, View
from coev.games.words import Narrator, Scene, own_narrator
from coev.support.errors import CoevError
from coev.support.references import is_reference, resolve

TEMPLATES = Path(__file__).parent / "templates"


class FunctionNarrator(Narrator):
    """A user's function from one observation to its `rules`, `position` and `moves`."""

    def __init__(self, reference: str) -> None:
        if not is_reference(reference):
            raise CoevError(f'llm: describe: expected module:function or file.py:function, not "{reference}"')
        self._name = reference
        self.describe: Callable[[Any], Any] = resolve(reference)

    def scene(self, view: View, index: int, legal: list[int], canonical: bool = True) -> Scene:
        told = self.describe(view.native(index))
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


def narrator_for(game: Game, describe: str | None) -> Narrator:
    narrator = FunctionNarrator(describe) if describe else own_narrator(game)
    if narrator is None:
        raise CoevError(f"llm has no words for {game.name}; give describe=file.py:function")
    return narrator
