"""Means, rates and ratings with 95% intervals, worked out as in coev's own grades and reports."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from coev.arena import ratings as bradley_terry
from coev.arena.evaluation import Evaluation
from coev.arena.intervals import mean_interval, rate_interval
from coev.support.arrays import Floats
from coev.support.errors import CoevError, unknown
from coev.sweep.report import ranking

__all__ = ["Estimate", "mean", "mean_grade", "rate", "ratings"]


class Estimate(NamedTuple):
    """A figure and its 95% interval."""

    value: float
    """The best guess."""
    low: float | None
    """The lower end of the interval, or None if one sample is all that there was."""
    high: float | None
    """The upper end, or None."""


def mean(totals: ArrayLike, counts: ArrayLike | None = None) -> Estimate:
    """The mean of independent samples, such as one score for each seed, with Student's interval.

    Args:
        totals: One number for each sample.
        counts: If each total is a sum, such as the seconds of all the moves of one deal, how many things it adds up.
    """
    value, interval = mean_interval(*_samples(totals, np.ones_like(totals) if counts is None else counts))
    return Estimate(value, *(interval or (None, None)))


def rate(events: ArrayLike, trials: ArrayLike) -> Estimate:
    """The share of trials in which something happened, with Wilson's interval.

    Trials come in independent groups, such as the games of one deal. The interval allows for trials of one group
    being alike, so give each independent trial as a group of its own.

    Args:
        events: How often it happened in each group.
        trials: How often it could have.
    """
    events, trials = _samples(events, trials)
    if ((events < 0) | (events > trials)).any():
        raise CoevError("each count of events must be from 0 to its count of trials")
    value, interval = rate_interval(events, trials, len(trials))
    return Estimate(value, *interval)


def mean_grade(grades: Sequence[Evaluation], metric: str = "win_rate") -> Estimate:
    """The mean of `metric` over runs that differ in their seeds, given one grade for each.

    A few seeds can agree by luck, so the interval is never narrower than the luck of the graded games would make it.
    """
    if not grades:
        raise CoevError("a mean needs one grade or more")
    for grade in grades:
        if metric not in grade.intervals:
            raise unknown("metric", metric, grade.intervals)
    return Estimate(*ranking.mean_grade(list(grades), metric)[:3])


def ratings(grades: Sequence[Evaluation], anchor: str) -> dict[str, Estimate]:
    """A rating on Elo's scale for each agent in `grades`, best first, by Bradley and Terry's model.

    Args:
        grades: Pairings that link every agent to every other, as a round robin does.
        anchor: The name of the agent whose rating is 0.
    """
    pairs = [{grade.agent, grade.opponent} for grade in grades]
    names, linked = set[str]().union(*pairs), {anchor}
    if anchor not in names:
        raise unknown("anchor", anchor, sorted(names))
    for _ in names:
        linked = linked.union(*(pair for pair in pairs if pair & linked))
    if apart := sorted(names - linked):
        raise CoevError(f"no chain of grades links {apart[0]} to {anchor}; grade more pairs")
    return {name: Estimate(*rating) for name, rating in bradley_terry.ratings(grades, anchor).items()}


def _samples(totals: ArrayLike, counts: ArrayLike) -> tuple[Floats, Floats]:
    totals, counts = np.asarray(totals, float), np.asarray(counts, float)
    if totals.ndim != 1 or totals.shape != counts.shape:
        raise CoevError(f"expected one number for each sample, and found the shapes {totals.shape} and {counts.shape}")
    if not counts.sum() > 0:
        raise CoevError("an estimate needs one sample or more")
    return totals, counts
