"""coev's own PPO, against stable-baselines3 and against sums done by hand."""

import numpy as np
import pytest
import torch
from training_tools import advance, new_run

from coev import CoevConfig
from coev.training.ppo.rollouts import Collector

AGAINST_RANDOM = {"stages": [{"opponents": {"random": 1}}]}
SELF_PLAY = {"stages": [{"opponents": {"self": 1}}]}


@pytest.mark.parametrize("game", ["gin", "tictactoe"])
def test_against_others_it_makes_the_updates_of_stable_baselines3(game):
    fields = {"game": game, "curriculum": AGAINST_RANDOM, "batch_size": 4096, "n_epochs": 2, "gamma": 0.9}
    ours, theirs = new_run(**fields, every_seat=True), new_run(**fields)
    (found,), (expected,) = advance(ours), advance(theirs)
    for name in ("games", "entropy", "policy_loss", "value_loss", "explained_variance", "clip_fraction"):
        assert found[name] == pytest.approx(expected[name], abs=1e-5), name
    torch.testing.assert_close(ours.agent.network.state_dict(), theirs.agent.network.state_dict(), atol=2e-4, rtol=0)


def test_each_seat_is_paid_along_its_own_chain_and_no_decision_is_lost_between_rollouts():
    run = new_run(game="tictactoe", every_seat=True, curriculum=SELF_PLAY)
    run.matchmaker.begin_rollout(0, 1)
    turns, network, gamma, trace = run.learner._collector._turns, run.agent.network, 0.9, 0.7
    collector, play, steps = Collector(turns, network, 3, gamma, trace), turns.play, []

    def noting(choices, logits):
        turn = collector._turn
        rewards, over, following = play(choices, logits)
        steps.append((turn.seats, network.values(turn.inputs)[:, 0], rewards, over, following))
        return rewards, over, following

    def by_hand(game, step):
        """The advantage from the steps so far, or None if the seat has not yet come to move again."""
        seat, value = steps[step][0][game], steps[step][1][game].item()
        for later, (_, _, rewards, over, following) in enumerate(steps[step:], start=step + 1):
            if over[game]:
                return rewards[game, seat].item() - value
            if following.seats[game] == seat:
                ahead = by_hand(game, later) if later < len(steps) else None
                worth = network.values(following.inputs)[game, 0].item() + trace * (ahead or 0)
                return rewards[game, seat].item() + gamma * worth - value
        return None

    turns.play, learned = noting, set()
    collector.start()
    for _ in range(5):
        rollout = collector.collect(lambda: True)
        known = {(game, step): by_hand(game, step) for game in range(32) for step in range(len(steps))}
        new = {key: advantage for key, advantage in known.items() if advantage is not None and key not in learned}
        np.testing.assert_allclose(sorted(rollout.advantages[rollout.rows].tolist()), sorted(new.values()), atol=1e-5)
        learned |= new.keys()
    assert len(learned) >= 32 * (len(steps) - 1)


def test_it_plays_both_seats_so_half_as_many_games_make_the_same_steps():
    both, one = (
        sum(line["games"] for line in advance(new_run(game="tictactoe", curriculum=SELF_PLAY, every_seat=every), 4))
        for every in (True, False)
    )
    assert both / one == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize("fields", [{"algo": "trpo"}, {"network": "lstm"}, {"algo_options": {"use_sde": False}}])
def test_it_is_refused_where_stable_baselines3_must_learn(fields):
    with pytest.raises(ValueError, match='every_seat is for algo = "ppo"'):
        CoevConfig(**fields, every_seat=True)
