"""The peers that bench_connect_four.py measures against, each used the way its own users would."""

import random
import time
from typing import Any

import gymnasium
import numpy as np
import pettingzoo
from sb3_contrib import MaskablePPO

GAME = "classic/connect_four_v3"


def bare_steps_per_second(seconds: float) -> float:
    """Random moves in PettingZoo's own loop. A learner's step holds its own move and its rival's."""
    env, rng, moves = pettingzoo.make("aec", GAME), random.Random(0), 0
    started = time.process_time()
    while time.process_time() - started < seconds:
        env.reset()
        for _ in env.agent_iter():
            observation, _, over, _, _ = env.last()
            env.step(None if over else rng.choice(observation["action_mask"].nonzero()[0]))
            moves += not over
    return moves / 2 / (time.process_time() - started)


class SelfPlayConnectFour(gymnasium.Env):
    """A one-player env, in which the model being trained also plays the second seat."""

    observation_space = gymnasium.spaces.Box(0, 1, (6, 7, 2), np.int8)
    action_space = gymnasium.spaces.Discrete(7)
    model: MaskablePPO

    def __init__(self) -> None:
        self.table = pettingzoo.make("aec", GAME)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        self.table.reset()
        self.seen = self.table.last()[0]
        return self.seen["observation"], {}

    def step(self, action: int) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        reward, over = self._move(action)
        if over:
            return self.seen["observation"], -reward, True, False, {}
        reward, over = self._move(self.model.predict(self.seen["observation"], action_masks=self.action_masks())[0])
        return self.seen["observation"], reward, over, False, {}

    def action_masks(self) -> Any:
        return self.seen["action_mask"].astype(bool)

    def _move(self, action: Any) -> tuple[float, bool]:
        """The reward of the seat that moves next, and whether the game is over."""
        self.table.step(int(action))
        self.seen, reward, over, _, _ = self.table.last()
        return reward, over


def maskable_ppo_steps_per_second(steps: int) -> float:
    """sb3-contrib's defaults throughout."""
    env = SelfPlayConnectFour()
    env.model = model = MaskablePPO("MlpPolicy", env, seed=0, device="cpu")
    started = time.process_time()
    model.learn(steps)
    return model.num_timesteps / (time.process_time() - started)
