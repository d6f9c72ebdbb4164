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
    "n_envs": 2048,
    "n_steps": 8,
    "batch_size": 1024,
    "n_epochs": 1,
    "learning_rate": 5e-3,
    "gamma": 1.0,
    "gae_lambda": 0.8,
    "ent_coef": 0.005,
    "eval_games": 20_000,
    "selection_games": 8192,
}


def _league(random: float, pool: float, itself: float) -> dict[str, Any]:
    opponents = {"random": random, "pool": pool, "self": itself}
    first = {"name": "random", "until": 0.02, "opponents": {"random": 1}}
    return {"stages": [first, {"name": "league", "opponents": opponents}], "sample": True}


_TICTACTOE = {
    "total_steps": 1_000_000,
    "network": {"hidden": [128, 64], "activation": "relu"},
    "curriculum": _league(random=0.3, pool=0.2, itself=0.5),
    "benchmark_agent": "minimax",
    "n_envs": 512,
    "n_steps": 8,
    "batch_size": 512,
    "n_epochs": 2,
    "learning_rate": 3e-3,
    "gamma": 1.0,
    "ent_coef": 0.2,  # So that it keeps meeting the rare lines that minimax also plays.
    "eval_games": 10_000,
    "selection_games": 2000,
}

_CONNECT_FOUR = {
    "total_steps": 1_000_000,
    "network": {"kind": "lines"},
    "curriculum": _league(random=0.1, pool=0.2, itself=0.7),
    "benchmark_agent": "mcts",
    "n_envs": 512,
    "n_steps": 8,
    "n_epochs": 1,
    "learning_rate": 5e-3,
    "gamma": 0.97,
    "gae_lambda": 0.7,
    "ent_coef": 0.1,  # With much less, self-play narrows to a few openings and forgets the rest of the game.
    "curve_points": 4,
}

_LEDUC = {
    "total_steps": 1_000_000,
    "network": {"hidden": [64, 64], "activation": "relu"},
    "curriculum": _league(random=0, pool=0.1, itself=0.9),
    "benchmark_agent": "cfr",
    "n_envs": 1024,
    "n_steps": 8,
    "batch_size": 1024,
    "n_epochs": 2,
    "learning_rate": 3e-3,
    "gamma": 1.0,
    "ent_coef": 0.1,
    "keep_best": False,  # The noise of a hand of poker is larger than the differences between late points.
    "eval_games": 100_000,
    "selection_games": 10_000,
}

_BY_GAME = {
    "tictactoe": overlay(_ANY_GAME, _TICTACTOE),
    "connect_four": overlay(_ANY_GAME, _CONNECT_FOUR),
    "leduc": overlay(_ANY_GAME, _LEDUC),
    "gin": _GIN,
    "gin-standard": _GIN | {"reward": {"scale": 0.04, "shaping": 0.04}, "select_by": "mean_return"},
}
_TRPO = {"ent_coef": 0.0, "target_kl": 0.01, "n_epochs": 4}


def defaults_for(game: str, algo: str) -> dict[str, Any]:
    return overlay(_BY_GAME.get(game, _ANY_GAME), _TRPO if algo == "trpo" else {})
