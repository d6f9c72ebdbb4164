"""A game written on the public interface brings all that Gin Rummy does."""

from typing import ClassVar

import numpy as np
import pytest
from training_tools import advance, new_run

from coev import (
    OVER,
    Agent,
    ArrayGame,
    CoevConfig,
    CoevError,
    Encoded,
    Encoder,
    Narrator,
    Scene,
    check_game,
    evaluate,
    train,
)


class Greedy(Agent):
    def act(self, view):
        return np.full(len(view), 1)


class Lead(Encoder):
    size, version = 1, 7

    def encode(self, view):
        lead = view.observation() @ np.float32([[1], [-1]])
        return Encoded(np.hstack([lead, view.mask()], dtype=np.float32))


class Words(Narrator):
    def scene(self, view, index, legal, canonical=True):
        position = f"You have climbed {view.observation()[index, 0]:.0f}."
        return Scene({"rules": "Climb.", "position": position}, {f"climb {action + 1}": action for action in legal})


class Climb(ArrayGame):
    """Climb 1 or 2 in turn, from a height that chance sets. The first to the top wins."""

    name, num_seats, num_actions, observation_size = "climb", 2, 2, 2
    state = np.dtype([("height", np.int64, 2)])
    defaults: ClassVar = {
        "total_steps": 512,
        "network": {"features": "lead", "hidden": [4]},
        "benchmark_agent": "greedy",
        "eval_games": 40,
        "selection_games": 4,
    }
    experts: ClassVar = {"greedy": Greedy, "slow": lambda observation: 0}
    encoders: ClassVar = {"lead": Lead}
    win_kinds, potential_name, narrator = ("exact",), "height", Words

    def __init__(self, top=8):
        self.top = top

    def describe_rules(self):
        return {"top": self.top}

    def start(self, states, rows, seeds):
        states["height"][rows] = seeds[:, None] % 2

    def play(self, states, rows, actions):
        seats = states["mover"][rows]
        states["height"][rows, seats] += actions + 1
        won = states["height"][rows, seats] >= self.top
        states["returns"][rows[won]] = np.where(np.arange(2) == seats[won, None], 1, -1)
        states["mover"][rows] = np.where(won, OVER, 1 - seats)

    def observe(self, states, rows, seats, observations, masks):
        observations[:] = states["height"][rows[:, None], (seats[:, None] + np.arange(2)) % 2]
        masks[:] = True

    def statistics(self, states, rows, seats):
        return {"exact_rate": states["height"][rows, seats] == self.top}

    def potential(self, states, rows, seats):
        return states["height"][rows, seats]


@pytest.mark.parametrize("game", [Climb, Climb(), f"{__file__}:Climb"], ids=["class", "object", "text"])
def test_a_game_brings_its_defaults_experts_features_and_statistics(tmp_path, game):
    result = train(CoevConfig(game=game, out_dir=tmp_path), progress=False)
    assert (result.game, result.steps, result.benchmark, result.config["network"]["features"]) == (
        "climb",
        512,
        "greedy",
        "lead",
    )
    assert evaluate(tmp_path, "greedy", game, 40).exact_rate == result.eval["greedy"].exact_rate
    assert train(CoevConfig(game=game, out_dir=tmp_path), progress=False) == result


def test_a_game_takes_settings_and_has_its_own_words(coev):
    printed = coev("replay", "greedy", "slow", "--game", f"{__file__}:Climb:top=2").stdout
    assert "You have climbed" in printed and printed.count("and plays: climb 2") == 1


def test_a_game_can_be_imitated(tmp_path):
    imitation = {"method": "dagger", "teacher": "greedy", "games": 200, "rounds": 1, "learning_rate": 0.1}
    result = train(CoevConfig(game=Climb, total_steps=0, imitation=imitation, out_dir=tmp_path), progress=False)
    assert result.imitation["agreement"] == 1


def test_a_game_has_its_own_reward_terms():
    schedule = {"stages": [{"opponents": {"slow": 1}}]}
    run = new_run(game=Climb, reward={"exact": 10, "height": 0.25}, curriculum=schedule)
    run.matchmaker.begin_rollout(0, 1)
    run.episodes.start(run.episodes.rows)
    paid = sum(run.episodes.step(np.ones(32, int))[0] for _ in range(4))
    assert set(paid) == {10 + 8 * 0.25, 1 + 8 * 0.25}  # From 0 it ends on the top, and from 1 above it.
    assert advance(new_run(game=Climb, reward={"shaping": 0.1}))[0]["steps"] == 512
    with pytest.raises(ValueError, match='unknown field "exact"'):
        CoevConfig(game="tictactoe", reward={"exact": 1})


class Unseeded(Climb):
    def start(self, states, rows, seeds):
        states["height"][rows] = np.random.randint(5, size=(len(rows), 2))


class SharesOneGenerator(Climb):
    def start(self, states, rows, seeds):
        states["height"][rows] = np.random.default_rng(seeds.sum()).integers(5, size=(len(rows), 2))


class Stuck(Climb):
    def observe(self, states, rows, seats, observations, masks):
        masks[:] = states["height"][rows, seats, None] < 3


class NoSuchSeat(Climb):
    def start(self, states, rows, seeds):
        states["mover"][rows] = 2


class NoStatistic(Climb):
    win_kinds = ("double",)


@pytest.mark.parametrize(
    ("game", "promise"),
    [
        (Unseeded, "a seed must give the same game again"),
        (SharesOneGenerator, "a seed must give the same game again"),
        (Stuck, "its action mask is empty"),
        (NoSuchSeat, "`mover` must be a seat or OVER"),
        (NoStatistic, "needs a statistic called double_rate"),
    ],
)
def test_the_check_names_the_promise_that_a_game_breaks(game, promise):
    with pytest.raises(CoevError, match=promise):
        check_game(game)


def test_the_check_passes_a_sound_game(coev):
    assert "passed every check" in coev("check", f"{__file__}:Climb").stdout
