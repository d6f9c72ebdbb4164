"""The peers that bench.py measures against, each used the way its own users would."""

import random
import time
from typing import Any

import gymnasium
import numpy as np
import pyspiel
import rlcard
from sb3_contrib import MaskablePPO


def rlcard_moves_per_second(seconds: float) -> float:
    env, rng, moves = rlcard.make("gin-rummy", {"seed": 0}), random.Random(0), 0
    started = time.perf_counter()
    while time.perf_counter() - started < seconds:
        state, _ = env.reset()
        while not env.is_over():
            state, _ = env.step(rng.choice(list(state["legal_actions"])))
            moves += 1
    return moves / (time.perf_counter() - started)


def openspiel_moves_per_second(seconds: float) -> float:
    """Players' moves alone are counted, and no observation is built."""
    game, rng, moves = pyspiel.load_game("gin_rummy"), random.Random(0), 0
    started = time.perf_counter()
    while time.perf_counter() - started < seconds:
        state = game.new_initial_state()
        while not state.is_terminal():
            moves += not state.is_chance_node()
            state.apply_action(rng.choice(state.legal_actions()))
    return moves / (time.perf_counter() - started)


def as_observation(state: dict[str, Any]) -> dict[str, Any]:
    """The four planes that PettingZoo showed of an RLCard state, and its mask."""
    mask = np.zeros(110, np.int8)
    mask[list(state["legal_actions"])] = 1
    return {"observation": state["obs"][:4].astype(np.int8), "action_mask": mask}


class SelfPlayRLCard(gymnasium.Env):
    """RLCard as a one-player env, in which the model being trained also plays the other seat."""

    observation_space = gymnasium.spaces.Box(0, 1, (4, 52), np.int8)
    action_space = gymnasium.spaces.Discrete(110)
    model: MaskablePPO

    def __init__(self) -> None:
        self.table = rlcard.make("gin-rummy", {"seed": 0})

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        return self._until_learner_moves(*self.table.reset()), {}

    def step(self, action: int) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        planes = self._until_learner_moves(*self.table.step(action))
        return planes, float(self.table.get_payoffs()[0]), self.table.is_over(), False, {}

    def action_masks(self) -> Any:
        return self.seen["action_mask"].astype(bool)

    def _until_learner_moves(self, state: dict[str, Any], mover: int) -> Any:
        self.seen = as_observation(state)
        while mover != 0 and not self.table.is_over():
            action, _ = self.model.predict(self.seen["observation"], action_masks=self.action_masks())
            state, mover = self.table.step(int(action))
            self.seen = as_observation(state)
        return self.seen["observation"]


def maskable_ppo_steps_per_second(steps: int) -> float:
    """sb3-contrib's defaults throughout."""
    env = SelfPlayRLCard()
    env.model = model = MaskablePPO("MlpPolicy", env, seed=0, device="cpu")
    started = time.perf_counter()
    model.learn(steps)
    return model.num_timesteps / (time.perf_counter() - started)
