"""Views in words. A scene is made from the view alone, so no hidden card can reach a prompt."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from coev.games.base import Game, View
from coev.support.references import resolved


@dataclass(frozen=True)
class Scene:
    """One position in words."""

    facts: dict[str, Any]
    """What a prompt's template may use. It must have `rules` and `position`."""
    moves: dict[str, int]
    """The legal actions, by their words."""
    spellings: dict[str, str] = field(default_factory=dict)
    """Other words in which a model may name a move, each with the words under which it is listed."""
    restore: Callable[[str], str] = str
    """Turns text about a scene in canonical form into text about the real position."""
    logged: dict[str, Any] = field(default_factory=dict)
    """Further fields for the transcript of a language model's moves."""


class Narrator(ABC):
    """Puts a game's positions into words. A game names its own in `Game.narrator`."""

    version: int | str = 1
    """A trained language model records it, and loads only for the same. Raise it when the words change."""

    @abstractmethod
    def scene(self, view: View, index: int, legal: list[int], canonical: bool = True) -> Scene:
        """Row `index` of `view`, whose legal actions are `legal`.

        With `canonical`, positions that are alike by symmetry may get the same words, and so share a cached reply.
        """

    def compact(self, view: View, index: int, legal: list[int]) -> Scene:
        """The same in as few words as a small model can learn from. By default it is `scene`."""
        return self.scene(view, index, legal)


def own_narrator(game: Game) -> Narrator | None:
    return resolved(type(game).narrator)() if game.narrator else None


def legal_actions(view: View) -> list[list[int]]:
    return [np.flatnonzero(mask).tolist() for mask in view.mask()]
