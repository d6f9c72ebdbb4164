"""Ratings from a round robin: Bradley and Terry's model, on Elo's scale."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit, ndtri

from coev.arena.evaluation import Evaluation

_ELO = 400 / np.log(10)


class Rating(NamedTuple):
    value: float
    low: float
    high: float


def ratings(grades: Sequence[Evaluation], anchor: str) -> dict[str, Rating]:
    """Best first, with `anchor` at 0. A draw is half a win, and each pairing gets one more, so no rating is infinite.

    The 95% intervals count games as independent. Mirrored deals do better than that, so they err on the wide side.
    """
    names = list(dict.fromkeys([anchor, *(name for grade in grades for name in (grade.agent, grade.opponent))]))
    sides = np.array([[(name == grade.agent) - (name == grade.opponent) for name in names[1:]] for grade in grades])
    games = np.array([grade.games + 1 for grade in grades])
    points = np.array([grade.games * (grade.win_rate + grade.draw_rate / 2) + 0.5 for grade in grades])
    strengths = np.zeros(len(names) - 1)
    for _ in range(100):  # Newton's method, in short steps.
        probabilities = expit(sides @ strengths)
        covariance = np.linalg.inv(sides.T * (games * probabilities * (1 - probabilities)) @ sides)
        strengths += np.clip(covariance @ sides.T @ (points - games * probabilities), -1, 1)
    values, halves = _ELO * strengths, _ELO * ndtri(0.975) * np.sqrt(covariance.diagonal())
    found = {anchor: Rating(0.0, 0.0, 0.0)}
    for name, value, half in zip(names[1:], values.tolist(), halves.tolist(), strict=True):
        found[name] = Rating(value, value - half, value + half)
    return dict(sorted(found.items(), key=lambda item: -item[1].value))
