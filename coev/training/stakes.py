"""Single hands that stand for a match: each starts at a random score, and its points are paid at their worth there."""

from functools import cache

import numpy as np

from coev.support.arrays import Floats, Ints, Seeds
from coev.support.seeds import as_uniform, draws

_USUAL_POINTS = 20  # That a standard hand is won by.
_NO_MATCH = 0.2  # The share of hands that are played for points alone, as they are wherever no score is known.
_NO_POINTS_YET = 0.3


def draw_needs(keys: Seeds, target: int) -> Ints:
    """(games, seats): the points that each seat still needs, or zeros for a hand outside any match."""
    *seats, kind = (as_uniform(draws(keys, index)) for index in (-3, -4, -5))
    scored = np.maximum(np.stack(seats, axis=1) - _NO_POINTS_YET, 0) / (1 - _NO_POINTS_YET) * target
    return (target - scored.astype(np.int64)) * (kind >= _NO_MATCH)[:, None]


@cache
def chances_to_win(target: int) -> Floats:
    """[my need, the rival's need], between even players whose winning scores are geometric."""
    points = np.arange(1, target + 1)
    at_least = (1 - 1 / _USUAL_POINTS) ** (points - 1)
    exactly, chances = at_least / _USUAL_POINTS, np.zeros((target + 1, target + 1))
    chances[0] = 1
    for mine in points:
        for theirs in points:
            after_a_win = at_least[mine - 1] + exactly[: mine - 1] @ chances[1:mine, theirs][::-1]
            chances[mine, theirs] = (after_a_win + exactly[: theirs - 1] @ chances[mine, 1:theirs][::-1]) / 2
    return chances


def worth(points: Floats, mine: Ints, theirs: Ints, target: int) -> Floats:
    """The change in the chance of the match, in units that keep a usual win and loss as far apart as their points."""

    def chance(won: Ints | int, lost: Ints | int) -> Floats:
        return chances_to_win(target)[np.maximum(mine - won, 0), np.maximum(theirs - lost, 0)]

    whole = points.round().astype(np.int64)
    change = chance(np.maximum(whole, 0), np.maximum(-whole, 0)) - chance(0, 0)
    stake = np.maximum(chance(_USUAL_POINTS, 0) - chance(0, _USUAL_POINTS), 1e-9)
    return np.where(mine > 0, change / stake * 2 * _USUAL_POINTS, points)
