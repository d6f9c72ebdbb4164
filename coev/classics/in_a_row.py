"""Tic-Tac-Toe and Connect Four on bit-boards, with the observations and actions of PettingZoo's envs."""

from typing import ClassVar

import numpy as np
from gymnasium import spaces

from coev.classics.curricula import league
from coev.games.base import OVER, Batch, View
from coev.games.boards import straight_runs
from coev.games.flat import FlatBatch, FlatGame
from coev.games.layout import Layout
from coev.support.arrays import Bools, Ints, Seeds
from coev.support.seeds import draws


class InARow(FlatGame):
    """Cells are numbered row by row from the top left. With gravity an action is a column, otherwise a cell."""

    score = "win_rate"
    narrator = "coev.classics.board_words:BoardNarrator"

    def __init__(self, name: str, height: int, width: int, run: int, gravity: bool) -> None:
        planes = spaces.Box(0, 1, (height, width, 2), np.int8)  # The seat's own stones, then its rival's.
        super().__init__(name, 2, Layout.masked(planes, width if gravity else height * width))
        self.shape, self.cells, self.run = (height, width), height * width, run
        self.lines = (1 << np.array(straight_runs(height, width, run))).sum(axis=1)  # Each as a set of cells.
        # For each action, the cells in which its stone could come to rest.
        self.reach = np.array(
            [
                sum(1 << cell for cell in range(action, self.cells, self.num_actions))
                for action in range(self.num_actions)
            ]
        )

    def batch(self, size: int, workers: int = 0) -> Batch:
        return _Boards(self, size)


class TicTacToe(InARow):
    defaults: ClassVar = {
        "total_steps": 1_000_000,
        "network": {"hidden": [128, 64], "activation": "relu"},
        "curriculum": league(random=0.3, pool=0.2, itself=0.5),
        "benchmark_agent": "minimax",
        "n_envs": 512,
        "n_steps": 8,
        "batch_size": 512,
        "n_epochs": 2,
        "learning_rate": 3e-3,
        "gamma": 1.0,
        "ent_coef": 0.2,  # So that it keeps meeting the rare lines that minimax also plays.
        "eval_games": 10_000,
        "selection_games": 2000,
    }
    experts: ClassVar = {"minimax": "coev.classics.minimax:MinimaxAgent"}

    def __init__(self) -> None:
        super().__init__("tictactoe", height=3, width=3, run=3, gravity=False)

    def action_name(self, action: int) -> str:
        return f"row {action // 3 + 1}, column {action % 3 + 1}"


class ConnectFour(InARow):
    defaults: ClassVar = {
        "total_steps": 1_000_000,
        "network": {"kind": "lines"},
        "curriculum": league(random=0.1, pool=0.2, itself=0.7),
        "benchmark_agent": "mcts",
        "n_envs": 512,
        "n_steps": 8,
        "n_epochs": 1,
        "learning_rate": 5e-3,
        "gamma": 0.97,
        "gae_lambda": 0.7,
        "ent_coef": 0.1,  # With much less, self-play narrows to a few openings and forgets the rest of the game.
        "curve_points": 4,
    }
    experts: ClassVar = {"mcts": "coev.classics.mcts:MctsAgent"}

    def __init__(self) -> None:
        super().__init__("connect_four", height=6, width=7, run=4, gravity=True)

    def action_name(self, action: int) -> str:
        return f"column {action + 1}"


class _Boards(FlatBatch):
    game: InARow

    def __init__(self, game: InARow, size: int) -> None:
        super().__init__(game, size)
        self._stones = np.zeros((size, 2), np.int64)  # Each seat's, a bit to a cell.

    def reset(self, rows: Ints, seeds: Seeds, keys: Seeds) -> None:
        self._clear(rows, keys)
        self._stones[rows] = 0
        self.mover[rows] = 0

    def step(self, rows: Ints, actions: Ints) -> None:
        game, seats, actions = self.game, self.mover[rows], np.asarray(actions, np.int64)
        self._check_legal(rows, actions, self._masks(rows))
        free = game.reach[actions] & ~self._taken(rows)
        self._stones[rows, seats] |= free & ~(free >> game.num_actions)  # The one with no free cell below it.
        self.moves[rows] += 1
        self.traces[rows] = draws(self.traces[rows], actions)
        won = (self._stones[rows, seats, None] & game.lines == game.lines).any(axis=1)
        self.returns[rows[won], seats[won]] = 1
        self.returns[rows[won], 1 - seats[won]] = -1
        self.mover[rows] = np.where(won | (self.moves[rows] == game.cells), OVER, 1 - seats)
        self._settle(rows)

    def view(self, rows: Ints, seats: Ints | None = None) -> View:
        seats = self.mover[rows] if seats is None else seats
        planes = np.empty((len(rows), self.game.cells, 2), np.float32)
        for plane in (0, 1):
            planes[:, :, plane] = _cells(self._stones[rows, (seats + plane) % 2], self.game.cells)
        return self._view(rows, seats, planes.reshape(len(rows), self.game.observation_size), self._masks(rows))

    def _taken(self, rows: Ints) -> Ints:
        return self._stones[rows, 0] | self._stones[rows, 1]

    def _masks(self, rows: Ints) -> Bools:
        return ~_cells(self._taken(rows), self.game.num_actions)


def _cells(stones: Ints, count: int) -> Bools:
    return np.unpackbits(stones.astype("<i8")[:, None].view(np.uint8), axis=1, count=count, bitorder="little").view(
        bool
    )
