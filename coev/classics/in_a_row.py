"""Tic-Tac-Toe and Connect Four on bit-boards, with the observations and actions of PettingZoo's envs."""

from itertools import product

import numpy as np
from gymnasium import spaces

from coev.games.base import OVER, Batch, View
from coev.games.flat import FlatBatch, FlatGame
from coev.games.layout import Layout
from coev.support.arrays import Bools, Ints, Seeds
from coev.support.seeds import draws


class InARow(FlatGame):
    """Cells are numbered row by row from the top left. With gravity an action is a column, otherwise a cell."""

    batch_size = 4096

    def __init__(self, name: str, height: int, width: int, run: int, gravity: bool) -> None:
        planes = spaces.Box(0, 1, (height, width, 2), np.int8)  # The seat's own stones, then its rival's.
        super().__init__(name, 2, Layout.masked(planes, width if gravity else height * width))
        self.cells = height * width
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


def tictactoe() -> InARow:
    return InARow("tictactoe", height=3, width=3, run=3, gravity=False)


def connect_four() -> InARow:
    return InARow("connect_four", height=6, width=7, run=4, gravity=True)


def straight_runs(height: int, width: int, length: int) -> list[list[int]]:
    """The cells of every run of `length` along a row, a column or a diagonal."""
    return [
        [(row + step * down) * width + column + step * across for step in range(length)]
        for row, column, (down, across) in product(range(height), range(width), ((0, 1), (1, 0), (1, 1), (1, -1)))
        if row + (length - 1) * down < height and 0 <= column + (length - 1) * across < width
    ]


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
