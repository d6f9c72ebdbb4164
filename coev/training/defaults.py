"""The defaults that depend on the game and the algorithm. A game lays its own over those for any game."""

import math
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from coev.arena.exact import is_two_player_zero_sum
from coev.games.adapters.openspiel import OpenSpielGame
from coev.games.base import Game
from coev.support.settings import lower_keys, overlay
from coev.training.recipes import written_out
from coev.training.settings import MmdOptions

_ANY_GAME: dict[str, Any] = {
    "total_steps": 200_000,
    "network": {"kind": "mlp"},
    "curriculum": {
        "stages": [
            {"name": "random", "until": 0.1, "opponents": {"random": 1}},
            {"name": "league", "opponents": {"random": 0.3, "pool": 0.4, "self": 0.3}},
        ],
        "sample": True,
    },
    "benchmark_agent": "random",
    "select_by": "mean_return",  # Some games have no winner, and in others the best play is a draw.
    "n_envs": 64,
    "n_steps": 16,
    "batch_size": 256,
    "n_epochs": 4,
    "learning_rate": 1e-3,
    "gamma": 0.99,
    "gae_lambda": 0.95,
    "ent_coef": 0.05,  # With less, moves that beat random play set before the league can correct them.
    "eval_games": 1000,
    "selection_games": 200,
}
_TRPO = {"ent_coef": 0.0, "target_kl": 0.01, "n_epochs": 4}
_MMD = {
    "curriculum": {"stages": [{"name": "self-play", "opponents": {"self": 1}}], "sample": True},
    "n_epochs": 1,
    "lr_schedule": "constant",  # A learner that froze would drag the average to wherever it stood.
    "gamma": 1.0,
    "keep_best": False,
    "eval_sample": True,
}
_MMD_IN_OPENSPIEL = {
    "total_steps": 1_000_000,
    "network": {"hidden": [128, 128], "activation": "tanh"},
    "n_envs": 512,
    "n_steps": 8,
    "batch_size": 512,
    "learning_rate": 1e-3,
    "gae_lambda": 0.8,
    "ent_coef": 0.05,
}
_MMD_ON_A_TREE = {
    "total_steps": 32_000_000,
    "n_envs": 8192,
    "n_steps": 4,
    "n_epochs": 2,
    "learning_rate": 2e-3,
    "weight_decay": 0.03,  # With none, exploitability rose again late in a long run.
    "gae_lambda": 0.2,  # The critic can learn all of so small a game, so it is trusted more than the outcomes.
    "eval_games": 100_000,
    "selection_games": 10_000,
}
_MMD_IN_A_TINY_GAME = {
    "total_steps": 3_000_000,
    "n_envs": 1024,
    "n_epochs": 3,  # A rollout merges into one minibatch, and with one pass the network lags and circles.
    "learning_rate": 3e-3,
    "ent_coef": 0.03,
    "algo_options": {"magnet": 0.6},
}
_FOR_PPO = {"curriculum", "seed_models", "init_model", "imitation", "clip_range", "target_kl"}
_LARGEST_RETURN = 16  # That a critic learns well.


def default_algo(game: Game | type[Game], table: Mapping[str, Any]) -> str:
    """`mmd` where it suits the game, unless `table` holds something that was meant for PPO."""
    suits = isinstance(game, OpenSpielGame) and is_two_player_zero_sum(game) and game.hides_information
    network = lower_keys(table["network"]) if isinstance(table.get("network"), Mapping) else {}
    for_ppo = any(table.get(name) for name in _FOR_PPO) or str(network.get("kind")).strip().lower() == "lstm"
    if isinstance(options := table.get("algo_options"), Mapping):  # A misspelt one is left for mmd to name.
        for_ppo |= not all(get_close_matches(str(name).lower(), MmdOptions.model_fields) for name in options)
    return "mmd" if suits and not for_ppo else "ppo"


def defaults_for(game: Game | type[Game], algo: Any) -> dict[str, Any]:
    algo, defaults = str(algo).strip().lower(), overlay(_ANY_GAME, written_out(game.defaults, Path()))
    if algo != "mmd":
        return overlay(defaults, _TRPO if algo == "trpo" else {})
    defaults |= _MMD
    if isinstance(game, OpenSpielGame):
        defaults = overlay(defaults, _MMD_IN_OPENSPIEL)
        defaults["network"]["privileged_critic"] = game.num_seats > 1
        if (largest := game.rules.max_utility()) > _LARGEST_RETURN and math.isfinite(largest):
            defaults["reward"] = {"scale": _LARGEST_RETURN / largest}
        if game.is_small:
            defaults |= _MMD_ON_A_TREE | (_MMD_IN_A_TINY_GAME if game.nodes < 1000 else {})
    defaults["n_steps"] = max(defaults["n_steps"], 2 * getattr(game, "num_seats", 2))
    return defaults
