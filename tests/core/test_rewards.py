"""The learner's pay, checked by replaying each of its games in the PettingZoo env."""

import numpy as np
import pytest
from gin_tools import brute_deadwood, play_out
from training_tools import new_run

from coev import load_agent, make_player
from coev.envs import gin_rummy

GAMES_OWN = {"win": "game", "loss": "game", "draw": "game", "shaping": 0}


def episodes(count, plays="gold", **fields):
    """Finished games in which the learner's seat is played by `plays` and the other by gold."""
    schedule = {"stages": [{"opponents": {"gold": 1}}]}
    run = new_run(network={"kind": "mlp", "hidden": [4]}, n_envs=1, curriculum=schedule, **fields)
    game, batch, env = run.agent.game.name, run.episodes.batch, run.learner.algorithm.env
    agent = load_agent(plays, game)
    env.reset()
    for _ in range(count):
        deal = {"deck": batch.hands["deck"][0].tolist(), "dealer": int(batch.hands["dealer"][0])}
        seat, done, rewards, hands = int(run.episodes.seats[0]), False, [], []
        while not done:
            view = batch.view(np.arange(1))
            hands.append(np.flatnonzero(view.native(0)["observation"][0]).tolist())
            _, reward, (done,), _ = env.step(agent.act(view))
            rewards.append(reward[0])
        referee = gin_rummy.env(rules=game)
        referee.reset(options=deal)
        players = {
            f"player_{seat}": make_player(plays, game),
            f"player_{1 - seat}": make_player("gold", game),
        }
        play_out(referee, lambda name, seen, players=players: players[name].act(seen))
        yield seat, rewards, hands, referee.unwrapped.settlement()


def opening_deadwood(hand):
    return brute_deadwood(hand) if len(hand) == 10 else min(brute_deadwood(set(hand) - {card}) for card in hand)


@pytest.mark.parametrize("game", ["gin", "gin-standard"])
def test_the_learner_is_paid_its_own_reward_in_both_seats_whoever_ends_the_hand(game):
    cases = set()
    for seat, rewards, _, settled in episodes(24, game=game, reward=GAMES_OWN | {"scale": 2}):
        assert rewards == pytest.approx([0] * (len(rewards) - 1) + [2 * settled.returns[seat]])
        cases.add((seat, settled.knocker == seat))
    assert len(cases) == 4


@pytest.mark.parametrize(("plays", "paid"), [("gold", 0.25), ("gold:hold_for_gin=true", 7)])
def test_knock_and_gin_payoffs_take_the_place_of_the_win(plays, paid):
    reward = {"knock": 0.25, "gin": 7, "loss": -2, "shaping": 0, "step_penalty": 0.01}
    totals = {round(sum(rewards) + 0.01 * len(rewards), 3) for _, rewards, _, _ in episodes(16, plays, reward=reward)}
    assert totals == {np.float32(paid), np.float32(-2)}


def test_shaping_adds_only_a_constant_of_the_first_position():
    for seat, rewards, hands, settled in episodes(6, gamma=0.9, reward={"shaping": 0.1}):
        discounts = 0.9 ** np.arange(len(rewards))
        unshaped = discounts[-1] * (1 if settled.winner == seat else -1)
        assert discounts @ rewards == pytest.approx(unshaped + 0.1 * opening_deadwood(hands[0]), abs=1e-4)


def test_the_dense_reward_pays_for_the_fall_in_deadwood():
    for seat, rewards, hands, settled in episodes(6, reward={"win": 0, "loss": 0, "shaping": 0, "deadwood": 0.5}):
        assert sum(rewards) == pytest.approx(0.5 * (opening_deadwood(hands[0]) - settled.hands[seat].deadwood))


def test_reward_transform_is_applied_last():
    for seat, rewards, _, settled in episodes(4, reward={"shaping": 0}, reward_transform=lambda paid: 3 * paid + 1):
        assert rewards == [1] * (len(rewards) - 1) + [4 if settled.winner == seat else -2]
