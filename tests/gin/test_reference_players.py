import json
from pathlib import Path

import pytest
from gin_tools import as_observation, cards, play_out

from coev import evaluate, make_player
from coev.envs import gin_rummy


def test_gold_makes_all_600_recorded_decisions():
    recorded = [json.loads(line) for line in (Path(__file__).parent / "gold-decisions.jsonl").read_text().splitlines()]
    gold = make_player("gold")
    assert len(recorded) == 600
    assert [gold.act(as_observation(row["planes"], row["legal"])) for row in recorded] == [
        row["action"] for row in recorded
    ]


@pytest.mark.parametrize(
    ("spec", "base"),
    [("gold", 58), ("gold:knock_threshold=5", 58), ("gold:knock_threshold=4", 6), ("GOLD:Hold_For_Gin=True", 6)],
)
def test_golds_options_decide_whether_it_knocks_on_five(spec, base):
    hand, king = cards("4S 5S 6S 9H 9D 9C JD QD KD 5H KC"), cards("KC")[0]
    seen = as_observation([hand, [], [], []], [6 + card for card in hand] + [58 + king, 58 + cards("5H")[0]])
    assert make_player(spec).act(seen) == base + king


@pytest.mark.parametrize(("top", "gold", "simple"), [("AD", 3, 2), ("7C", 3, 3), ("KH", 2, 2)])
def test_simple_takes_only_a_card_that_melds(top, gold, simple):
    seen = as_observation([cards("7S 7H 2S 4S 9H JH 5D QD 3C KC"), cards(top), cards("TS"), []], [2, 3])
    assert [make_player(name, "gin-standard").act(seen) for name in ("gold", "simple")] == [gold, simple]


def test_simple_breaks_ties_at_random_and_repeats_no_pair_within_a_hand():
    ten, drawn, pile = cards("7S 7H 2S 4S 9H JH 5D QD 3C KC"), cards("7C"), cards("TS")
    player, first_discards = make_player("simple", "gin-standard"), set()
    for _ in range(30):
        player.reset()
        discards = []
        for _ in range(4):  # The same draw comes round four times, and only three cards are worth ten.
            assert player.act(as_observation([ten, drawn, pile, []], [2, 3])) == 3
            discards.append(player.act(as_observation([ten + drawn, pile, [], []], [6 + card for card in ten])) - 6)
        assert (sorted(discards[:3]), discards[3:]) == (cards("JH QD KC"), cards("9H"))
        first_discards.add(discards[0])
    assert first_discards == set(cards("JH QD KC"))


@pytest.mark.parametrize("rules", ["gin", "gin-standard"])
def test_simple_knocks_as_soon_as_it_can(rules):
    env = gin_rummy.env(rules=rules)
    for seed in range(20):
        env.reset(seed=seed)
        players = {name: make_player("simple", rules, seed) for name in env.agents}

        def choose(name, seen, players=players):
            action = players[name].act(seen)
            assert action >= 58 or action == 5 or not seen["action_mask"][58:].any()
            return action

        play_out(env, choose)


@pytest.mark.parametrize("rules", ["gin", "gin-standard"])
def test_the_ladder_is_in_order(rules):
    assert evaluate("gold", "random", rules).win_rate > 0.98
    assert evaluate("simple", "random", rules).win_rate > 0.98
    assert evaluate("ace", "gold", rules, games=4000).intervals["mean_return"][0] > 0.15
