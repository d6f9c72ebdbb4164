"""A trained network as a guide to search: its policy as the prior, or its critic as the judge of leaves."""

from collections.abc import Mapping

import numpy as np
import torch

from coev.agents.neural import NetworkAgent
from coev.gin_rummy.engine.batch import GinBatch
from coev.gin_rummy.engine.view import GinView
from coev.support.arrays import Floats, Records
from coev.support.errors import CoevError

_PLAIN_PAY = {"knock": None, "gin": None, "step_penalty": 0, "deadwood": 0}
_PAYOFFS = {"win": (1, -1, 0), "return": ("game", "game", "game")}


def _check_reads_one_position(agent: NetworkAgent) -> None:
    if agent.network.recurrent:
        raise CoevError(f"{agent.name} has a memory, and imagined positions come with none; use another network")


class NetworkPrior:
    def __init__(self, agent: NetworkAgent) -> None:
        _check_reads_one_position(agent)
        self.agent = agent

    def __call__(self, view: GinView) -> Floats:
        return self.agent.probabilities(view)


class NetworkValue:
    """Values are in the units of `goal`: wins, or the game's returns."""

    def __init__(self, agent: NetworkAgent, goal: str) -> None:
        _check_reads_one_position(agent)
        config = agent.training.get("config", {})
        reward = config.get("reward")
        if not isinstance(reward, Mapping):
            raise CoevError(f"{agent.name} does not record the reward that its critic was trained on")
        if (
            tuple(reward.get(outcome) for outcome in ("win", "loss", "draw")) != _PAYOFFS[goal]
            or any(reward.get(name) != plain for name, plain in _PLAIN_PAY.items())
            or config.get("reward_transform")
            or config.get("gamma") != 1
        ):
            pay = "win = 1, loss = -1 and draw = 0" if goal == "win" else "the game's own rewards"
            raise CoevError(
                f"the critic of {agent.name} does not predict goal={goal}; that takes training with gamma = 1 "
                f"on {pay}, and nothing else but shaping"
            )
        self.agent = agent
        self._shaping = reward["shaping"]
        self._scale = 1 if goal == "win" else reward["scale"]

    @torch.no_grad()
    def __call__(self, hands: Records, rules: Records) -> Floats:
        """The worth of each hand to the seat that is to move. A privileged critic sees the cards imagined in it."""
        batch, rows = GinBatch(self.agent.game, rules, len(hands)), np.arange(len(hands))
        batch.hands[:] = hands
        inputs = self.agent.encoder.encode(batch.view(rows)).inputs
        if self.agent.network.privileged:
            inputs = np.hstack([inputs, self.agent.encoder.privileged(batch, rows, batch.mover)])
        shaped = self.agent.network.values(self.agent.network.tensor(inputs)).cpu().numpy()[:, 0]
        # Shaping pays back all the deadwood now in hand before the game ends, and the critic expects that too.
        return (shaped + self._shaping * batch.potential(rows, batch.mover)) / self._scale
