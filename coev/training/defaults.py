"""The defaults that depend on the game and the algorithm. A game lays its own over those for any game."""

from collections.abc import Mapping
from typing import Any

from coev.support.settings import overlay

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


def defaults_for(own: Mapping[str, Any], algo: Any) -> dict[str, Any]:
    """`own` are the game's."""
    return overlay(overlay(_ANY_GAME, own), _TRPO if str(algo).strip().lower() == "trpo" else {})
