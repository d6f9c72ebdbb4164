"""RLCard is the authority on the rules of `gin`."""

import random
from collections import Counter

import numpy as np
import pytest
from gin_tools import legal

from coev import make_player
from coev.envs import gin_rummy

rlcard = pytest.importorskip("rlcard")


def make_policy(style, rng):
    def preferring(*wanted):
        def choose(seen):
            options = legal(seen)
            return next((a for a in wanted if a in options), None) or rng.choice([a for a in options if a < 58])

        return choose

    return {
        "random": lambda seen: rng.choice(legal(seen)),
        "gold": make_player("gold").act,
        "gin seeker": make_player("gold:hold_for_gin=true").act,
        "taker": preferring(3),
        "drawer": preferring(2, 4),
    }[style]


def replay(theirs, ours, policies):
    state, mover = theirs.reset()
    table = theirs.game.round
    deck = [rlcard.games.gin_rummy.utils.utils.get_card_id(card) for card in table.dealer.shuffled_deck]
    ours.reset(options={"deck": deck, "dealer": table.dealer_id})
    while not theirs.is_over():
        seen, reward, terminated, _, _ = ours.last()
        assert (ours.agent_selection, reward, terminated) == (f"player_{mover}", 0, False)
        assert np.array_equal(seen["observation"], state["obs"])
        assert legal(seen) == sorted(state["legal_actions"])
        action = policies[mover](seen)
        state, mover = theirs.step(action)
        ours.step(action)
    assert all(ours.terminations.values())
    assert np.array_equal(ours.last()[0]["observation"], state["obs"])
    assert list(ours.rewards.values()) == theirs.get_payoffs().tolist()
    return "capped" if len(table.move_sheet) > 200 else type(table.going_out_action).__name__


@pytest.mark.parametrize(
    ("styles", "games", "ending"),
    [
        (("random", "random"), 100, "DeclareDeadHandAction"),
        (("gold", "gold"), 400, "KnockAction"),
        (("gold", "random"), 200, "KnockAction"),
        (("gin seeker", "gin seeker"), 300, "GinAction"),
        (("taker", "taker"), 10, "capped"),
        (("drawer", "drawer"), 20, "DeclareDeadHandAction"),
    ],
)
def test_every_observation_mask_and_payoff_matches(styles, games, ending):
    theirs = rlcard.make("gin-rummy", {"seed": games})
    ours = gin_rummy.env(knock_reward=0.2, opponents_hand_visible=True)
    policies = [make_policy(style, random.Random(seat)) for seat, style in enumerate(styles)]
    endings = Counter(replay(theirs, ours, policies) for _ in range(games))
    assert endings[ending] > games / 3


def test_the_card_dropped_on_gin_is_rlcards_when_several_would_do():
    from rlcard.games.gin_rummy.judge import get_going_out_cards
    from rlcard.games.gin_rummy.utils.utils import get_card, get_card_id

    from coev.gin_rummy.engine.rlcard_gin import dropped_on_gin

    rng, ambiguous = random.Random(0), 0
    while ambiguous < 200:
        low, width = rng.randrange(10), rng.choice([3, 4])
        hand = rng.sample([card for card in range(52) if low <= card % 13 < low + width], 11)
        spare = get_going_out_cards([get_card(card) for card in hand], 10)[1]
        if spare:
            assert dropped_on_gin(hand) == get_card_id(spare[0])
            ambiguous += len(spare) > 1


def test_rlcard_as_referee_agrees_with_the_arena():
    from coev import evaluate
    from coev.gin_rummy.referees.rlcard import referee_in_rlcard

    outside = referee_in_rlcard(make_player("ace"), make_player("gold"), games=400)
    assert outside.ci95[0] < evaluate("ace", "gold", games=4000).win_rate < outside.ci95[1]
    assert outside.verdict() == "beats"
