import json

import numpy as np
import pytest
from scipy import stats

from coev import CoevError, evaluate
from coev.arena.contest import ContestSettings, contest
from coev.arena.intervals import mean_interval, rate_interval, wilson
from coev.games.registry import load_game
from coev.roster.loading import load_agent
from coev.support.seeds import Stream, deal_seeds


def without_time(grade):
    return grade.model_dump(exclude={"seconds"})


def test_wilson_matches_scipy():
    expected = stats.binomtest(34, 100).proportion_ci(method="wilson")
    assert wilson(0.34, 100) == pytest.approx((expected.low, expected.high))


def test_the_mean_interval_matches_scipy():
    totals = np.array([1.0, 4, 2, 8, 5])
    expected = stats.ttest_1samp(totals / 2, 0).confidence_interval()
    assert mean_interval(totals, np.full(5, 2.0))[1] == pytest.approx((expected.low, expected.high))


def test_the_rate_interval_covers_the_truth_when_the_games_of_a_deal_go_together():
    rng, covered = np.random.default_rng(0), 0
    for _ in range(1000):
        wins = rng.binomial(2, rng.choice([0.05, 0.75], 200)).astype(float)
        low, high = rate_interval(wins, np.full(200, 2.0), 200)[1]
        covered += low <= 0.4 <= high
    assert 935 <= covered <= 965


def test_one_deal_repeated_gets_the_interval_of_one_game():
    assert rate_interval(np.full(500, 2.0), np.full(500, 2.0), distinct_deals=1) == (1, wilson(1, 1))


def test_each_deal_is_played_from_both_seats():
    grade = evaluate("gold", "gold", games=1001)
    assert (grade.games, grade.win_margin) == (1002, 0)
    assert grade.win_rate + grade.loss_rate + grade.dead_rate == pytest.approx(1)
    assert grade.win_rate == pytest.approx(grade.knock_rate + grade.gin_rate)


def test_results_do_not_depend_on_threads_or_batch_size():
    game = load_game("gin")
    agents = load_agent("simple"), load_agent("random")
    alone = contest(game, *agents, ContestSettings(games=600, openings=2))
    game.batch_size = 70
    assert without_time(contest(game, *agents, ContestSettings(games=600, openings=2, threads=3))) == without_time(
        alone
    )
    assert contest(game, *agents, ContestSettings(games=600, openings=2, seed=1)).mean_length != alone.mean_length


def test_neighbouring_seeds_and_different_streams_share_no_deals():
    seeds = np.concatenate([deal_seeds(stream, seed, np.arange(5000)) for stream in Stream for seed in range(4)])
    batch = load_game("gin").batch(len(seeds))
    batch.reset(np.arange(len(seeds)), seeds, seeds)
    assert len(np.unique(batch.hands["held"], axis=0)) == len(seeds)


def test_every_card_is_as_likely_in_every_place():
    batch, seeds = load_game("gin").batch(20_000), deal_seeds(Stream.GRADING, 0, np.arange(20_000))
    batch.reset(np.arange(len(seeds)), seeds, seeds)
    counts = np.stack([np.bincount(place) for place in batch.hands["deck"].T])
    assert stats.chi2_contingency(counts).pvalue > 0.001


def test_a_function_is_an_agent():
    def first_legal(seen):
        return seen["action_mask"].argmax()

    assert evaluate("gold", first_legal, games=20).opponent == "first_legal"


@pytest.mark.parametrize(("answer", "cause"), [(0, "stubborn chose an illegal action 0"), (None, "integer action")])
def test_an_agents_illegal_move_is_an_error_that_names_it(answer, cause):
    def stubborn(seen):
        return answer

    with pytest.raises(CoevError, match=cause):
        evaluate(stubborn, "gold", games=2)


def test_eval_json_is_one_object(coev):
    done = coev("eval", "gold", "random", "--games", "2e2", "--json")
    grade = json.loads(done.stdout)
    assert (done.returncode, grade["games"], grade["game"]) == (0, 200, "gin")
    assert grade["ci95"][0] < grade["win_rate"] <= grade["ci95"][1] <= 1
    assert {"loss_rate", "mean_return", "mean_length", "gin_rate", "dead_rate", "seconds"} <= grade.keys()
