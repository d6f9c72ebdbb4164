"""Training on every ordinary shape of game. The games raise at an illegal move."""

import sys

import numpy as np
import pytest
from gymnasium import spaces
from shaped_games import (
    SHAPES,
    Annuity,
    Cues,
    DiscreteObservation,
    EndsEarly,
    Knockout,
    MaskInInfo,
    NoMask,
    OneSeat,
    ThreeSeats,
)

from coev import CoevError, evaluate, make_player
from coev.games.base import DRAW, LOSS, WIN
from coev.games.flat import outcomes_of
from coev.training.sb3.vec_env import EpisodeVecEnv


@pytest.fixture
def ledger(monkeypatch):
    """The real VecEnv, watched. An entry is the learner's seat, its pay, and whether it was bootstrapped."""
    games, running, step = {}, {}, EpisodeVecEnv.step_wait

    def watched(self):
        seats = self._episodes.seats.copy()
        observations, rewards, dones, infos = step(self)
        for row, reward in enumerate(rewards.tolist()):
            running[row] = running.get(row, 0) + reward
            if dones[row]:
                games.setdefault(row, []).append((seats[row], running.pop(row), "TimeLimit.truncated" in infos[row]))
        return observations, rewards, dones, infos

    monkeypatch.setattr(EpisodeVecEnv, "step_wait", watched)
    return games


@pytest.mark.parametrize("shape", SHAPES)
def test_the_learner_is_paid_what_last_paid_and_reaches_the_best_return(shape, quick_train, ledger):
    envs = []

    def env_fn():
        envs.append(shape())
        return envs[-1]

    result = quick_train(env_fn=env_fn, total_steps=2048, learning_rate=0.01, gamma=0.5, eval_games=60)
    assert result.eval["random"].mean_return == pytest.approx(shape.best_return)

    training_envs = [env for env in envs if len(env.games) > 2]  # Any other plays a game, and may replay one.
    assert len(training_envs) == len(ledger) == 16
    for row, env in enumerate(training_envs):
        finished = env.games[:-1]
        if shape is EndsEarly:  # The games in which the learner had no move are not steps, and are counted apart.
            remaining = iter(finished)
            assert all(any(paid[seat] == total for paid in remaining) for seat, total, _ in ledger[row])
        else:
            totals = [total for _, total, _ in ledger[row]]
            assert totals == [paid[seat] for paid, (seat, _, _) in zip(finished, ledger[row], strict=True)]
    skipped = sum(len(env.games) - 1 for env in training_envs) - sum(map(len, ledger.values()))
    assert result.games_without_a_move == skipped and (skipped > 0) == (shape is EndsEarly)


def test_the_learner_takes_each_of_three_seats_equally_often(quick_train, ledger):
    quick_train(env_fn=ThreeSeats, total_steps=1024)
    counts = np.bincount([seat for games in ledger.values() for seat, _, _ in games])
    assert len(counts) == 3 and np.ptp(counts) <= 16  # One game of each row is still in play.


def test_a_time_limit_is_bootstrapped_and_not_taken_for_an_ending(quick_train):
    grade = quick_train(env_fn=Annuity, total_steps=4096, learning_rate=0.01, ent_coef=0.2).eval["random"]
    assert (grade.mean_return, grade.truncated_rate) == (0.5, 1)


def test_a_seat_that_is_out_is_not_bootstrapped_when_time_runs_out_for_the_rest(quick_train, ledger):
    quick_train(env_fn=Knockout)
    seen = {(seat, bootstrapped) for games in ledger.values() for seat, _, bootstrapped in games}
    assert seen == {(0, True), (1, True), (2, False)}


@pytest.mark.parametrize(
    ("returns", "outcomes"),
    [
        ([2, -1, -1], [WIN, LOSS, LOSS]),
        ([5, 3, 1], [WIN, LOSS, LOSS]),
        ([1, -1, 1, -1], [WIN, LOSS, WIN, LOSS]),
        ([0.1 + 0.2, 0.3], [DRAW, DRAW]),
        ([-1, -2], [WIN, LOSS]),
        ([3], [WIN]),
        ([0], [DRAW]),
        ([-3], [LOSS]),
    ],
)
def test_the_highest_return_wins(returns, outcomes):
    assert outcomes_of(np.array([returns], float)).tolist() == [outcomes]


def test_a_shaped_reward_changes_the_play_and_not_how_it_is_graded(quick_train):
    result = quick_train(env_fn=Cues, total_steps=2048, learning_rate=0.01, reward_transform=lambda reward: -reward)
    assert (result.eval["random"].mean_return, result.eval["random"].win_rate) == (0, 0)


def test_plain_functions_serve_as_seed_model_and_benchmark(quick_train):
    def perfect(observation):
        return observation["observation"].argmax()

    result = quick_train(env_fn=Cues, total_steps=2048, seed_models=[perfect], benchmark_agent=perfect)
    record = result.opponents["pool:perfect"]
    assert record["games"] > 0 and record["wins"] == 0
    assert result.eval["perfect"].win_rate == 0


