"""Compound actions, and seats with different spaces. Gymnasium's own `contains` and `sample` are the referees."""

import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple, flatten
from pettingzoo import ParallelEnv

from coev import CoevError, evaluate, make_player

NESTED = Dict({"aim": Tuple([Discrete(2, start=-1), MultiBinary(1)]), "run": MultiDiscrete([3], start=[4])})


def flags(*values):
    return np.array(values, np.int8)


def plain(space, action):
    assert space.contains(action), f"{action!r} is not in {space}"
    return tuple(flatten(space, action))


class Pick(ParallelEnv):
    """One move each. A seat scores for playing its `goal`."""

    def __init__(self, actions, mask=None, goals=None, observations=None, played=None):
        self.possible_agents, self.mask = ["left", "right"], mask
        self.actions, self.goals, self.observations = (
            dict(zip(self.possible_agents, pair if isinstance(pair, list) else [pair] * 2, strict=True))
            for pair in (actions, goals, observations or Discrete(1))
        )
        self.played = set() if played is None else played

    def observation_space(self, agent):
        return self.observations[agent]

    def action_space(self, agent):
        return self.actions[agent]

    def reset(self, seed=None, options=None):
        self.agents = list(self.possible_agents)
        self.shown = {agent: np.zeros(space.shape, space.dtype)[()] for agent, space in self.observations.items()}
        return self.shown, {agent: {} if self.mask is None else {"action_mask": self.mask} for agent in self.agents}

    def step(self, actions):
        seats, self.agents, rewards = self.agents, [], {}
        for seat in seats:
            space, goal = self.actions[seat], self.goals[seat]
            self.played.add(move := plain(space, actions[seat]))
            rewards[seat] = goal is not None and move == plain(space, goal)
        return self.shown, rewards, dict.fromkeys(seats, True), dict.fromkeys(seats, False), {}


@pytest.mark.parametrize(
    ("space", "mask", "count"),
    [
        (Discrete(3, start=-1), None, 3),
        (Discrete(3, start=5), flags(0, 1, 1), 2),
        (MultiDiscrete([3, 2]), None, 6),
        (MultiDiscrete([[2, 1], [2, 2]], start=[[1, 0], [-1, 7]]), None, 8),
        (MultiDiscrete([3, 2]), (flags(1, 0, 1), flags(0, 1)), 2),
        (MultiBinary(3), None, 8),
        (MultiBinary(3), flags(0, 1, 2), 2),
        (Tuple([Discrete(2), Discrete(2)]), (flags(1, 1), flags(0, 1)), 2),
        (NESTED, None, 12),
        (NESTED, {"aim": (flags(0, 1), flags(2)), "run": (flags(1, 0, 1),)}, 4),
    ],
)
def test_the_env_and_a_player_get_just_the_actions_that_gymnasium_samples(space, mask, count):
    space.seed(0)
    expected, played = {plain(space, space.sample(mask)) for _ in range(200)}, set()
    evaluate("random", "random", lambda: Pick(space, mask, played=played), 100)
    player, info = make_player("random", lambda: Pick(space, mask)), {} if mask is None else {"action_mask": mask}
    assert played == {plain(space, player.act(0, info)) for _ in range(200)} == expected
    assert len(expected) == count


@pytest.mark.parametrize(
    ("mask", "legal"),
    [
        (flags(1, 0, 1, 0, 1), [[0, 1], [2, 1]]),
        (flags(0, 1, 0, 0, 1, 0), [[0, 1], [2, 0]]),
        (flags([0, 1], [0, 0], [1, 0]), [[0, 1], [2, 0]]),
    ],
)
def test_a_flat_mask_is_by_part_or_by_combination(mask, legal):
    space, played = MultiDiscrete([3, 2]), set()
    evaluate("random", "random", lambda: Pick(space, mask, played=played), 40)
    assert played == {plain(space, np.array(action)) for action in legal}


def test_a_mask_that_can_be_read_in_two_ways_is_refused():
    with pytest.raises(CoevError, match="by combination or by part"):
        evaluate("random", "random", lambda: Pick(MultiDiscrete([2, 2]), flags(1, 0, 0, 1)), 2)


def test_a_function_agent_answers_in_the_envs_own_form():
    goal = {"aim": (0, flags(1)), "run": np.array([6])}
    mask = {"aim": (flags(0, 1), flags(2)), "run": (flags(1, 0, 1),)}

    def grade(action):
        return evaluate(lambda _: action, "random", lambda: Pick(NESTED, mask, goal), 2)

    assert grade(goal).mean_return == 1
    for action, reason in [(3, "must return an action of Dict"), (goal | {"run": [5]}, "its mask forbids it")]:
        with pytest.raises(CoevError, match=reason):
            grade(action)


def test_one_network_learns_seats_with_different_spaces(quick_train):
    def env_fn():
        return Pick(
            [Discrete(2, start=1), MultiDiscrete([3, 2])], None, [2, np.array([2, 0])], [Discrete(2), Box(0, 1, (3,))]
        )

    result = quick_train(env_fn=env_fn, total_steps=1024, learning_rate=0.01)
    assert result.eval["random"].mean_return == 1
    assert make_player(result.out_dir, env_fn, seat="left").act(0) == 2
    assert make_player(result.out_dir, env_fn).act(np.zeros(3, np.float32)).tolist() == [2, 0]


def test_a_player_asks_for_its_seat_when_the_observation_does_not_tell():
    def env_fn():
        return Pick([Discrete(1, start=3), Discrete(2, start=7)])

    with pytest.raises(CoevError, match="give make_player a `seat`"):
        make_player("random", env_fn).act(0)
    assert make_player("random", env_fn, seat=0).act(0) == 3
