"""The two sides of a co-evolution: how each begins, and the network's training in a round."""

from pathlib import Path
from typing import Any

import torch

from coev.agents.checkpoint import save_agent
from coev.agents.neural import NetworkAgent
from coev.arena.exact import is_two_player_zero_sum
from coev.coevolution.recipe import Recipe
from coev.curriculum.schedule import POOL, STAND_IN
from coev.games.base import Game
from coev.games.registry import load_game
from coev.llm.saved import LLM_FILE
from coev.networks.building import build_network
from coev.roster.loading import load_agent
from coev.support.errors import CoevError, blame
from coev.support.files import expand_home
from coev.support.references import resolved
from coev.support.settings import lower_keys, split_unless_path
from coev.training.config import CoevConfig
from coev.training.setup import Setup

_PAST_SHARE = 0.1  # Of the network's games, on top of any that its curriculum gives to the pool.
_STAND_IN_FIT = {"epochs": 40, "batch_size": 64}  # There are few games to fit.


def first_llm(model: str, game: Game) -> tuple[Path | None, dict[str, Any]]:
    """The saved folder, if any, and the options that a recipe's `model` stands for."""
    name, options = split_unless_path(model)
    if name.lower() == "llm":
        return None, lower_keys(options)
    if folder := getattr(resolved(game.experts.get(name.lower())), "folder", None):
        return folder, lower_keys(options)
    if (folder := expand_home(name)).joinpath(LLM_FILE).is_file():
        return folder, lower_keys(options)
    return None, {"api": "local", "model": name} | lower_keys(options)


def base_config(recipe: Recipe) -> CoevConfig:
    """The network's, before a round adds its opponents. The expert picks no checkpoint."""
    fields = {"keep_best": False, "curve_points": 1} | recipe.network
    fields |= {"game": recipe.game, "threads": recipe.threads, "benchmark_agent": recipe.expert}
    game = load_game(recipe.game)
    if recipe.expert is not None:
        with blame("expert"):
            load_agent(recipe.expert, game)
    with blame("network"):
        config = CoevConfig.parse(fields)
    fields = {"total_steps": config.total_steps // 2} | fields
    if recipe.expert is None and config.benchmark_agent == "random" and _has_equilibrium(game):
        fields["benchmark_agent"] = "cfr"
    config = CoevConfig.parse(fields)
    if config.keep_best and config.select_by != "exploitability":
        raise CoevError("network: with keep_best the expert would pick the checkpoint that it then grades")
    if config.curriculum.stand_in:
        raise CoevError("network: each round makes its own stand-in, so leave [stand_in] out of its curriculum")
    return config


def check_expert_is_unmet(setup: Setup) -> None:
    """A game with no expert is graded against `random`, which training needs too."""
    expert, met = setup.benchmark.name, [*setup.opponents.values(), *setup.seed_models, setup.warm_start, setup.teacher]
    members = [member for agent in filter(None, met) for member in getattr(agent, "agents", [agent])]
    if expert != "random" and expert.partition(":")[0] in [member.name.partition(":")[0] for member in members]:
        raise CoevError(f"it may not learn from {expert}, the expert that grades it")


def _has_equilibrium(game: Game) -> bool:
    return is_two_player_zero_sum(game) and getattr(game, "is_small", False)


def save_first_network(config: CoevConfig, setup: Setup, seed: int, file: Path) -> None:
    if setup.warm_start:
        return save_agent(file, setup.warm_start, setup.warm_start.training)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        network = build_network(config.network, setup.game, setup.shape.embedding)
    if setup.embedding:
        network.get_submodule("stage.embedding").load_state_dict(setup.embedding.state_dict())
    agent = NetworkAgent("untrained", network, setup.game, config.eval_sample)
    return save_agent(file, agent, {"config": config.model_dump(mode="json"), "steps": 0})


def round_config(
    base: CoevConfig, recipe: Recipe, earlier: list[Path], opponent: Path | str, changes: dict[str, Any]
) -> CoevConfig:
    """`earlier` are the networks of the rounds so far. `opponent` is the model's games for a stand-in, or its spec."""
    fields = base.model_dump() | changes
    schedule, is_first = fields["curriculum"], len(earlier) == 1
    schedule["stages"] = schedule["stages"] if is_first else schedule["stages"][-1:]
    if isinstance(opponent, Path):
        schedule["stand_in"], opponent = {"dataset": str(opponent), **_STAND_IN_FIT}, STAND_IN
    for stage in schedule["stages"]:
        weights = stage["opponents"]
        weights[POOL] = weights.get(POOL, 0) + sum(weights.values()) * _PAST_SHARE / (1 - _PAST_SHARE)
        weights[opponent] = sum(weights.values()) * recipe.llm_share / (1 - recipe.llm_share)
    fields |= {"init_model": str(earlier[-1]), "seed_models": [*fields["seed_models"], *map(str, earlier[1:])]}
    return CoevConfig.parse(fields if is_first else fields | {"imitation": None})
