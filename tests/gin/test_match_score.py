import numpy as np
import pytest

from coev import CoevConfig, load_agent, train
from coev.envs.base import OVER
from coev.envs.registry import load_game
from coev.support.seeds import draws
from coev.training.stakes import chances_to_win, draw_needs, worth

STANDARD = load_game("gin-standard")


def test_in_a_match_each_seat_sees_what_it_and_its_rival_need():
    batch, row, gold = STANDARD.matches(100).batch(1), np.arange(1), load_agent("gold", STANDARD)
    batch.reset(row, draws(5, row), draws(6, row))
    seen = set()
    while batch.mover[0] != OVER:
        view, seat = batch.view(row), batch.mover[0]
        assert view.needs().tolist() == [[100 - batch.scores[0, seat], 100 - batch.scores[0, 1 - seat]]]
        seen.add(tuple(view.needs()[0]))
        batch.step(row, gold.act(view))
    assert (100, 100) in seen
    assert len(seen) > 4


def test_outside_a_match_no_points_are_needed():
    batch, rows = STANDARD.batch(3), np.arange(3)
    batch.reset(rows, draws(5, rows), draws(6, rows))
    assert not batch.view(rows).needs().any()


def test_the_chances_of_a_match_are_those_of_playing_it_out():
    chances, random = chances_to_win(100), np.random.default_rng(0)
    np.testing.assert_allclose((chances + chances.T)[1:, 1:], 1)
    points, mine = random.geometric(1 / 20, (20_000, 40)), random.random((20_000, 40)) < 0.5
    first = [((points * side).cumsum(axis=1) < need).sum(axis=1) for side, need in ((mine, 30), (~mine, 80))]
    assert chances[30, 80] == pytest.approx((first[0] < first[1]).mean(), abs=0.01)


def test_points_past_the_end_of_a_match_are_worth_nothing_more():
    needs = np.array([5, 5, 5, 0, 100, 100]), np.array([5, 5, 5, 0, 100, 100])
    assert worth(np.array([5.0, 60, -5, 37, 20, -20]), *needs, 100) == pytest.approx([20, 20, -20, 37, 20, -20])


def test_training_draws_every_score_and_some_hands_outside_a_match():
    needs = draw_needs(draws(0, np.arange(20_000)), 100)
    assert np.unique(needs).tolist() == list(range(101))
    assert ((needs[:, 0] == 0) == (needs[:, 1] == 0)).all()


def test_a_run_for_matches_learns_weights_for_the_score(tmp_path):
    fields = {"game": "gin-standard", "network": {"match_score": True}, "eval_games": 2, "selection_games": 2}
    for name, reward in (("hands", {}), ("matches", {"match_to": 100})):
        train(CoevConfig(total_steps=2048, reward=reward, keep_best=False, out_dir=tmp_path / name, **fields))
    hands, matches = (load_agent(tmp_path / name, STANDARD) for name in ("hands", "matches"))
    assert matches.encoder.version == "1+score 1"
    assert (hands.network.value_net[0].weight[:, :9] != matches.network.value_net[0].weight[:, :9]).any(dim=0).all()


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"reward": {"match_to": 100}, "network": {"match_score": True}}, "for gin-standard"),
        ({"game": "gin-standard", "reward": {"match_to": 100}}, "set network.match_score"),
        ({"network": {"kind": "mlp", "match_score": True}}, 'features = "cards"'),
    ],
)
def test_a_score_that_cannot_work_is_refused(fields, cause):
    with pytest.raises(ValueError, match=cause):
        CoevConfig(**fields)
