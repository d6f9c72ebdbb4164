"""The belief over the rival's cards: its promises, its learning and its files."""

import hashlib
import json

import numpy as np
import pytest
import safetensors.numpy
from gin_positions import positions

from coev import CoevError, load_agent
from coev.games.registry import load_game
from coev.gin_rummy.belief.model import APPEALS, Belief, load_belief, uniform_belief
from coev.gin_rummy.belief.training import fit_belief, log_losses, self_play
from coev.gin_rummy.engine.melds import deadwood
from coev.gin_rummy.search.deals import Dealer
from coev.support.seeds import Stream

RULES = pytest.mark.parametrize("rules", ["gin", "gin-standard"])
GIN = load_game("gin")


def games_of(spec, game, games, stream=Stream.GRADING):
    return self_play(game, load_agent(spec, game), games, 5, stream)


@RULES
@pytest.mark.parametrize("player", ["gold", "random"])
def test_probabilities_respect_what_is_known_and_add_up_to_the_rivals_hand(rules, player):
    game = load_game(rules)
    belief = load_belief(game)
    for batch, live in positions(game, player, 10):
        for seats in (batch.mover[live], 1 - batch.mover[live]):
            view = batch.view(live, seats)
            probabilities, planes = belief.probabilities(view), view.observation().reshape(-1, 4, 52) > 0
            assert (probabilities.dtype, probabilities.shape) == (np.float32, (len(live), 52))
            assert (probabilities[planes[:, :3].any(axis=1)] == 0).all()
            assert (probabilities[planes[:, 3]] == 1).all()
            assert ((probabilities >= 0) & (probabilities <= 1)).all()
            assert probabilities.sum(axis=1) == pytest.approx(
                np.bitwise_count(batch.hands["held"][live, 1 - seats]), abs=1e-3
            )


def test_the_uniform_log_loss_is_the_entropy_of_a_blind_guess():
    histories = games_of("gold", GIN, 20)
    planes = histories.view.observation().reshape(-1, 4, 52)
    unseen, secret = 52 - planes.sum(axis=(1, 2)), 10 - planes[:, 3].sum(axis=1)
    entropy = -secret * np.log(secret / unseen) - (unseen - secret) * np.log(1 - secret / unseen)
    found = log_losses({"uniform": uniform_belief()}, histories)["uniform"]["log_loss"]
    assert found == pytest.approx(entropy.sum() / unseen.sum(), rel=1e-4)


@RULES
def test_the_shipped_belief_beats_the_uniform_one_on_a_player_it_never_met(rules):
    game = load_game(rules)
    grades = log_losses({"learned": load_belief(game), "uniform": uniform_belief()}, games_of("gold", game, 300))
    assert grades["learned"]["ci95"][1] < grades["uniform"]["ci95"][0]


def mean_deadwoods(belief, histories):
    """Of the rival's true hands, and of those that `belief` imagines."""
    view = histories.view
    appeals = belief.appeals(view) if belief else np.zeros(0, APPEALS)
    imagined = [
        Dealer(view.sights[i : i + 1], view.rules, appeals[i : i + 1], np.uint64(i)).deal(1)["held"][0, 1 - seat]
        for i, seat in enumerate(view.seats)
    ]
    return [np.mean([deadwood(hand) for hand in hands]) for hands in (histories.rival_held, imagined)]


def test_imagined_hands_are_as_well_melded_as_real_ones():
    histories = games_of("ace", GIN, 200)
    real, learned = mean_deadwoods(load_belief(GIN), histories)
    assert abs(learned - real) < 3
    assert mean_deadwoods(None, histories)[1] > real + 10


@pytest.mark.slow
def test_a_belief_is_learned_saved_and_searched_with(tmp_path):
    fitted = fit_belief(games_of("simple", GIN, 2500, Stream.TRAINING), epochs=1, seed=0)
    fitted.save(tmp_path / "belief", GIN, {})
    belief, held_out = load_belief(GIN, tmp_path / "belief"), games_of("simple", GIN, 100)
    assert np.array_equal(belief.probabilities(held_out.view), fitted.probabilities(held_out.view))
    grades = log_losses({"learned": belief, "uniform": uniform_belief()}, held_out)
    assert grades["learned"]["ci95"][1] < grades["uniform"]["ci95"][0]
    real, imagined = mean_deadwoods(belief, held_out)
    assert abs(imagined - real) < 6
    batch, live = next(positions(GIN, "gold", 60))
    moves = [load_agent(f"ismcts:belief={name}").act(batch.view(live)) for name in (tmp_path / "belief", "uniform")]
    assert not np.array_equal(*moves)


def test_new_shipped_weights_come_with_a_new_version():
    weights = b"".join(load_belief(load_game(rules)).weights.tobytes() for rules in ("gin", "gin-standard"))
    assert (Belief.version, hashlib.sha256(weights).hexdigest()[:12]) == (1, "0e08919dcac1")


@pytest.mark.parametrize(
    ("header", "tensors", "cause"),
    [
        ({"format": "coev-belief/2"}, {}, "upgrade coev"),
        ({"format": "coev-agent/1"}, {}, "not a coev-belief file"),
        ({"game": "gin-standard"}, {}, "learned on gin-standard"),
        ({}, {"clues": np.zeros(3, np.float32)}, 'damaged: its weights "clues"'),
        ({}, {"chance": np.full(16, np.nan, np.float32)}, 'damaged: its weights "chance"'),
    ],
)
def test_a_wrong_file_is_refused(header, tensors, cause, tmp_path):
    path = tmp_path / "belief"
    load_belief(GIN).save(path, GIN, {})
    header = {"format": "coev-belief/1", "game": "gin"} | header
    safetensors.numpy.save_file(safetensors.numpy.load(path.read_bytes()) | tensors, path, {"coev": json.dumps(header)})
    with pytest.raises(CoevError, match=cause):
        load_agent(f"ismcts:belief={path}")
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(CoevError, match="cannot be read as a belief"):
        load_belief(GIN, path)
