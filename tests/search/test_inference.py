"""What lets search help a strong network: likely hands, a critic of matches, and a rule of evidence."""

import numpy as np
import pytest
from gin_positions import positions, reshuffle_hidden

from coev import CoevError, load_agent, load_game
from coev.games.base import OVER
from coev.gin_rummy.belief.model import load_belief
from coev.gin_rummy.engine.melds import deadwood
from coev.gin_rummy.engine.state import SHEDDING, SIGHT
from coev.gin_rummy.search.challenge import Challenge
from coev.gin_rummy.search.deals import Dealer
from coev.gin_rummy.search.guides import NetworkValue
from coev.gin_rummy.search.inference import InferringDealer, _look_back, rake

RULES = pytest.mark.parametrize("rules", ["gin", "gin-standard"])
STANDARD = load_game("gin-standard")


@RULES
@pytest.mark.parametrize("player", ["gold", "random"])
def test_looking_back_from_the_true_hands_finds_what_the_rival_saw(rules, player):
    game, last_seen, checked = load_game(rules), {}, 0
    for batch, live in positions(game, player, 8):
        for row, sight in zip(live, batch.view(live).sights, strict=True):
            if (seen := last_seen.get((row, 1 - sight["seat"]))) is not None:
                _look_back(batch.hands[row : row + 1].copy(), batch.rules, found := np.zeros(1, SIGHT))
                seen["turns"] &= (1 << 56) - 1  # The oldest has since dropped out.
                # A view does not say what the rival drew, nor what lay under a card that it took.
                unknown = {"drawn", "moves", "top" if found["top"][0] < 0 else "drawn"}
                if not seen["rival_turns"]:  # Nor which card was turned up at the deal.
                    unknown |= {"top", "can_discard", "can_knock"}
                if sight["rival_last_thrown"] == batch.hands["deck"][row, 31]:
                    unknown.add("shown")
                # A card that was thrown or passed twice stays so.
                unknown |= {"thrown", "rival_passed"} if player == "random" else set()
                assert [name for name in set(SIGHT.names) - unknown if found[0][name] != seen[name]] == []
                checked += 1
            if sight["phase"] == SHEDDING:
                last_seen[row, sight["seat"]] = sight
    assert checked > 50


def test_inferred_hands_are_nearer_the_truth_than_the_beliefs_alone():
    ace, belief, errors = load_agent("ace", STANDARD), load_belief(STANDARD), []
    for batch, live in positions(STANDARD, "ace", 60):
        for row in live[(live + batch.moves[live]) % 6 == 0]:
            view, rival = batch.view(row[None]), 1 - batch.mover[row]
            plain = Dealer(view.sights, view.rules, belief.appeals(view), seed := np.uint64(row))
            deals = plain.deal(40), InferringDealer(plain, view, ace, seed).deal(40)
            means = np.array([np.mean([deadwood(held) for held in hands["held"][:, rival]]) for hands in deals])
            errors.append((means - deadwood(batch.hands["held"][row, rival])) ** 2)
    alone, inferred = np.mean(errors, axis=0)
    assert inferred < 0.95 * alone


@RULES
def test_masterminds_move_owes_nothing_to_the_hidden_cards(rules):
    game, rng = load_game(rules), np.random.default_rng(0)
    agent = load_agent("mastermind:rollouts=8,evidence=0", game)
    for batch, live in positions(game, "gold", 2):
        other = game.batch(2)
        other.hands[:] = batch.hands
        for row in live:
            reshuffle_hidden(other.hands[row], rng)
        assert np.array_equal(agent.act(batch.view(live)), agent.act(other.view(live)))


def test_raking_moves_a_mean_most_of_the_way_to_its_target():
    coins = np.random.default_rng(0).integers(2, size=(1000, 2)) * 10.0
    assert rake(np.ones(1000), coins - [7, 5]) @ coins == pytest.approx([7, 5], abs=0.05)


@pytest.mark.parametrize(
    ("gain", "noise", "choice"), [(0.02, 1, 7), (0.4, 1, 3), (0.003, 0, 7), (0.02, 0, 3), (-1, 1, 7)]
)
def test_the_priors_move_is_left_only_for_a_gain_that_is_clear_and_worth_having(gain, noise, choice):
    weights, luck = np.zeros(10), np.random.default_rng(0).normal(size=(200, 1)) * 5
    weights[[3, 7]] = 0.1, 0.9
    race = Challenge(weights, evidence=1)
    assert (race.running.tolist(), race.leader()) == ([7, 3], 7)
    race.record(luck + np.outer(gain + noise * np.resize([1, -1], 200), [0, 1]))
    assert race.leader() == choice


def test_a_critic_of_matches_judges_a_finished_hand_by_the_score_that_it_leaves():
    value, hands = NetworkValue(load_agent("ace", STANDARD), "return"), STANDARD.batch(5).hands
    hands["mover"], hands["target"], hands["scores"] = OVER, 100, (90, 90)
    hands["returns"] = np.outer([60, 10, 5, 0, -10], [1, -1])
    by_far, just, ahead, level, lost = value.in_match(hands, STANDARD.compiled_rules, 0)
    assert by_far == just == -lost > ahead > level == pytest.approx(0)
    hands["target"] = 0
    assert value.in_match(hands, STANDARD.compiled_rules, 1)[1:] == pytest.approx([-10, -5, 0, 10], rel=0.3, abs=1e-6)
    with pytest.raises(CoevError, match="does not predict goal=win"):
        load_agent("mastermind:goal=win", STANDARD)
