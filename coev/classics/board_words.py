"""Tic-Tac-Toe and Connect Four in words."""

from string import ascii_lowercase
from typing import Any, cast

import numpy as np

from coev.classics.in_a_row import InARow
from coev.games.base import View
from coev.games.words import Narrator, Scene


class BoardNarrator(Narrator):
    def scene(self, view: View, index: int, legal: list[int], canonical: bool = True) -> Scene:
        game = cast(InARow, view.game)
        move = "drop a piece into a column" if game.num_actions < game.cells else "mark an empty cell"
        rules = (
            f"Two players take turns to {move}, on a board of {game.shape[0]} rows and {game.shape[1]} columns, "
            f"numbered from 1 at the top left. The first with {game.run} in a row, column or diagonal wins."
        )
        position = "\n".join(["You are X.", *(" ".join(row) for row in _marks(view, index))])
        return Scene({"rules": rules, "position": position}, {game.action_name(action): action for action in legal})

    def compact(self, view: View, index: int, legal: list[int]) -> Scene:
        """A letter names each column, or each empty cell of a board that is turned into a standard one of its eight."""
        game, marks = cast(InARow, view.game), _marks(view, index)
        if game.num_actions < game.cells:
            rules, actions = "Connect Four. You are X. Columns, from the bottom:", list(range(game.num_actions))
            columns = ("".join(column[::-1]).strip(".") for column in marks.T)
            words = [" ".join(letter + column) for letter, column in zip(ascii_lowercase, columns, strict=False)]
        else:
            rules, cells = "Tic-tac-toe. You are X. Rows:", np.arange(game.cells).reshape(game.shape)
            turns = [np.rot90(side, turn).ravel().tolist() for side in (cells, cells.T) for turn in range(4)]
            actions = min(turns, key=lambda order: marks.ravel()[order].tolist())
            words = [mark.strip(".") or ascii_lowercase[place] for place, mark in enumerate(marks.ravel()[actions])]
        moves = {ascii_lowercase[place]: action for place, action in enumerate(actions) if action in legal}
        return Scene({"rules": rules, "position": " ".join(words)}, moves)


def _marks(view: View, index: int) -> Any:
    shape = cast(InARow, view.game).shape
    return np.array(list(".XO"))[view.observation()[index].reshape(*shape, 2).astype(int) @ (1, 2)]
