"""A policy with one row for each information state of a small OpenSpiel game."""

import numpy as np

from coev.agents.base import Agent, sample_actions
from coev.games.adapters.openspiel import OpenSpielGame
from coev.games.adapters.tree import MOST_NODES, MOST_NUMBERS, GameTree
from coev.games.base import Game, View
from coev.support.arrays import Floats, Ints
from coev.support.errors import CoevError


def listed(game: Game, user: str) -> tuple[OpenSpielGame, GameTree]:
    """`game` and its tree, or an error that says that `user` needs one."""
    if not isinstance(game, OpenSpielGame):
        raise CoevError(f"{user} needs a game's whole tree, and only OpenSpiel's games can be listed")
    if not game.tree:
        limits = f"{MOST_NODES:,} nodes, or {MOST_NUMBERS:,} numbers in its observations"
        raise CoevError(f"{user} needs a game's whole tree, and {game.name} has over {limits}")
    return game, game.tree


class TabularAgent(Agent):
    def __init__(self, name: str, game: Game, table: Floats) -> None:
        """`table` holds probabilities, with a row for each of the tree's information states."""
        self.name = name
        self._game, tree = listed(game, name)
        self._table = table
        self._rows = {key: row for row, key in enumerate(_keys(tree.view(self._game, tree.states.nodes)))}
        if not np.allclose(self.policy(tree.view(self._game, tree.states.nodes)), table):
            raise CoevError(f"{name} needs to tell all information states apart, and {game.name} shows some alike")

    def check(self, game: Game) -> None:
        self._plays_only(self._game, game)

    def act(self, view: View) -> Ints:
        return sample_actions(view, self.policy(view))

    def policy(self, view: View) -> Floats:
        try:
            return self._table[np.array([self._rows[key] for key in _keys(view)], np.int64)]
        except KeyError:
            raise CoevError(f"{self.name} was shown an observation that {self._game.name} cannot reach") from None


def _keys(view: View) -> list[bytes]:
    rows = np.concatenate([view.observation(), view.mask()], axis=1, dtype=np.float32)
    return rows.view(f"V{4 * rows.shape[1]}").ravel().tolist()
