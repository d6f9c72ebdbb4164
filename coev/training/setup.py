"""Loads the game and every agent that a config names, so that a missing one is an error at the start."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from coev.agents.base import Agent
from coev.agents.checkpoint import load_embedding
from coev.agents.neural import NetworkAgent
from coev.games.base import Game
from coev.games.encoders import Encoder, input_shape, make_encoder
from coev.games.registry import load_game
from coev.networks import Shape
from coev.networks.embedding import Embedding
from coev.offline.dataset import Dataset, load_dataset
from coev.roster.loading import earlier_editions, load_agent
from coev.support.errors import CoevError
from coev.training.config import CoevConfig, for_seed


@dataclass(frozen=True)
class Setup:
    game: Game
    encoder: Encoder
    shape: Shape
    benchmark: Agent
    opponents: dict[str, Agent]
    seed_models: list[Agent]
    warm_start: NetworkAgent | None
    embedding: Embedding | None
    teacher: Agent | None
    dataset: Dataset | None
    stand_in_dataset: Dataset | None
    stand_in_teacher: Agent | None

    def weight_digests(self) -> dict[str, str]:
        """A path can hold other weights or games tomorrow, and that is another run."""
        teachers = (self.teacher, self.stand_in_teacher)
        agents = (self.benchmark, *self.opponents.values(), *self.seed_models, self.warm_start, *teachers)
        modules = {agent.name: agent.network for agent in agents if isinstance(agent, NetworkAgent)}
        digests = {name: _digest(module.state_dict()) for name, module in modules.items()}
        if self.embedding:
            digests["network.embedding"] = _digest(self.embedding.state_dict())
        if self.dataset:
            digests["imitation.dataset"] = _digest(self.dataset.columns)
        if self.stand_in_dataset:
            digests["curriculum.stand_in.dataset"] = _digest(self.stand_in_dataset.columns)
        return digests


def _digest(arrays: dict[str, Any]) -> str:
    digest = hashlib.sha256()
    for array in arrays.values():
        digest.update(torch.as_tensor(array).cpu().numpy().tobytes())
    return digest.hexdigest()[:16]


def load_setup(config: CoevConfig, began_with: Mapping[str, str] | None = None) -> Setup:
    """`began_with` holds the `weight_digests` of a run in progress, which keeps the shipped networks that it had."""
    game = load_game(config.env_fn or config.game)
    if config.env_fn and config.env_id:
        game = game.named(config.env_id)

    def is_as_it_was(agent: Agent) -> bool:
        digest = (began_with or {}).get(agent.name)
        return not (digest and isinstance(agent, NetworkAgent)) or digest == _digest(agent.network.state_dict())

    def load(field: str, spec: Any, suits: Callable[[Agent], bool] = lambda agent: True) -> Agent:
        try:
            agent = load_agent(spec, game)
        except CoevError as error:
            raise CoevError(f"{field}: {error}") from None
        if is_as_it_was(agent) and suits(agent):
            return agent
        return next((old for old in earlier_editions(spec, game) if is_as_it_was(old) and suits(old)), agent)

    use, imitation = config.network.embedding, config.imitation
    embedding = load_embedding(Path(use.file).expanduser(), game) if use else None
    shape = input_shape(config.network, game, embedding.widths if embedding else ())
    warm_start = None
    if config.init_model is not None:
        start = load("init_model", for_seed(config.init_model, config.seed), lambda agent: _fits(agent, config, shape))
        warm_start = _fitting(start, config, shape)
    stand_in = config.curriculum.stand_in
    live_teacher = load("stand_in.teacher", stand_in.teacher) if stand_in and stand_in.teacher else None
    if live_teacher and live_teacher.sees_everything:
        raise CoevError(
            f"stand_in.teacher: {live_teacher.name} needs the hidden cards, and is shown only a seat's view"
        )
    return Setup(
        game=game,
        encoder=make_encoder(config.network, game),
        shape=shape,
        benchmark=load("benchmark_agent", config.benchmark_agent),
        opponents={name: load("curriculum", name) for name in config.curriculum.named_opponents()},
        seed_models=[load("seed_models", spec) for spec in config.seed_models],
        warm_start=warm_start,
        embedding=embedding,
        teacher=load("imitation.teacher", imitation.teacher) if imitation and imitation.teacher is not None else None,
        dataset=load_dataset(Path(imitation.dataset).expanduser(), game) if imitation and imitation.dataset else None,
        stand_in_dataset=load_dataset(Path(stand_in.dataset).expanduser(), game) if stand_in else None,
        stand_in_teacher=live_teacher,
    )


def _fits(agent: Agent, config: CoevConfig, shape: Shape) -> bool:
    # An embedding may be frozen in one run and not in the next: its weights come with the warm start.
    free: Any = {"embedding": {"file", "frozen"}}
    if not isinstance(agent, NetworkAgent) or agent.network.shape != shape:
        return False
    return agent.network.architecture.model_dump(exclude=free) == config.network.model_dump(exclude=free)


def _fitting(agent: Agent, config: CoevConfig, shape: Shape) -> NetworkAgent:
    if not isinstance(agent, NetworkAgent):
        raise CoevError(f"init_model: {agent.name} is not a network, so it has no weights to start from")
    if not _fits(agent, config, shape):
        found = agent.network.architecture.model_dump(mode="json", exclude_none=True)
        raise CoevError(f"init_model: {agent.name} is another network; to start from it, set network to {found}")
    return agent
