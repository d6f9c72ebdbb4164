"""A template for your own game. Copy it, and change the parts that are numbered. docs/own-game.md walks through it.

    coev train --game envs/own_game.py:env --steps 100000 --set benchmark_agent=envs/own_game.py:expert

The game here is Nim on one pile: take one, two or three stones, and whoever takes the last one wins.
"""

from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

MOST_TAKEN = 3


class Nim(AECEnv):
    # 1. The name. Checkpoints carry it, and will load for no game of another name.
    metadata: ClassVar[dict[str, Any]] = {"name": "nim_v0", "render_modes": []}

    def __init__(self, most_stones: int = 21) -> None:
        super().__init__()
        self.most_stones = most_stones
        self.rng = np.random.default_rng()
        # 2. The seats, and what they see and do. One network plays every seat, so all have the same spaces.
        self.possible_agents = ["first", "second"]
        self._actions = spaces.Discrete(MOST_TAKEN)
        self._observations = spaces.Dict(
            {
                "observation": spaces.Discrete(most_stones + 1),  # The network gets this one-hot.
                "action_mask": spaces.Box(0, 1, (MOST_TAKEN,), np.int8),
            }
        )

    def observation_space(self, agent: str) -> spaces.Space:
        return self._observations

    def action_space(self, agent: str) -> spaces.Space:
        return self._actions

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        # 3. The start. Draw all chance from the seed: grading replays each deal from every seat.
        if seed is not None:
            self.rng = np.random.default_rng(seed)
        self.stones = int(self.rng.integers(2, self.most_stones + 1))

        self.agents = list(self.possible_agents)
        self.agent_selection = self.agents[0]
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos: dict[str, dict[str, Any]] = {agent: {} for agent in self.agents}

    def observe(self, agent: str) -> dict[str, Any]:
        # 4. What `agent` may know, from its own side, and its legal actions. Action 0 takes one stone.
        legal = (np.arange(MOST_TAKEN) < self.stones) & (agent == self.agent_selection)
        return {"observation": np.int64(self.stones), "action_mask": legal.astype(np.int8)}

    def step(self, action: int | None) -> None:
        mover = self.agent_selection
        if self.terminations[mover] or self.truncations[mover]:
            self._was_dead_step(action)
            return
        self._cumulative_rewards[mover] = 0  # It has just been paid all that it was owed.
        self._clear_rewards()

        # 5. The rules. Rewards may come at any move, and the seat with the highest total wins.
        rival = self.agents[1 - self.agents.index(mover)]
        self.stones -= action + 1
        if self.stones == 0:
            self.rewards = {mover: 1.0, rival: -1.0}
            self.terminations = dict.fromkeys(self.agents, True)  # For a time limit, set `truncations`.
        self.agent_selection = rival

        self._accumulate_rewards()


def env(most_stones: int = 21) -> Nim:
    """Makes a new env at each call. Pass settings as in `--game envs/own_game.py:env:most_stones=30`."""
    return Nim(most_stones)


def expert(observation: dict[str, Any]) -> int:
    """6. Optional: a fixed player to be graded against. This one is perfect: it leaves a multiple of four."""
    return max(observation["observation"] % (MOST_TAKEN + 1), 1) - 1
