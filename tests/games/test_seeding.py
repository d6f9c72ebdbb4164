"""Envs that ignore their seed."""

import random

import numpy as np
import pytest
import torch
from gymnasium import spaces
from pettingzoo import ParallelEnv
from safetensors.numpy import load_file

from coev import evaluate

DRAWS = {
    "random": lambda: random.random(),
    "numpy": lambda: np.random.normal(),
    "torch": lambda: torch.rand(()).item(),
}


class Toss(ParallelEnv):
    """No move matters, so a deal played from both seats is one win and one loss of the same stake."""

    def __init__(self, draw, when="reset"):
        self.possible_agents, self.draw, self.when = ["north", "south"], draw, when
        self.toss("init")

    def toss(self, now):
        if now == self.when:
            self.stake = self.draw() - 0.5

    def observation_space(self, agent):
        return spaces.Discrete(2)

    action_space = observation_space

    def reset(self, seed=None, options=None):
        self.agents, self.rounds = list(self.possible_agents), 0
        self.toss("reset")
        return dict.fromkeys(self.agents, 0), {agent: {} for agent in self.agents}

    def step(self, actions):
        seats, self.rounds = self.agents, self.rounds + 1
        self.toss(f"round {self.rounds}")
        over = self.rounds == 2
        self.agents, rewards = ([], {"north": self.stake, "south": -self.stake}) if over else (seats, {})
        return dict.fromkeys(seats, 1), rewards, dict.fromkeys(seats, over), dict.fromkeys(seats, False), {}


def seed_all(seed):
    random.seed(seed)
    np.random.seed(seed)
    torch.manual_seed(seed)


@pytest.mark.parametrize("when", ["init", "reset", "round 2"])
@pytest.mark.parametrize("library", DRAWS)
def test_draws_from_a_global_generator_follow_the_deal_and_leave_the_callers_alone(library, when):
    seed_all(1)
    untouched = [draw() for draw in DRAWS.values()]
    grades = []
    for seed, threads in ((0, 2), (1, 1)):
        seed_all(seed)
        grade = evaluate("random", "random", lambda: Toss(DRAWS[library], when), 140, threads=threads)
        grades.append(grade.model_dump(exclude={"seconds"}))
    assert [draw() for draw in DRAWS.values()] == untouched
    assert grades[0] == grades[1]
    assert (grade.win_rate, grade.mean_return, grade.distinct_games, grade.notes) == (0.5, 0, 140, [])


def test_training_on_global_draws_repeats_with_or_without_workers(quick_train):
    runs = [
        quick_train(f"with{workers}", env_fn=lambda: Toss(np.random.normal, "round 1"), workers=workers)
        for workers in (0, 1)
    ]
    np.testing.assert_equal(*(load_file(run.out_dir / "last.safetensors") for run in runs))


@pytest.mark.parametrize("when", ["init", "reset", "round 2"])
@pytest.mark.parametrize("seed", [None, 0])
def test_a_grade_says_so_when_the_env_has_a_generator_of_its_own(seed, when):
    shared = np.random.default_rng(seed)
    grade = evaluate("random", "random", lambda: Toss(shared.random, when), 20)
    assert "ignores reset(seed=)" in grade.notes[0] and "see its notes" in str(grade)


def test_training_says_so_once_at_its_first_curve_point(quick_train, capsys):
    said = []
    result = quick_train(
        env_fn=lambda: Toss(np.random.default_rng().random),
        curve_points=2,
        callbacks=[lambda _: said.append(capsys.readouterr().err.count("ignores reset(seed=)"))],
    )
    assert said == [0, 1] and "ignores" not in capsys.readouterr().err
    assert "ignores reset(seed=)" in result.eval["random"].notes[0]
