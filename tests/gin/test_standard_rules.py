"""Hands worked out on paper."""

import numpy as np
import pytest
from gin_tools import cards, legal, play_out, stacked_deck

from coev import CoevError, evaluate
from coev.envs import gin_rummy
from coev.games.base import OVER
from coev.games.registry import load_game
from coev.roster.loading import load_agent

PASS = DRAW = 2
TAKE, GIN = 3, 5
MELDS = "4S 5S 6S 9H 9D 9C JD QD KD"


def dealt(first, second, then="KC", **settings):
    env = gin_rummy.env(rules="gin-standard", **settings)
    env.reset(options={"deck": stacked_deck(first, second, then), "dealer": 1})
    return env


def showdown(knocker, defender, **settings):
    """Both pass the king of hearts; player 0 draws the king of clubs and knocks with it."""
    env = dealt(knocker, defender, "KH KC", **settings)
    for action in (PASS, PASS, DRAW, 58 + cards("KC")[0]):
        env.step(action)
    assert list(env.rewards.values()) == env.unwrapped.settlement().returns
    return env.unwrapped.settlement()


def test_a_knock_scores_the_difference():
    hand = showdown(f"{MELDS} 5H", "AC 2C 3C 7H 7D 7C TH QH 2D AH")
    assert (hand.ending, hand.winner, hand.points, hand.returns) == ("knock", 0, 23 - 5, [18, -18])


@pytest.mark.parametrize(("tie", "ending", "returns"), [("undercut", "undercut", [-25, 25]), ("draw", "tie", [0, 0])])
def test_a_tie(tie, ending, returns):
    hand = showdown(f"{MELDS} 5H", "AC 2C 3C 7H 7D 7C TH JH QH 5D", tie=tie)
    assert (hand.ending, hand.returns) == (ending, returns)


def test_a_lay_off_makes_an_undercut():
    hand = showdown(f"{MELDS} 5H", "AC 2C 3C 4C 5C 7H 7D 7C 9S 2D", undercut_bonus=10)
    assert (hand.hands[1].laid_off, hand.hands[1].deadwood) == (cards("9S"), 2)
    assert (hand.ending, hand.knocker, hand.winner, hand.bonus, hand.points) == ("undercut", 0, 1, 10, 10 + 3)


def test_two_cards_are_laid_off_in_a_chain():
    hand = showdown(f"{MELDS} 5H", "AC 2C 3C 7S 8S TH QH 2D AH 4D")
    assert (hand.hands[1].laid_off, hand.points) == (cards("7S 8S"), 27 - 5)


def test_a_card_laid_on_a_set_starts_no_chain():
    assert showdown(f"{MELDS} 5H", "AC 2C 3C 9S TS TH QH 2D AH 4D").hands[1].laid_off == cards("9S")


def test_a_card_stays_in_its_meld_when_that_is_worth_more():
    hand = showdown(f"{MELDS} 5H", "7S 7H 7D 8S AC 2C 3C TH QH AH")
    assert (hand.hands[1].laid_off, hand.hands[1].deadwood) == ([], 8 + 21)


def test_a_run_is_broken_up_when_a_chain_frees_its_last_card_for_a_set():
    hand = showdown("2S 3S 4S 9H 9D 9C JD QD KD 4H", "5S 6S 7S 7H 7D AC 3C 8C AH 4D")
    assert (hand.hands[1].laid_off, hand.hands[1].deadwood) == (cards("5S 6S"), 17)


def test_nothing_is_laid_off_on_gin():
    hand = showdown(f"{MELDS} 3S", "AC 2C 3C 4C 5C 7H 7D 7C 9S 2S", gin_bonus=20)
    assert (hand.ending, hand.hands[1].laid_off, hand.points) == ("gin", [], 20 + 11)


def test_the_knock_limit_is_a_setting():
    with pytest.raises(CoevError, match="knock with KC"):
        showdown(f"{MELDS} 5H", "AC 2C 3C 7H 7D 7C TH QH 2D AH", knock_limit=4)


