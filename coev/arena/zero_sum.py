"""Whether one side's gain is the other's loss, and in which score."""

from typing import Literal, NamedTuple

import numpy as np

from coev.agents.uniform import RandomAgent
from coev.arena.contest import ContestSettings, contest
from coev.games.adapters.openspiel import OpenSpielGame
from coev.games.base import Game
from coev.games.teams import num_sides
from coev.support.arrays import Floats
from coev.support.errors import CoevError
from coev.support.seeds import Stream

_SAMPLED_GAMES = 64


class Stakes(NamedTuple):
    score: Literal["mean_return", "win_margin"]
    even: float = 0.0  # What each side scores against its equal.


def check_two_sides(game: Game, user: str) -> None:
    if (sides := num_sides(game)) != 2:
        remedy = "; if its seats play as two teams, give them" if game.num_seats > 2 else ""
        raise CoevError(f"{user} needs two sides, and {game.name} has {sides}{remedy}")


def stakes_of(game: Game, user: str) -> Stakes:
    """Or an error that says that `user` needs a zero-sum game. One that does not say is judged by random play."""
    check_two_sides(game, user)
    if game.score == "win_rate":
        return Stakes("win_margin")
    totals: list[Floats] = []
    settings, anyone = ContestSettings(games=_SAMPLED_GAMES), RandomAgent()
    contest(
        game, anyone, anyone, settings, Stream.SELECTION, lambda batch, *_: totals.append(batch.returns.sum(axis=1))
    )
    total = np.concatenate(totals)
    if (isinstance(game, OpenSpielGame) and not game.is_zero_sum) or not np.allclose(total, total[0], atol=1e-6):
        raise CoevError(f"{user} needs a zero-sum game, and in {game.name} one side's gain is not the other's loss")
    return Stakes("mean_return", round(float(total[0]) / 2, 9))
