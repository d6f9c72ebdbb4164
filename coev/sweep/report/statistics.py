"""95% intervals over seeds. Training is what varies most, so the run is the unit and not the game."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri, stdtr, stdtrit

from coev.support.arrays import Floats

MOST_SEEDS = 500  # Past which `seeds_needed` gives no figure.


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


def over_looks(scores: Floats, margins: Floats, looks: tuple[int, ...]) -> tuple[float, float]:
    """The mean and p-value of the most telling look that has been reached, where a look tests the first few `scores`.

    The p-value is multiplied by the number of looks planned, so it holds whenever the seeds stop. More seeds can
    only lower it, so Holm's method never takes a verdict back (Maurer and Bretz, 2013).
    """
    reached = [mean_over_seeds(scores[:look], margins[:look]) for look in looks if look <= len(scores)]
    best = min(reached, key=lambda estimate: estimate.p_value, default=Estimate(0.0))
    return best.value, min(1.0, len(looks) * best.p_value)


def seeds_needed(scores: Floats, margins: Floats, tests: int) -> int | None:
    """How many in all would show a mean and a spread like these four times in five, as one of so many `tests`."""
    spread = max(scores.std(ddof=1), np.sqrt(np.mean(margins**2)) / ndtri(0.975))
    counts = np.arange(len(scores) + 1, MOST_SEEDS + 1)
    reach = stdtrit(counts - 1, 1 - 0.025 / tests) + stdtrit(counts - 1, 0.8)
    return next(iter(counts[abs(scores.mean()) * np.sqrt(counts) > reach * spread].tolist()), None)
