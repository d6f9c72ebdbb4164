"""Games and agents outside coev's own loop: the vector env, a player's probabilities, and replays."""

import json
from collections import Counter

import gymnasium
import numpy as np
import pytest
from training_tools import quick

from coev import CoevError, evaluate, load_agent, load_game, make_player, make_vec_env
from coev.envs import gin_rummy


def at_random(info, rng):
    return (rng.random(info["action_mask"].shape) * info["action_mask"]).argmax(axis=1)


def rollout(envs, steps, seed=None):
    rng, (observations, info), found = np.random.default_rng(0), envs.reset(seed=seed), []
    for _ in range(steps):
        assert envs.observation_space.contains(observations) and info["action_mask"].any(axis=1).all()
        observations, rewards, terminated, truncated, info = envs.step(at_random(info, rng))
        found.append((observations, rewards, terminated | truncated, info))
    return found


def test_a_vector_env_pays_what_the_arena_measures():
    envs = gymnasium.wrappers.vector.RecordEpisodeStatistics(make_vec_env("tictactoe", 256, opponent="minimax"))
    ends = [(rewards[over], info) for _, rewards, over, info in rollout(envs, 40) if over.any()]
    assert np.concatenate([paid for paid, _ in ends]).mean() == pytest.approx(
        evaluate("random", "minimax", "tictactoe", 4000).mean_return, abs=0.03
    )
    for paid, info in ends:
        over = info["_final_obs"]
        assert (info["final_info"]["outcome"][over] == paid).all() and (info["episode"]["r"][over] == paid).all()
        assert all(board.sum() >= 5 for board in info["final_obs"][over])


@pytest.mark.parametrize(("features", "actions"), [("observation", 110), ("cards", 26)])
def test_a_vector_env_repeats_with_its_seed(features, actions):
    envs = make_vec_env("gin", 8, opponent="gold", seed=3, features=features)
    assert isinstance(envs, gymnasium.vector.VectorEnv) and envs.single_action_space.n == actions
    first, later, again = (rollout(envs, 30, seed)[-1][0] for seed in (None, None, 3))
    assert np.array_equal(first, again) and not np.array_equal(first, later)


@pytest.mark.parametrize("actions", [[0, 9], [0, -1], [0.0, 1.0], [0]])
def test_a_vector_env_refuses_a_bad_action_and_plays_on(actions):
    envs = make_vec_env("tictactoe", 2)
    _, info = envs.reset()
    with pytest.raises(CoevError, match="action"):
        envs.step(actions)
    assert envs.step(info["action_mask"].argmax(axis=1))[0].sum(axis=1).tolist() == [2, 3]


@pytest.mark.parametrize("agent", ["ace", "ace:sample=true", "gold", "simple", "random"])
def test_a_player_gives_the_probabilities_that_its_moves_follow(agent):
    env = gin_rummy.env()
    env.reset(seed=1)
    seen, player, played = env.last()[0], make_player(agent), Counter()
    probabilities = player.probabilities(seen)
    assert probabilities.shape == (110,) and not probabilities[seen["action_mask"] == 0].any()
    for _ in range(300):
        player.reset()
        played[player.act(seen)] += 1 / 300
    assert [played[action] for action in range(110)] == pytest.approx(probabilities, abs=0.08)


def test_asking_for_probabilities_leaves_a_memory_as_it_would_be(tmp_path):
    quick(tmp_path, total_steps=256, network={"kind": "lstm", "hidden": [8]})
    boards = [{"observation": np.eye(18)[cell].reshape(3, 3, 2), "action_mask": np.ones(9)} for cell in (1, 3, 5)]

    def last_policy(*methods):
        player = make_player(f"{tmp_path}:sample=true", "tictactoe")
        for board in boards[:2]:
            for method in methods:
                getattr(player, method)(board)
        return player.probabilities(boards[2]).tolist()

    assert last_policy("act") == last_policy("probabilities", "probabilities", "act") == last_policy("probabilities")
    assert last_policy("act") != last_policy()


def test_an_agent_that_cannot_say_does_not_guess():
    board = {"observation": np.zeros((3, 3, 2)), "action_mask": np.ones(9)}
    with pytest.raises(CoevError, match="does not say how likely"):
        make_player(lambda observation: 0, "tictactoe").probabilities(board)


@pytest.mark.parametrize(("agent", "game"), [("ace", "gin"), ("minimax", "tictactoe")])
def test_a_replay_is_a_game_that_the_rules_allow(coev, agent, game):
    replay = json.loads(coev("replay", agent, "random", "--game", game, "--seed", 5, "--json").stdout)
    assert replay["agents"] == [agent, "random"] and replay["outcomes"][0] >= 0
    for move in replay["moves"]:
        assert len(move["probabilities"]) == load_game(game).num_actions
        assert sum(move["probabilities"][int(action)] for action in move["legal"]) == pytest.approx(1, abs=1e-5)
        if move["seat"] == 0:
            assert move["probabilities"][move["action"]] == max(move["probabilities"])
    text = coev("replay", agent, "random", "--game", game, "--seed", 5).stdout
    assert text.count("and plays:") == len(replay["moves"]) and f"Seat 0, {load_agent(agent, game).name}, " in text
