"""The score, the features of version 2, and the network that reads them."""

import hashlib
import json

import numpy as np
import pytest
import torch
from gin_positions import positions
from network_tools import new_agent
from training_tools import SMALL

from coev import CoevConfig, CoevError, evaluate, load_agent, load_game, make_player, train
from coev.agents.base import take_turn
from coev.games.base import OVER
from coev.games.encoders import make_encoder
from coev.gin_rummy.engine.actions import DISCARD, KNOCK, TAKE_DISCARD
from coev.gin_rummy.engine.cards import NO_CARD, card_ids
from coev.gin_rummy.engine.play import logged_turn
from coev.gin_rummy.features.history import CANDIDATE_IDS, HISTORY_SIZE, MATCH_SIZE, SUIT_SIZE
from coev.gin_rummy.networks.suits import truth
from coev.training.rewards import RewardFunction

STANDARD = load_game("gin-standard")
MATCHES = "gin-standard:match_to=100"


def late_in_a_hand(size=20, moves=14):
    for batch, live in positions(STANDARD, "random", size):
        if batch.moves[live[0]] == moves:
            return batch, live


def test_the_log_holds_each_seats_last_eight_turns():
    batch, row, agent = STANDARD.batch(1), np.arange(1), load_agent("random", STANDARD)
    batch.reset(row, np.ones(1, np.uint64), np.ones(1, np.uint64))
    turns, last = [[], []], None
    while batch.mover[0] != OVER:
        seat, action = batch.mover[0], int(agent.act(batch.view(row))[0])
        batch.step(row, np.array([action]))
        if DISCARD <= action < DISCARD + 52:
            turns[seat].insert(0, (action - DISCARD, last == TAKE_DISCARD))
        logged = [logged_turn(batch.hands["turns"][0, seat], age) for age in range(8)]
        assert logged == (turns[seat] + [(NO_CARD, False)] * 8)[:8]
        last = action
    assert len(turns[0]) > 8


def test_a_match_shows_each_seat_its_own_score_first_and_pays_only_for_winning():
    config, game, rows = CoevConfig(game=MATCHES), load_game(MATCHES), np.arange(20)
    batch, agent, seats = game.batch(20), load_agent("gold", game), rows % 2
    batch.reset(rows, rows.astype(np.uint64), rows.astype(np.uint64))
    pay = RewardFunction(config.reward, config.gamma, None, game, batch)
    pay.reset(rows, seats)
    paid = config.reward.shaping * batch.potential(rows, seats)
    while len(live := np.flatnonzero(batch.mover != OVER)):
        own, rival, target = batch.view(live, seats[live]).scores.T
        assert (own - rival == batch.returns[live, seats[live]]).all() and (target == 100).all()
        take_turn(agent, batch, live)
        paid[live] += pay(live, seats[live])
    assert paid == pytest.approx(4 * batch.outcomes[rows, seats], abs=1e-4)
    assert (batch.scores.argmax(axis=1) == batch.outcomes.argmax(axis=1)).all()
    assert late_in_a_hand()[0].view(rows).scores is None


def test_a_game_of_matches_is_what_match_to_plays():
    by_name, by_option = evaluate("simple", "gold", MATCHES, 40), evaluate("simple", "gold", STANDARD, 40, match_to=100)
    assert by_name.model_dump(exclude={"seconds"}) == by_option.model_dump(exclude={"seconds"})


def test_a_replay_shows_the_score_and_a_recording_refuses_matches(coev, tmp_path):
    assert "Score: 0 to 0, in a match to 100" in coev("replay", "gold", "gold", "--game", MATCHES).stdout
    assert "single hands" in coev("record", "gold", "gold", "--game", MATCHES, "--out", tmp_path / "games").stderr


def test_version_2_is_version_1_behind_the_history_and_its_numbers_never_change():
    (batch, live), history = late_in_a_hand(), make_encoder("history", STANDARD)
    batch.hands["scores"], batch.hands["target"] = (85, 40), 100
    new, old = history.encode(view := batch.view(live)), make_encoder("cards", STANDARD).encode(view)
    assert np.array_equal(new.inputs[:, HISTORY_SIZE:], old.inputs)
    planes = new.inputs[:, MATCH_SIZE:CANDIDATE_IDS].reshape(len(live), 4, SUIT_SIZE)
    assert np.array_equal(planes[..., :13].reshape(-1, 52), view.observation()[:, :52])
    secrets = history.privileged(batch, live, view.seats)
    for row, held in zip(
        truth(torch.from_numpy(secrets)).cards, batch.hands["held"][live, 1 - view.seats], strict=True
    ):
        assert row[:, 0].nonzero()[:, 0].tolist() == card_ids(held)
    numbers = np.hstack([new.inputs, secrets]).astype(float).round(4)
    assert (history.version, hashlib.sha256(numbers.tobytes()).hexdigest()[:12]) == (2, "297c2f9ea1f4")


