"""Loads the game and every agent that a config names, so that a missing one is an error at the start."""

import hashlib
from dataclasses import dataclass
from typing import Any

from coev.agents.base import Agent
from coev.agents.encoders import ENCODERS, Encoder
from coev.agents.neural import NetworkAgent
from coev.envs.base import Game
from coev.envs.registry import load_game
from coev.roster.loading import load_agent
from coev.support.errors import CoevError
from coev.training.config import CoevConfig


@dataclass(frozen=True)
class Lineup:
    game: Game
    encoder: Encoder
    benchmark: Agent
    opponents: dict[str, Agent]
    seed_models: list[Agent]
    warm_start: NetworkAgent | None

    def weight_digests(self) -> dict[str, str]:
        """A path can hold other weights tomorrow, and that is another run."""
        digests = {}
        for agent in (self.benchmark, *self.opponents.values(), *self.seed_models, self.warm_start):
            if isinstance(agent, NetworkAgent):
                weights = b"".join(tensor.cpu().numpy().tobytes() for tensor in agent.network.state_dict().values())
                digests[agent.name] = hashlib.sha256(weights).hexdigest()[:16]
        return digests


def load_lineup(config: CoevConfig) -> Lineup:
    game = load_game(config.env_fn or config.game)

    def load(field: str, spec: Any) -> Agent:
        try:
            return load_agent(spec, game)
        except CoevError as error:
            raise CoevError(f"{field}: {error}") from None

    return Lineup(
        game=game,
        encoder=ENCODERS[config.network.features](game),
        benchmark=load("benchmark_agent", config.benchmark_agent),
        opponents={name: load("curriculum", name) for name in config.curriculum.named_opponents()},
        seed_models=[load("seed_models", spec) for spec in config.seed_models],
        warm_start=None if config.init_model is None else _fitting(load("init_model", config.init_model), config),
    )


def _fitting(agent: Agent, config: CoevConfig) -> NetworkAgent:
    if not isinstance(agent, NetworkAgent):
        raise CoevError(f"init_model: {agent.name} is not a network, so it has no weights to start from")
    if agent.network.architecture != config.network:
        found = agent.network.architecture.model_dump(mode="json")
        raise CoevError(f"init_model: {agent.name} is another network; to start from it, set network to {found}")
    return agent
