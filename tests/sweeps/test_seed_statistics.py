"""Intervals over seeds, against SciPy and against simulation."""

import numpy as np
import pytest
from scipy import stats

from coev.sweep.report.statistics import holm, interquartile_mean, mean_over_seeds

SCORES = np.array([0.31, 0.35, 0.29, 0.33, 0.9, 0.34, 0.02, 0.36])


def test_mean_has_students_interval_and_p_value():
    test = stats.ttest_1samp(SCORES, 0)
    assert mean_over_seeds(SCORES) == pytest.approx((SCORES.mean(), *test.confidence_interval(), test.pvalue))


def test_interquartile_mean_ignores_the_outer_quarters():
    assert interquartile_mean(SCORES).value == pytest.approx((0.31 + 0.33 + 0.34 + 0.35) / 4)
    assert interquartile_mean(SCORES[:3]) == mean_over_seeds(SCORES[:3])


@pytest.mark.parametrize("seeds", [3, 5, 8, 20])
@pytest.mark.parametrize("estimate", [mean_over_seeds, interquartile_mean])
def test_intervals_cover_the_truth_about_95_times_in_100(estimate, seeds):
    found = [estimate(scores) for scores in np.random.default_rng(0).normal(size=(2000, seeds))]
    assert 0.925 < np.mean([one.low < 0 < one.high for one in found]) < 0.975


def test_seeds_that_agree_exactly_are_no_surer_than_their_games():
    estimate = mean_over_seeds(np.full(4, 0.02), margins=np.full(4, 0.1))
    assert (estimate.low, estimate.high) == pytest.approx((0.02 - 0.05, 0.02 + 0.05))
    assert estimate.p_value > 0.05


def test_one_seed_has_no_interval():
    assert mean_over_seeds(np.array([0.4]), np.array([0.01])) == (0.4, None, None, 1)


def test_holm_stops_at_the_first_difference_that_fails():
    # In rising order the bars are 0.0125, 0.0167, 0.025 and 0.05.
    assert holm(np.array([0.04, 0.016, 0.03, 0.012])) == [False, True, False, True]
