"""Words for another game. Copy this file for your own.

coev eval llm:describe=llm/describe_tictactoe.py:describe random --game tictactoe
"""

from typing import Any

RULES = "You are playing tic-tac-toe as X. The first with three marks in a row, a column or a diagonal wins."
CELLS = [f"{row} {column}" for row in ("top", "middle", "bottom") for column in ("left", "centre", "right")]


def describe(observation: dict[str, Any]) -> dict[str, Any]:
    """Gets what the game's PettingZoo env shows this seat. `moves` has the words for each action."""
    rows = [
        " ".join("X" if mine else "O" if theirs else "." for mine, theirs in row) for row in observation["observation"]
    ]
    return {"rules": RULES, "position": "\n".join(rows), "moves": CELLS}
