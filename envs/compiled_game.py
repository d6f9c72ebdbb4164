"""A template for a fast game: the Nim of own_game.py, compiled by numba and played thousands of games at a time.

    coev check envs/compiled_game.py:Nim
    coev train --game envs/compiled_game.py:Nim --out runs/nim
    coev replay runs/nim perfect --game envs/compiled_game.py:Nim

Take one, two or three stones from the pile, and whoever takes the last one wins.
"""

from typing import Any, ClassVar

import numpy as np
from numba import njit

from coev import OVER, Agent, ArrayGame, CoevError, Narrator, Scene, View

MOST_TAKEN = 3  # Action 0 takes one stone.


# 1. The rules. `states` has a record for each game, and each function visits the games that `rows` lists.
# Compiling takes a second. If you add `cache=True`, always load this file in the same way, as numba stores its name.
@njit(nogil=True)
def deal(states: np.ndarray, rows: np.ndarray, seeds: np.ndarray, most_stones: int) -> None:
    for i, row in enumerate(rows):
        # A seed is 64 random bits. Draw all chance from it: grading replays each deal from every seat.
        states[row].stones = 2 + np.int64(seeds[i] % np.uint64(most_stones - 1))


@njit(nogil=True)
def take(states: np.ndarray, rows: np.ndarray, actions: np.ndarray) -> None:
    for i, row in enumerate(rows):
        game = states[row]
        mover, rival = game.mover, 1 - game.mover
        game.stones -= actions[i] + 1  # coev has already refused any illegal action.
        if game.stones > 0:
            game.mover = rival
        else:
            game.mover, game.last_take = OVER, actions[i] + 1
            game.returns[mover], game.returns[rival] = 1.0, -1.0


@njit(nogil=True)
def show(states: np.ndarray, rows: np.ndarray, observations: np.ndarray, masks: np.ndarray) -> None:
    for i, row in enumerate(rows):
        stones = states[row].stones
        observations[i, stones] = 1  # One-hot. Nim hides nothing, so both seats see the same.
        masks[i, :stones] = True


def pile(view: View) -> np.ndarray:
    return view.observation().argmax(axis=1)


# 2. Optional: a fixed player to be graded against. It moves in all its games at once.
class Perfect(Agent):
    """Leaves a multiple of four whenever it can."""

    def act(self, view: View) -> np.ndarray:
        return np.maximum(pile(view) % (MOST_TAKEN + 1), 1) - 1


# 3. Optional: words, for `coev replay` and for a language model.
class Words(Narrator):
    def scene(self, view: View, index: int, legal: list[int], canonical: bool = True) -> Scene:
        facts = {
            "rules": f"Take 1 to {MOST_TAKEN} stones from the pile. Whoever takes the last one wins.",
            "position": f"Stones in the pile: {pile(view)[index]}",
        }
        return Scene(facts, moves={f"take {action + 1}": action for action in legal})


# 4. The game, which ties the parts together.
class Nim(ArrayGame):
    name = "nim_v0"  # As in own_game.py, so an agent that is trained on either plays both.
    num_seats = 2
    num_actions = MOST_TAKEN
    state = np.dtype([("stones", np.int64), ("last_take", np.int64)])  # coev adds `mover`, `returns` and `truncated`.

    experts: ClassVar = {"perfect": Perfect}
    narrator = Words
    # A fast game pays best with many games at once, large batches and a small network.
    defaults: ClassVar = {
        "benchmark_agent": "perfect",
        "total_steps": 1_000_000,
        "network": {"hidden": [32]},
        "n_envs": 4096,
        "n_steps": 4,
        "batch_size": 4096,
        "n_epochs": 1,
        "learning_rate": 0.01,
    }

    def __init__(self, most_stones: int = 21) -> None:
        """Pass settings as in `--game envs/compiled_game.py:Nim:most_stones=30`."""
        if not isinstance(most_stones, int) or most_stones < 2:  # Compiled code checks no bounds.
            raise CoevError(f"most_stones must be a whole number of 2 or more, not {most_stones!r}")
        self.most_stones = most_stones
        self.observation_size = most_stones + 1

    def describe_rules(self) -> dict[str, Any]:
        return {"most_stones": self.most_stones}

    def start(self, states: np.ndarray, rows: np.ndarray, seeds: np.ndarray) -> None:
        deal(states, rows, seeds, self.most_stones)

    def play(self, states: np.ndarray, rows: np.ndarray, actions: np.ndarray) -> None:
        take(states, rows, actions)

    def observe(
        self, states: np.ndarray, rows: np.ndarray, seats: np.ndarray, observations: np.ndarray, masks: np.ndarray
    ) -> None:
        show(states, rows, observations, masks)

    def statistics(self, states: np.ndarray, rows: np.ndarray, seats: np.ndarray) -> dict[str, np.ndarray]:
        """Optional. Every grade then reports how often the agent won by taking three stones, with an interval."""
        won = states["returns"][rows, seats] > 0
        return {"full_take_rate": won & (states["last_take"][rows] == MOST_TAKEN)}
