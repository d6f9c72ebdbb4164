"""`minimax`: perfect Tic-Tac-Toe, choosing at random among the best moves."""

from functools import cache

import numpy as np

from coev.agents.base import Agent, sample_actions
from coev.classics.in_a_row import TicTacToe
from coev.games.base import Game, View
from coev.support.arrays import Bools, Floats, Ints

_GAME = TicTacToe()
_LINES = _GAME.lines.tolist()
_CELLS = 1 << np.arange(_GAME.cells)


class MinimaxAgent(Agent):
    name = "minimax"

    def check(self, game: Game) -> None:
        self._plays_only(_GAME, game)

    def act(self, view: View) -> Ints:
        return sample_actions(view, _best_moves(view))

    def policy(self, view: View) -> Floats:
        best = _best_moves(view)
        return best / best.sum(axis=1, keepdims=True)


def _best_moves(view: View) -> Bools:
    stones = _CELLS @ view.observation().reshape(len(view), _GAME.cells, 2).astype(np.int64)
    values = np.array([_move_values(mine, theirs) for mine, theirs in stones.tolist()])
    return values == values.max(axis=1, keepdims=True)


@cache
def _move_values(mine: int, theirs: int) -> tuple[float, ...]:
    """What each cell leads to under perfect play: 1 for a win, 0 for a draw, -1 for a loss."""
    return tuple(-np.inf if cell & (mine | theirs) else _value_after(mine | cell, theirs) for cell in _CELLS.tolist())


def _value_after(mine: int, theirs: int) -> float:
    if any(mine & line == line for line in _LINES):
        return 1
    return 0 if (mine | theirs).bit_count() == _GAME.cells else -max(_move_values(theirs, mine))
