"""Loads the game, every agent and all the user's code that a config names, so that a fault is an error at the start."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import torch
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm

from coev.agents.base import Agent
from coev.agents.checkpoint import load_embedding
from coev.agents.neural import NetworkAgent
from coev.agents.tabular import listed
from coev.arena.exact import is_two_player_zero_sum
from coev.curriculum.pool import Sampler, load_sampler
from coev.games.base import Game
from coev.games.encoders import make_encoder
from coev.games.registry import load_game, source_of
from coev.games.teams import num_sides, with_teams
from coev.networks.architecture import Architecture, is_custom
from coev.networks.base import Shape
from coev.networks.building import build_network, input_shape
from coev.networks.compiled.switch import compiled_passes
from coev.networks.embedding import Embedding
from coev.offline.dataset import Dataset, load_dataset
from coev.roster.loading import earlier_editions, load_agent
from coev.support.errors import CoevError, NeedsModuleError, blame
from coev.support.extensions import load_function
from coev.support.files import expand_home
from coev.support.fingerprints import fingerprint
from coev.support.references import resolved
from coev.training.config import CoevConfig, essentials
from coev.training.identity import Identity
from coev.training.sb3.algorithms import load_algorithm
from coev.training.warm_start import for_seed


@dataclass(frozen=True)
class Setup:
    game: Game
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
    algorithm: type[OnPolicyAlgorithm] | None  # None for mmd.
    extra_loss: Callable[[Any], Any] | None
    sampler: Sampler
    callbacks: list[Callable[[Any], Any]]

    def identity(self, config: CoevConfig) -> Identity:
        """Callbacks only watch a run or end it, and often hold things that change, so their code is left out."""
        supplied = {
            "game": (source_of(config.env_fn or config.game), self.game),
            "network": resolved(config.network.kind) if config.network.custom else None,
            "features": make_encoder(config.network.encoder, self.game),
            "algo": None if config.algo in ("ppo", "trpo", "mmd") else self.algorithm,
            "extra_loss": self.extra_loss,
            "pool sampling": self.sampler if is_custom(config.curriculum.pool.sampling) else None,
            "reward_transform": config.reward_transform,
            "benchmark_agent": self.benchmark,
            **{f"opponent {name}": agent for name, agent in self.opponents.items()},
            "seed_models": self.seed_models or None,
            "imitation.teacher": self.teacher,
            "stand_in.teacher": self.stand_in_teacher,
        }
        code = {role: fingerprint(part) for role, part in supplied.items() if part is not None}
        return Identity(config=essentials(config), weights=self._weight_digests(), code=code)

    def _weight_digests(self) -> dict[str, str]:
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
        digest.update(torch.as_tensor(array).cpu().flatten().contiguous().view(torch.uint8).numpy().tobytes())
    return digest.hexdigest()[:16]


def load_setup(config: CoevConfig, began_with: Mapping[str, str] | None = None) -> Setup:
    """`began_with` holds the weights' digests of a run in progress, which keeps the shipped networks that it had."""
    game = with_teams(load_game(config.env_fn or config.game), config.teams)
    if config.env_fn and config.env_id:
        game = game.named(config.env_id)
    recurrent = config.network.kind == "lstm"
    if config.algo == "mmd" and config.n_steps <= num_sides(game):
        raise CoevError(f"n_steps: under mmd a side must get to move again, so give {num_sides(game) + 1} or more")
    if config.select_by == "exploitability":
        with blame("select_by"):
            if not is_two_player_zero_sum(listed(game, "exploitability")[0]):
                raise CoevError(f"exploitability is for two-player zero-sum games, and {game.name} is not one")
    if game.teams and recurrent and max(map(len, game.teams)) > 1:
        raise CoevError("teams: in training an lstm has one memory for a game, which would show it its partner's view")

    def is_as_it_was(agent: Agent) -> bool:
        digest = (began_with or {}).get(agent.name)
        return not (digest and isinstance(agent, NetworkAgent)) or digest == _digest(agent.network.state_dict())

    def load(field: str, spec: Any, suits: Callable[[Agent], bool] = lambda agent: True) -> Agent:
        with blame(field), compiled_passes(config.compiled):
            try:
                agent = load_agent(spec, game)
            except NeedsModuleError:
                if not config.network.custom:
                    raise
                agent = load_agent(spec, game, network=config.network.kind)
            if is_as_it_was(agent) and suits(agent):
                return agent
            return next((old for old in earlier_editions(spec, game) if is_as_it_was(old) and suits(old)), agent)

    use, imitation = config.network.embedding, config.imitation
    embedding = load_embedding(expand_home(use.file), game) if use else None
    shape = input_shape(config.network, game, embedding.widths if embedding else ())
    warm_start = None
    if config.init_model is not None:
        start = load(
            "init_model", for_seed(config.init_model, config.seed), lambda agent: _fits(agent, config.network, shape)
        )
        warm_start = _fitting(start, config.network, shape)
    stand_in = config.curriculum.stand_in
    live_teacher = load("stand_in.teacher", stand_in.teacher) if stand_in and stand_in.teacher else None
    if live_teacher and live_teacher.sees_everything:
        raise CoevError(
            f"stand_in.teacher: {live_teacher.name} needs the hidden cards, and is shown only a seat's view"
        )
    if config.network.custom:  # A module that cannot work is an error now, before it has a folder.
        with torch.random.fork_rng(devices=[]):
            network = build_network(config.network, game)
        if warm_start and _sizes(network) != _sizes(warm_start.network):
            raise CoevError(f"init_model: the weights of {warm_start.name} do not fit this network")
    return Setup(
        game=game,
        shape=shape,
        benchmark=load("benchmark_agent", config.benchmark_agent),
        opponents={name: load("curriculum", name) for name in config.curriculum.named_opponents()},
        seed_models=[load("seed_models", spec) for spec in config.seed_models],
        warm_start=warm_start,
        embedding=embedding,
        teacher=load("imitation.teacher", imitation.teacher) if imitation and imitation.teacher is not None else None,
        dataset=load_dataset(expand_home(imitation.dataset), game) if imitation and imitation.dataset else None,
        stand_in_dataset=load_dataset(expand_home(stand_in.dataset), game) if stand_in else None,
        stand_in_teacher=live_teacher,
        algorithm=None if config.algo == "mmd" else load_algorithm(config.algo, config.algo_options, recurrent),
        extra_loss=config.extra_loss and load_function("extra_loss", config.extra_loss, "minibatch"),
        sampler=load_sampler(config.curriculum.pool),
        callbacks=[load_function("callbacks", callback, "update") for callback in config.callbacks],
    )


def _sizes(module: torch.nn.Module) -> dict[str, torch.Size]:
    return {name: tensor.shape for name, tensor in module.state_dict().items()}


def _fits(agent: Agent, wanted: Architecture, shape: Shape) -> bool:
    # An embedding may be frozen in one run and not in the next: its weights come with the warm start.
    free: Any = {"embedding": {"file", "frozen"}}
    if not isinstance(agent, NetworkAgent) or agent.network.shape != shape:
        return False
    if wanted.custom and agent.network.architecture.custom:  # Its weights are what must fit.
        free |= {"kind": True, "options": True}
    return agent.network.architecture.model_dump(exclude=free) == wanted.model_dump(exclude=free)


def _fitting(agent: Agent, wanted: Architecture, shape: Shape) -> NetworkAgent:
    if not isinstance(agent, NetworkAgent):
        raise CoevError(f"init_model: {agent.name} is not a network, so it has no weights to start from")
    if not _fits(agent, wanted, shape):
        found = agent.network.architecture.model_dump(mode="json", exclude_none=True)
        raise CoevError(f"init_model: {agent.name} is another network; to start from it, set network to {found}")
    return agent