def test_only_the_points_to_go_matter():
    def features(**match):
        (player := make_player("ace", STANDARD)).reset(**match)
        return player.features(view.native(0)).observation.tolist()

    view = late_in_a_hand()[0].view(np.arange(1))
    assert features() == features(scores=(0, 0)) == features(scores=(30, 200), target=500)
    assert features(scores=(85, 40)) == features(scores=np.array([135.0, 90.0]), target=150)
    assert features() != features(scores=(85, 40)) != features(scores=(40, 85))


@pytest.mark.parametrize(
    ("game", "match", "cause"),
    [
        ("gin-standard", {"scores": (100, 0)}, "from 0 to 99"),
        ("gin-standard", {"scores": (-1, 0)}, "from 0 to 99"),
        ("gin-standard:match_to=50", {"scores": (60, 0)}, "from 0 to 49"),
        ("gin-standard", {"scores": (1, 2), "target": 10**6}, "target must be from 1 to 1000"),
        ("gin-standard", {"scores": 85}, "two whole scores"),
        ("gin-standard", {"scores": (1.5, float("nan"))}, "two whole scores"),
        ("gin-standard", {"scores": {0: 85, 1: 40}}, "two whole scores"),
        ("gin-standard", {"target": 50}, "goes with the scores"),
        ("gin", {"scores": (0, 0)}, "keeps no score"),
        ("tictactoe", {"scores": (0, 0)}, "keeps no score"),
    ],
)
def test_scores_that_cannot_be_are_refused(game, match, cause):
    with pytest.raises(CoevError, match=cause):
        make_player("random", game).reset(**match)


def test_ace_knocks_far_more_when_any_knock_wins_the_match():
    ace, knocks = load_agent("ace", STANDARD), []
    for batch, live in positions(STANDARD, "ace", 150):
        if len(chances := live[batch.view(live).sights["can_knock"] != 0]):
            view = batch.view(chances)
            for scores in ((95, 60), (60, 95)):
                view.sights["score"], view.sights["rival_score"], view.sights["target"] = *scores, 100
                knocks.append((ace.act(view) >= KNOCK).sum())
    assert sum(knocks[::2]) > 1.5 * sum(knocks[1::2]) > 0


def test_the_network_treats_suits_alike():
    (batch, live), agent = late_in_a_hand(), new_agent(STANDARD, kind="suits")
    inputs = torch.from_numpy(agent.encoder.encode(batch.view(live)).inputs)
    turned = inputs.clone()
    turned[:, MATCH_SIZE:CANDIDATE_IDS] = inputs[:, MATCH_SIZE:CANDIDATE_IDS].roll(SUIT_SIZE, dims=1)
    turned[:, CANDIDATE_IDS:HISTORY_SIZE] = (inputs[:, CANDIDATE_IDS:HISTORY_SIZE] + 13) % 52
    (logits, guess), (turned_logits, turned_guess) = map(agent.network.logits_and_guess, (inputs, turned))
    torch.testing.assert_close([turned_logits, turned_guess.cards], [logits, guess.cards.roll(13, dims=1)])


@pytest.mark.slow
def test_a_run_on_matches_learns_its_belief_and_is_graded_in_matches(tmp_path):
    fields = {"game": "gin-standard:match_to=10", "network": "suits", "total_steps": 6000, "batch_size": 64}
    fields |= {"curriculum": {"stages": [{"opponents": {"champion": 1}}]}, "curve_points": 1, "eval_games": 4}
    result = train(CoevConfig(**SMALL | fields, out_dir=tmp_path), progress=False)
    losses = [json.loads(line)["belief_loss"] for line in (tmp_path / "metrics.jsonl").read_text().splitlines()]
    assert losses[-1] < 0.7 * losses[0]
    assert "matches against gold" in str(result.eval["gold"])
    assert load_agent(tmp_path, STANDARD).trained_rules["match_to"] == 10