def test_a_player_takes_its_mask_from_info_and_will_not_guess_it():
    player, cue = make_player("random", MaskInInfo), np.array([1, 0, 0], np.float32)
    assert {player.act(cue, {"action_mask": [0, 1, 0, 1]}) for _ in range(40)} == {1, 3}
    assert make_player(np.argmin, MaskInInfo).act(cue, {"action_mask": [1, 1, 1, 1]}) == 1
    with pytest.raises(CoevError, match="needs an action mask"):
        player.act(cue)
    assert {make_player("random", NoMask, seed).act(cue) for seed in range(40)} == {0, 1, 2, 3}


def altered(base=Cues, **members):
    return type("Odd", (base,), members)


@pytest.mark.parametrize(
    ("env_fn", "reason"),
    [
        (altered(action_space=lambda *_: spaces.Box(-1, 1, (2,))), "actions are continuous"),
        (altered(action_space=lambda *_: spaces.Tuple([spaces.Discrete(2), spaces.Box(0, 1)])), "are continuous"),
        (altered(action_space=lambda *_: spaces.MultiDiscrete([200, 200])), "more than the 16,384 combinations"),
        (altered(action_space=lambda *_: spaces.MultiBinary(10**9)), "more than the 16,384 combinations"),
        (altered(action_space=lambda *_: spaces.MultiDiscrete([3, 3])), "action mask .* does not fit the actions"),
        (altered(cue_space=lambda _: spaces.Sequence(spaces.Discrete(2))), "no fixed size"),
        (altered(show_cue=lambda _: np.zeros(7)), "does not fit the game's space"),
        (altered(legal=lambda _: np.ones(9)), "has 4 actions"),
        (altered(seats=0), "no possible_agents"),
        (lambda: None, "must return a PettingZoo"),
        (lambda shared=[Cues()]: shared[0], "the same env each time"),  # noqa: B008
        (lambda size: Cues(), "cannot be called to make an env"),
    ],
)
def test_a_game_that_cannot_work_is_refused_before_anything_is_written(env_fn, reason, quick_train, tmp_path):
    with pytest.raises(CoevError, match=reason):
        quick_train(env_fn=env_fn)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("env_fn", "reason"),
    [
        (altered(legal=lambda _: np.zeros(4)), "action mask is empty"),
        (altered(show_cue=lambda _: np.full(3, np.nan)), "not finite"),
        (altered(score=lambda self, mover, _: self.points.update({mover: np.inf})), "not a finite number"),
        (altered(_was_dead_step=lambda *_: None), "stays in `agents`"),
        (altered(step=lambda self, _: self.agents.clear()), "no last turn"),
        (altered(DiscreteObservation, show_cue=lambda _: 4), r"observation is 4, .*Discrete\(3, start=5\).* range"),
        (altered(DiscreteObservation, show_cue=lambda _: 8), "observation is 8, .* out of range"),
        (
            altered(cue_space=lambda _: spaces.MultiDiscrete([2, 2]), show_cue=lambda _: np.array([2, 0])),
            r"observation\['observation'\] is \[2, 0\], .* out of range",
        ),
    ],
)
def test_an_env_that_breaks_in_play_is_named_with_the_cause(env_fn, reason):
    with pytest.raises(CoevError, match=reason):
        evaluate("random", "random", env_fn, 2)


def test_a_game_that_never_ends_is_stopped(monkeypatch):
    monkeypatch.setattr("coev.games.adapters.batch._MOST_MOVES", 50)
    with pytest.raises(CoevError, match="make the env truncate"):
        evaluate("random", "random", altered(OneSeat, order=(0,) * 100), 1)


@pytest.mark.parametrize("method", ["__init__", "reset", "step", "observe", "close"])
def test_an_env_that_exits_is_an_error_and_no_success(method, quick_train):
    env_fn = altered(**{method: lambda *_, **__: sys.exit(0)})
    for use in (lambda: evaluate("random", "random", env_fn, 2), lambda: quick_train(env_fn=env_fn)):
        with pytest.raises(CoevError, match=r"test_shapes.py, line \d+, called sys.exit\(0\)"):
            use()


def test_an_agent_that_exits_is_an_error_and_no_success():
    with pytest.raises(CoevError, match=r"called sys.exit\(\)"):
        evaluate(lambda _: sys.exit(), "random", Cues, 2)


def test_metadata_declares_teams_and_the_score():
    def declaring(**metadata):
        env = altered(seats=4, order=(0, 1, 2, 3))()
        env.metadata |= metadata
        return env

    def perfect(observation):
        return observation["observation"].argmax()

    teams = [["seat_0", "seat_2"], ["seat_1", "seat_3"]]
    grade = evaluate(perfect, lambda _: 3, lambda: declaring(teams=teams, score="mean_return"), 4)
    assert (grade.teams, grade.score, grade.mean_return, grade.win_rate) == ([[0, 2], [1, 3]], "mean_return", 1, 1)
    for metadata, reason in [({"teams": [[0, 1], [2]]}, "must be lists that hold each"), ({"score": "wins"}, "score")]:
        with pytest.raises(CoevError, match=reason):
            evaluate("random", "random", lambda metadata=metadata: declaring(**metadata), 2)
