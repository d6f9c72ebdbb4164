"""A policy with one row for each information state of a small OpenSpiel game."""

import numpy as np

from coev.agents.base import Agent, sample_actions
from coev.games.adapters.openspiel import OpenSpielGame
from coev.games.adapters.tree import GameTree
from coev.games.base import Game, View
from coev.support.arrays import Floats, Ints
from coev.support.errors import CoevError


def small_game(game: Game, user: str) -> tuple[OpenSpielGame, GameTree]:
    """`game` and its tree, or an error that says that `user` needs one."""
    if not (isinstance(game, OpenSpielGame) and game.tree):
        raise CoevError(f"{user} needs a game's whole tree, so it takes only leduc and openspiel:kuhn_poker, unaltered")
    return game, game.tree


class TabularAgent(Agent):
    def __init__(self, name: str, game: Game, table: Floats) -> None:
        """`table` holds probabilities, in the order of the tree's `decisions`."""
        self.name = name
        self._game, tree = small_game(game, name)
        self._table = table
        self._rows = {features.tobytes(): row for row, features in enumerate(tree.positions()[0])}

    def check(self, game: Game) -> None:
        self._plays_only(self._game, game)

    def act(self, view: View) -> Ints:
        return sample_actions(view, self.policy(view))

    def policy(self, view: View) -> Floats:
        try:
            return self._table[np.array([self._rows[features.tobytes()] for features in view.observation()], np.int64)]
        except KeyError:
            raise CoevError(f"{self.name} was shown an observation that {self._game.name} cannot reach") from None
