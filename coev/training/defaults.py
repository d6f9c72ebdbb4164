"""The defaults that depend on the game and the algorithm. docs/config.md lists them."""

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
    "n_envs": 64,
    "n_steps": 16,
    "batch_size": 256,
    "n_epochs": 4,
    "learning_rate": 1e-3,
    "gamma": 0.99,
    "gae_lambda": 0.95,
    "ent_coef": 0.01,
    "eval_games": 1000,
    "selection_games": 200,
}

_GIN: dict[str, Any] = {
    "total_steps": 1_500_000,
    "network": {"kind": "scorer"},
    "reward": {"win": 1, "loss": -1, "draw": 0, "shaping": 0.04},
    "curriculum": {
        "stages": [
            {"name": "random", "until": 0.05, "win_rate": 0.9, "opponents": {"random": 1}},
            {"name": "league", "until": 0.4, "opponents": {"pool": 0.3, "self": 0.7}},
            {"name": "self-play", "opponents": {"self": 1}},
        ],
        "pool": {"active": 1},
    },
    "benchmark_agent": "gold",
    "n_envs": 1024,
    "n_steps": 16,
    "batch_size": 1024,
    "n_epochs": 1,
    "learning_rate": 3e-3,
    "gamma": 1.0,
    "gae_lambda": 0.85,
    "ent_coef": 0.005,
    "eval_games": 20_000,
    "selection_games": 8192,
}

_BY_GAME = {
    "gin": _GIN,
    "gin-standard": _GIN | {"reward": {"scale": 0.04, "shaping": 0.04}, "select_by": "mean_return"},
}
_TRPO = {"ent_coef": 0.0, "target_kl": 0.01, "n_epochs": 4}


def defaults_for(game: str, algo: str) -> dict[str, Any]:
    return overlay(_BY_GAME.get(game, _ANY_GAME), _TRPO if algo == "trpo" else {})
