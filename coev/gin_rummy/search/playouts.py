"""Plays imagined hands on with a network in both seats, each from its own view. It stands in for the tree."""

import numpy as np

from coev.agents.base import Agent
from coev.games.base import OVER, Game
from coev.gin_rummy.engine.batch import GinBatch
from coev.gin_rummy.engine.state import SHEDDING
from coev.gin_rummy.search.rollouts import advance
from coev.support.arrays import Floats, Ints, Records
from coev.support.compiled import kernel


class Playouts:
    """A leaf is a finished hand, or one in which the searching seat is about to draw for the `turns`th time."""

    def __init__(self, player: Agent, game: Game, rules: Records, plan: Records, turns: int) -> None:
        self._player = player
        self._game = game
        self._rules = rules
        self._plan = plan
        self._turns = turns

    def descend(self, deals: Records, first_moves: Ints) -> Records:
        return self.play_on(deals.repeat(len(first_moves)), np.tile(first_moves, len(deals)))

    def play_on(self, hands: Records, actions: Ints) -> Records:
        """The leaf that each hand reaches after its own first move."""
        batch = GinBatch(self._game, self._rules, len(hands))
        batch.hands[:] = hands
        rows, turns = np.arange(len(hands)), np.zeros(len(hands), int)
        while True:
            _advance_rows(batch.hands, self._rules, self._plan, rows, actions)
            movers = batch.mover[rows]
            turns[rows] += (movers == self._plan["seat"]) & (batch.hands["phase"][rows] != SHEDDING)
            rows = rows[(movers != OVER) & (turns[rows] < self._turns)]
            if not len(rows):
                return batch.hands
            actions = self._player.act(batch.view(rows)).astype(np.int64)

    def back_up(self, values: Floats) -> None:
        """The network's play does not change with what it finds."""


@kernel
def _advance_rows(hands: Records, rules: Records, plans: Records, rows: Ints, actions: Ints) -> None:
    for i, row in enumerate(rows):
        advance(hands[row], rules[0], plans[0], actions[i])
