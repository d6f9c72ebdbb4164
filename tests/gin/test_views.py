"""Agents know all that their seat may, and nothing more."""

import numpy as np
import pytest
from gin_positions import positions, reshuffle_hidden
from gin_tools import as_observation, brute_deadwood, cards

from coev import CoevError, load_agent, make_player
from coev.games.registry import load_game
from coev.gin_rummy.features.candidates import CANDIDATES, ROW_SIZE, TABLE_SIZE, card_features
from coev.support.threads import torch_threads

RULES = pytest.mark.parametrize("rules", ["gin", "gin-standard"])


@RULES
def test_reshuffling_hidden_cards_changes_no_observation_feature_or_move(rules):
    game, rng = load_game(rules), np.random.default_rng(0)
    agents = [load_agent(spec, game) for spec in ("random", "gold", "simple", "ace", "ace:sample=true")]
    for batch, live in positions(game, "gold", 30):
        other = game.batch(30)
        other.hands[:] = batch.hands
        for row in live:
            reshuffle_hidden(other.hands[row], rng)
        assert not np.array_equal(other.hands["held"], batch.hands["held"])
        real, imagined = batch.view(live), other.view(live)
        assert np.array_equal(real.sights, imagined.sights)
        assert np.array_equal(real.observation(), imagined.observation())
        assert np.array_equal(*(card_features(view.sights, view.rules)[0] for view in (real, imagined)))
        for agent in agents:
            assert np.array_equal(agent.fork().act(real), agent.fork().act(imagined))


@RULES
@pytest.mark.parametrize("spec", ["gold", "random"])
def test_an_observer_rebuilds_the_history_from_its_own_turns(rules, spec):
    game = load_game(rules)
    observers = [[game.observer(), game.observer()] for _ in range(25)]
    for batch, live in positions(game, spec, 25):
        view = batch.view(live)
        for index, row in enumerate(live):
            rebuilt = observers[row][view.seats[index]].view(view.native(index), view.keys[index]).sights[0]
            # Observations do not say who dealt, and so how many passes opened a standard hand.
            for name in set(rebuilt.dtype.names) - {"seat", "moves" if game.standard else "seat"}:
                assert rebuilt[name] == view.sights[index][name], name


def test_the_look_ahead_features_equal_brute_force():
    checked = 0
    for batch, live in positions(load_game("gin"), "gold", 1):
        view = batch.view(live)
        if view.moves[0] % 7:
            continue
        inputs, actions = card_features(view.sights, view.rules)
        rows, candidates = (
            inputs[0, TABLE_SIZE:][: CANDIDATES * ROW_SIZE].reshape(CANDIDATES, -1),
            actions[0, :CANDIDATES] - 6,
        )
        unseen = np.flatnonzero(view.observation().reshape(4, 52).sum(axis=0) == 0).tolist()
        for row, shed in list(zip(rows, candidates, strict=True))[::5]:
            kept = set(candidates.tolist()) - {shed}
            now = brute_deadwood(kept)
            after = np.array([min(brute_deadwood((kept | {new}) - {old}) for old in kept | {new}) for new in unseen])
            assert row[2] == pytest.approx(now / 25)
            assert row[6] == pytest.approx(2 * np.mean(after < now))
            assert row[4] == pytest.approx(min(after.min(), now) / 25)
            assert row[7] == pytest.approx(5 * min(np.mean(after <= 10), 0.5))
            checked += 1
    assert checked >= 6


@pytest.mark.parametrize(
    ("seen", "cause"),
    [
        (np.zeros((4, 52)), "dict with the keys"),
        ({"observation": np.zeros((3, 52)), "action_mask": np.ones(110)}, r"shape \(4, 52\)"),
        (as_observation([cards("AS"), [], [], []], []), "not to move"),
        (as_observation([cards("AS 2S"), [], [], []], [6]), "hand of 2 cards"),
    ],
)
def test_a_player_names_what_is_wrong_with_an_observation(seen, cause):
    with pytest.raises(CoevError, match=cause):
        make_player("gold").act(seen)


def test_a_player_keeps_torch_to_one_thread_and_then_lets_go():
    import torch

    used = []
    player = make_player(lambda seen: used.append(torch.get_num_threads()) or 6)
    with torch_threads(2):
        player.act(as_observation([list(range(11)), [], [], []], [6]))
        assert (used, torch.get_num_threads()) == ([1], 2)
