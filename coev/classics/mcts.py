"""`mcts`: OpenSpiel's Monte Carlo tree search on Connect Four, set up as in OpenSpiel's own example."""

from collections.abc import Mapping
from typing import Annotated, Self

import numpy as np
from pydantic import Field

from coev.agents.base import Agent
from coev.classics.in_a_row import ConnectFour
from coev.games.base import Game, View
from coev.support.arrays import Floats, Ints
from coev.support.optional import require
from coev.support.settings import Count, Settings

_EXPLORATION = 2.0  # UCT's constant.
_MOST_MEGABYTES = 1000


class MctsOptions(Settings):
    simulations: Annotated[Count, Field(ge=2, le=10_000_000)] = 100
    """For each move. Each ends in one random rollout, and proven wins and losses are backed up."""


class MctsAgent(Agent):
    name = "mcts"

    def __init__(self, options: MctsOptions) -> None:
        self._simulations = options.simulations
        self._spiel = require("pyspiel", "the agent mcts")
        self._rules = self._spiel.load_game("connect_four")

    @classmethod
    def from_options(cls, game: Game, options: Mapping[str, str]) -> Self:
        return cls(MctsOptions.parse(options, "mcts"))

    def check(self, game: Game) -> None:
        self._plays_only(ConnectFour(), game)

    def act(self, view: View) -> Ints:
        boards = view.observation().reshape(len(view), 6, 7, 2)
        seeds = (view.random_bits() >> np.uint64(34)).tolist()
        return np.array([self._search(board, seed) for board, seed in zip(boards, seeds, strict=True)], np.int64)

    def _search(self, board: Floats, seed: int) -> int:
        me, rival = "ox" if board.sum() % 2 else "xo"
        cells = np.where(board[:, :, 0], me, np.where(board[:, :, 1], rival, "."))
        position = {"board": cells[::-1].tolist(), "current_player": me, "is_terminal": False, "winner": ""}
        rollouts = self._spiel.RandomRolloutEvaluator(n_rollouts=1, seed=2 * seed)
        bot = self._spiel.MCTSBot(
            self._rules, rollouts, _EXPLORATION, self._simulations, _MOST_MEGABYTES, True, 2 * seed + 1, False
        )
        return bot.step(self._rules.new_initial_state(position))