def test_the_upcard_is_offered_to_each_and_then_the_stock_must_be_drawn():
    env = dealt(f"{MELDS} 5H", "AC 2C 3C 7H 7D 7C TH QH 2D AH")
    for agent, options in (("player_0", [PASS, TAKE]), ("player_1", [PASS, TAKE]), ("player_0", [DRAW])):
        assert (env.agent_selection, legal(env.last()[0])) == (agent, options)
        env.step(PASS)


def test_the_card_just_taken_cannot_be_discarded_or_knocked_with():
    env = dealt(f"{MELDS} 3S", "AC 2C 3C 7H 7D 7C TH QH 2D AH")
    env.step(TAKE)
    assert not {6 + 51, 58 + 51, GIN} & set(legal(env.last()[0]))


@pytest.mark.parametrize(("draw", "moves"), [(TAKE, 30), (DRAW, 2 + 2 * 29)])
def test_the_hand_is_dead_at_the_cap_or_the_wall(draw, moves):
    env, made = gin_rummy.env(rules="gin-standard", max_moves=30 if draw == TAKE else 200), []
    env.reset(seed=0)

    def choose(agent, seen):
        made.append(draw if draw in legal(seen) else min(set(legal(seen)) - {GIN}))
        return made[-1]

    assert play_out(env, choose) == {"player_0": 0, "player_1": 0}
    assert (env.unwrapped.settlement().ending, len(made)) == ("dead", moves)


def test_a_match_alternates_the_deal_after_scored_hands_and_ends_at_the_target():
    game = load_game("gin-standard:max_moves=24").matches(100)  # A short cap makes dead hands common.
    batch, agent, row, dead = game.batch(1), load_agent("gold", game), np.arange(1), 0
    for seed in range(5):
        batch.reset(row, np.array([seed], np.uint64), np.array([seed], np.uint64))
        opener, scores = int(batch.mover[0]), batch.scores[0].copy()
        while batch.mover[0] != OVER:
            assert scores.max() < 100
            batch.step(row, agent.act(batch.view(row)))
            if batch.mover[0] != OVER and batch.view(row).moves[0] == 0:
                scored = (batch.scores[0] != scores).any()
                assert batch.mover[0] == (1 - opener if scored else opener)
                opener, scores, dead = int(batch.mover[0]), batch.scores[0].copy(), dead + (not scored)
        assert batch.outcomes[0].tolist() == [1 if score >= 100 else -1 for score in batch.scores[0]]
    assert dead > 0


def test_a_match_that_nobody_can_win_is_cut_short_and_says_so():
    grade = evaluate("random", "random", "gin-standard:max_moves=2,knock_limit=0", games=2, match_to=100)
    assert (grade.truncated_rate, grade.draw_rate, grade.hands) == (1, 1, 2000)


def test_results_name_their_rules_and_count_matches():
    grade = evaluate("simple", "gold", "gin-standard:gin_bonus=20", games=200, match_to=50)
    assert (grade.game, grade.rules["gin_bonus"], grade.rules["match_to"]) == ("gin-standard", 20, 50)
    assert grade.games == 200 < grade.hands
    assert grade.win_rate + grade.loss_rate == pytest.approx(1)
    assert grade.points_per_hand * grade.hands == pytest.approx(grade.mean_return * grade.games)


def test_the_rates_of_a_hand_add_up():
    ours = evaluate("gold:knock_threshold=4", "gold", "gin-standard", games=10_000)
    assert ours.undercut_rate > 5 * ours.undercut_against_rate > 0
    assert ours.win_rate == pytest.approx(
        ours.knock_rate - ours.undercut_against_rate + ours.gin_rate + ours.undercut_rate
    )


def test_standard_hands_are_judged_by_points_and_not_by_how_many_were_won():
    grade = evaluate("tactician", "gold", "gin-standard", games=1000)
    fewer_wins = grade.model_copy(update={"intervals": grade.intervals | {"win_margin": (-0.2, -0.1)}})
    assert fewer_wins.verdict() == "beats"
