"""95% intervals over seeds. Training is what varies most, so the run is the unit and not the game."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri, stdtr, stdtrit

from coev.support.arrays import Floats


class Estimate(NamedTuple):
    value: float
    low: float | None = None  # One seed gives no interval.
    high: float | None = None
    p_value: float = 1.0  # Two-sided, against a true value of zero.

    def within(self, least: float, most: float) -> "Estimate":
        if self.low is None or self.high is None:
            return self
        return self._replace(low=max(self.low, least), high=min(self.high, most))


def mean_over_seeds(scores: Floats, margins: Floats | None = None) -> Estimate:
    """`scores` is (seeds,). Student's interval, widened as `_trimmed_mean` says."""
    return _trimmed_mean(scores, margins, cut=0)


def interquartile_mean(scores: Floats, margins: Floats | None = None) -> Estimate:
    """The mean of the middle half of `scores`. With fewer than four seeds that is the mean."""
    return _trimmed_mean(scores, margins, cut=len(scores) // 4)


def _trimmed_mean(scores: Floats, margins: Floats | None, cut: int) -> Estimate:
    """The interval is Yuen's (1974), from the winsorised variance. A bootstrap is too narrow for a few seeds.

    `margins` holds the half-width of each score's own interval over games. A few seeds can agree by luck, or all
    lose every game, so the interval is never narrower than the luck of those games alone would make it.
    """
    kept = np.sort(scores)[cut : len(scores) - cut]
    value, count = float(kept.mean()), len(kept)
    if count < 2:
        return Estimate(value)
    squares = np.clip(scores, kept[0], kept[-1]).var() * len(scores)
    error = np.sqrt(squares / (count * (count - 1)))
    floor = 0.0 if margins is None else np.linalg.norm(margins) / len(margins) / ndtri(0.975)
    half = float(max(stdtrit(count - 1, 0.975) * error, ndtri(0.975) * floor))
    tails = stdtr(count - 1, -abs(value) / max(error, 1e-12)), ndtr(-abs(value) / max(floor, 1e-12))
    return Estimate(value, value - half, value + half, 2 * float(max(tails)))


def holm(p_values: Floats) -> list[bool]:
    """Which of several differences stand, with at most a 5% chance that any false one does (Holm, 1979)."""
    order = np.argsort(p_values)
    stands = np.empty(len(order), bool)
    stands[order] = np.logical_and.accumulate(p_values[order] < 0.05 / np.arange(len(order), 0, -1))
    return stands.tolist()
