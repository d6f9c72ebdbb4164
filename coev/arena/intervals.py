"""95% intervals. The games of one deal are not independent, so the deal is the unit throughout."""

import numpy as np
from scipy.special import ndtri, stdtrit

from coev.support.arrays import Floats

Interval = tuple[float, float]


def wilson(rate: float, trials: float) -> Interval:
    """Wilson's score interval for a rate seen over independent trials."""
    pull = ndtri(0.975) ** 2 / trials
    centre = (rate + pull / 2) / (1 + pull)
    half = np.sqrt(pull * (rate * (1 - rate) + pull / 4)) / (1 + pull)
    return float(np.clip(centre - half, 0, rate)), float(np.clip(centre + half, rate, 1))


def _ratio(totals: Floats, counts: Floats) -> tuple[float, float]:
    """The ratio of the sums and its variance, by the delta method."""
    ratio = totals.sum() / counts.sum()
    if len(totals) < 2:
        return float(ratio), 0.0
    return float(ratio), float(np.var(totals - ratio * counts, ddof=1) / len(totals) / counts.mean() ** 2)


def rate_interval(events: Floats, trials: Floats, distinct_deals: int) -> tuple[float, Interval]:
    """`events` and `trials` are (deals,). Wilson's interval on the effective number of trials.

    When every deal gives the same share there is no spread to measure, and each distinct deal counts as
    one trial. So one game repeated a thousand times gets the interval of one game.
    """
    rate, variance = _ratio(events, trials)
    return rate, wilson(rate, rate * (1 - rate) / variance if variance > 1e-20 else distinct_deals)


def mean_interval(totals: Floats, counts: Floats) -> tuple[float, Interval | None]:
    """`totals` and `counts` are (deals,). Student's interval; a single deal has none."""
    mean, variance = _ratio(totals, counts)
    if len(totals) < 2:
        return mean, None
    half = float(stdtrit(len(totals) - 1, 0.975) * np.sqrt(variance))
    return mean, (mean - half, mean + half)
