import pickle

import numpy as np
import pytest
from gin_tools import cards, legal, play_out, stacked_deck
from pettingzoo.test import api_test, seed_test

from coev import CoevError, make_player
from coev.envs import gin_rummy


@pytest.mark.filterwarnings("ignore::UserWarning")  # They advise against Dict observations, which the original had.
@pytest.mark.parametrize("options", [{}, {"opponents_hand_visible": True}, {"rules": "gin-standard"}])
def test_pettingzoos_own_checks_pass(options):
    api_test(gin_rummy.env(**options), num_cycles=500)
    seed_test(lambda: gin_rummy.env(**options), num_cycles=200)


@pytest.mark.parametrize(("spec", "paid"), [("gold", 0.7), ("gold:hold_for_gin=true", 3.0)])
def test_custom_rewards_are_paid_after_seeded_and_unseeded_resets(spec, paid):
    env, player = gin_rummy.env(knock_reward=0.7, gin_reward=3.0), make_player(spec)
    for seed in (1, None, 2, None):
        env.reset(seed=seed)
        assert max(play_out(env, lambda _, seen: player.act(seen)).values()) == paid


def test_the_waiting_seat_sees_its_own_hand_and_no_moves():
    env, player = gin_rummy.env(), make_player("gold")
    first, second = "AS 3S 5S 7S 9S JS KS 2H 4H 6H 8H", "AD 3D 5D 7D 9D JD KD 2C 4C 6C"
    env.reset(options={"deck": stacked_deck(first, second), "dealer": 1})
    assert np.flatnonzero(env.observe("player_1")["observation"]).tolist() == sorted(cards(second))

    def choose(agent, seen):
        waiting = env.observe("player_1" if agent == "player_0" else "player_0")
        assert not (waiting["observation"][0] & seen["observation"][0]).any()
        assert legal(waiting) == []
        return player.act(seen)

    play_out(env, choose)


@pytest.mark.parametrize(
    ("action", "cause"),
    [(2, r"2 \(draw\); the legal ones are \["), (110, "no such"), (-1, "no such"), (2.5, "integer")],
)
def test_an_illegal_action_is_named_and_changes_nothing(action, cause):
    env = gin_rummy.env(render_mode="ansi")
    env.reset(seed=0)
    before = env.render()
    with pytest.raises(CoevError, match=cause):
        env.step(action)
    assert env.render() == before


@pytest.mark.parametrize(("options", "cause"), [({"deck": [0] * 52}, "exactly once"), ({"dealer": 2}, "0 or 1")])
def test_bad_reset_options_are_refused(options, cause):
    with pytest.raises(CoevError, match=cause):
        gin_rummy.env().reset(options=options)


def test_settings_of_the_other_rule_set_are_refused():
    with pytest.raises(CoevError, match="knock_reward"):
        gin_rummy.env(rules="gin-standard", knock_reward=1)


def test_the_render_shows_melds_and_deadwood():
    env = gin_rummy.env(render_mode="ansi")
    deck = stacked_deck("AS 2S 3S 7S 7H 7D KS 2H 4H 6H 9H", "AD 3D 5D 8D 9D JD KD 2C 4C 6C")
    env.reset(options={"deck": deck, "dealer": 1})
    assert "player_0: [7S 7H 7D] [AS 2S 3S] KS 2H 4H 6H 9H (deadwood 31)" in env.render()


def test_a_pickled_env_keeps_its_settings():
    env = pickle.loads(pickle.dumps(gin_rummy.raw_env(rules="gin-standard", knock_limit=3)))
    assert env.game.describe_rules()["knock_limit"] == 3
