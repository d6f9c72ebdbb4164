"""Leduc poker: OpenSpiel's game, with defaults that suit it."""

from typing import ClassVar

from coev.classics.curricula import league
from coev.games.adapters.openspiel import OpenSpielGame
from coev.games.adapters.spiel_words import SpielNarrator
from coev.support.optional import require


class LeducNarrator(SpielNarrator):
    def rules(self, game: OpenSpielGame) -> str:
        return (
            "The game is Leduc poker. Cards 0 and 1 are jacks, 2 and 3 queens, 4 and 5 kings. You hold one, and one is "
            "shown after the first round of betting. A pair beats a high card. Bets are 2 and then 4, at most two a "
            "round. In a round's list, 0 is a fold, 1 a call and 2 a raise."
        )


class Leduc(OpenSpielGame):
    score = "mean_return"
    narrator = "coev.classics.leduc:LeducNarrator"
    defaults: ClassVar = {
        "total_steps": 1_000_000,
        "network": {"hidden": [64, 64], "activation": "relu"},
        "curriculum": league(random=0, pool=0.1, itself=0.9),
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

    def __init__(self) -> None:
        super().__init__(require("pyspiel", "the game leduc").load_game("leduc_poker"), text="leduc_poker")
