"""OpenSpiel's games in their own words: a seat's information state, and the strings of its actions."""

from collections import Counter
from typing import cast

from coev.games.adapters.openspiel import OpenSpielGame
from coev.games.base import View
from coev.games.flat import FlatView
from coev.games.words import Narrator, Scene
from coev.support.errors import CoevError


class SpielNarrator(Narrator):
    def scene(self, view: View, index: int, legal: list[int], canonical: bool = True) -> Scene:
        game, view = cast(OpenSpielGame, view.game), cast(FlatView, view)
        position, words = view.tell(index) if view.tell else _looked_up(game, view, index)
        uses = Counter(words.values())
        moves = {words[one] if uses[words[one]] == 1 else f"{words[one]} ({one})": one for one in legal}
        return Scene({"rules": self.rules(game), "position": position}, moves)

    def rules(self, game: OpenSpielGame) -> str:
        settings = ", ".join(f"{name}={value}" for name, value in game.describe_rules().items())
        return f"The game is {game.rules.get_type().long_name}{f', with {settings}' if settings else ''}."


def _looked_up(game: OpenSpielGame, view: FlatView, index: int) -> tuple[str, dict[int, str]]:
    """A dataset or an outside env gives only the numbers. In a small game they lead back to the words."""
    if game.is_small and (tree := game.tree):
        alike = (tree.features == view.observation()[index]).all(axis=1) & (tree.masks == view.mask()[index]).all(
            axis=1
        )
        nodes = tree.states.nodes
        told = [game.tell(tree.history(node)) for node in nodes[alike[tree.positions[nodes, tree.mover[nodes]]]]]
        if told and all(one == told[0] for one in told):
            return told[0]
    raise CoevError(
        f"the numbers of this position of {game.name} do not say what its words are, so outside coev's own games "
        "a language model needs describe=file.py:function"
    )
