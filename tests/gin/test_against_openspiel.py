"""OpenSpiel is the outside reference for `gin-standard`."""

import random
from collections import Counter
from functools import cache

import pytest
from gin_tools import arrangements, brute_deadwood, legal, loose_value

from coev import make_player
from coev.envs import gin_rummy

pyspiel = pytest.importorskip("pyspiel")
spiel = pyspiel.gin_rummy
UTILS = spiel.GinRummyUtils(13, 4, 10)
THEIR_ID = [UTILS.card_int("A23456789TJQK"[card % 13] + "shdc"[card // 13]) for card in range(52)]


@cache
def best_arrangements(hand):
    options = arrangements(hand)
    least = min(loose_value(hand, pick) for pick in options)
    return [pick for pick in options if loose_value(hand, pick) == least]


def lay(state, melds):
    for meld in melds:
        state.apply_action_with_legality_check(spiel.MELD_ACTION_BASE + UTILS.meld_to_int(sorted(meld)))
    state.apply_action_with_legality_check(spiel.PASS_ACTION)


def best_defence(state, seat):
    """The most that the defender can score, over every order of lay-offs that OpenSpiel allows."""
    stopped = state.clone() if state.finished_layoffs() else state.child(spiel.PASS_ACTION)
    lay(stopped, best_arrangements(tuple(sorted(state.hands()[seat])))[0])
    further = [best_defence(state.child(card), seat) for card in state.legal_actions() if card < 52]
    return max([stopped.returns()[seat], *further])


def settle(state, shown, knocker):
    """Lay the arrangement that our knocker chose, having checked that none has less deadwood."""
    hand, melded = state.hands()[knocker], [{THEIR_ID[card] for card in meld} for meld in shown.melds]
    ours = [pick for pick in best_arrangements(tuple(sorted(hand))) if all(any(m <= w for w in melded) for m in pick)]
    assert shown.deadwood == loose_value(hand, ours[0])
    lay(state, ours[0])
    return best_defence(state, 1 - knocker)


def replay(env, policies, rng):
    deck = rng.sample(range(52), 52)
    env.reset(options={"deck": deck, "dealer": 1})
    state, taken = pyspiel.load_game("gin_rummy").new_initial_state(), None
    while not env.terminations["player_0"]:
        while state.is_chance_node():
            state.apply_action(THEIR_ID[deck.pop()])
        seat, seen, theirs = state.current_player(), env.last()[0], set(state.legal_actions())
        assert env.agent_selection == f"player_{seat}"
        draw = spiel.PASS_ACTION if spiel.PASS_ACTION in theirs else spiel.DRAW_STOCK_ACTION
        meaning = {2: draw, 3: spiel.DRAW_UPCARD_ACTION} | {6 + card: THEIR_ID[card] for card in range(52)}
        assert {meaning[a] for a in legal(seen) if a in meaning} == theirs - {taken, spiel.KNOCK_ACTION}
        knocks = set(state.child(spiel.KNOCK_ACTION).legal_actions()) if spiel.KNOCK_ACTION in theirs else set()
        our_knocks = {THEIR_ID[a - 58] for a in legal(seen) if a >= 58}
        if our_knocks and not knocks:
            # OpenSpiel melds all eleven cards and then drops the highest, which now and then misses a knock.
            assert all(brute_deadwood(set(state.hands()[seat]) - {card}) <= 10 for card in our_knocks)
            return ["knock that OpenSpiel misses"]
        assert our_knocks == knocks - {taken}
        if knocks - {taken}:
            gins = [card for card in knocks - {taken} if brute_deadwood(set(state.hands()[seat]) - {card}) == 0]
            assert (5 in legal(seen)) == bool(gins)

        action = policies[seat](seen)
        env.step(action)
        if action in meaning:
            taken = state.upcard() if action == 3 else None
            state.apply_action_with_legality_check(meaning[action])

    settled = env.unwrapped.settlement()
    if settled.ending == "dead":
        assert state.current_phase() == spiel.Phase.WALL
        assert state.child(spiel.PASS_ACTION).returns() == settled.returns == [0, 0]
        return ["dead"]
    shown = settled.hands[seat]
    kept = {THEIR_ID[card] for group in (*shown.melds, shown.unmelded) for card in group}
    for action in (spiel.KNOCK_ACTION, *set(state.hands()[seat]) - kept):
        state.apply_action_with_legality_check(action)
    defence = settle(state, shown, seat)
    assert (env.rewards[f"player_{1 - seat}"], env.rewards[f"player_{seat}"]) == (defence, -defence)
    return [settled.ending, f"{min(len(settled.hands[1 - seat].laid_off), 2)} laid off"]


@pytest.mark.slow
def test_two_thousand_hands_score_the_same_points():
    rng, env = random.Random(0), gin_rummy.env(rules="gin-standard", tie="draw")
    specs = ["gold", "gold", "simple", "simple", "gold:knock_threshold=3", "gold:hold_for_gin=true"]
    players = [[make_player(spec, "gin-standard") for spec in specs] for _ in range(2)]
    seen = Counter()
    for _ in range(2020):
        pair = [rng.choice(side) for side in players]
        for player in pair:
            player.reset()
        seen.update(replay(env, [player.act for player in pair], rng))
    assert seen["knock that OpenSpiel misses"] <= 20
    assert all(seen[case] for case in ("knock", "gin", "undercut", "tie", "dead", "1 laid off", "2 laid off")), seen


def test_ace_beats_openspiels_bot_in_openspiels_game():
    from coev.gin_rummy.referees.openspiel import referee_in_openspiel

    grade = referee_in_openspiel(make_player("ace", "gin-standard"), games=200)
    assert grade.intervals["mean_return"][0] > 0
