"""What a table says about the game: hands, scores, seeds and house rules."""

import pytest
from gin_tools import brute_deadwood, cards, is_meld, value
from web_tools import DRAW, KNOCK, RULE_SETS, TAKE, Scripted, held

from coev.web import table


@pytest.mark.parametrize("rules", RULE_SETS)
def test_melds_and_deadwood_agree_with_brute_force(visit, rules):
    visitor = visit()
    for seed in range(3):
        visitor.open(game=rules, seed=seed)
        while not visitor.over:
            scene = visitor.state["scene"]
            hand = scene["hands"][0]
            assert all(is_meld(meld["cards"]) for meld in hand["melds"])
            assert hand["deadwood"] == sum(map(value, hand["unmelded"])) == brute_deadwood(held(hand))
            assert hand["values"] == list(map(value, hand["unmelded"]))
            assert scene["hands"][1]["hidden"] in ((10, 11) if scene["mover"] == 1 else (10,))
            for move in visitor.state["choices"]:
                if move["card"] is not None:
                    assert move["deadwood"] == brute_deadwood(set(held(hand)) - {move["card"]})
            visitor.step()


@pytest.mark.parametrize("target", [100, 150])
def test_a_match_runs_to_its_target_with_the_deal_passing_after_each_scored_hand(visit, target):
    visitor = visit()
    visitor.open(player="gold", rules={"target": target})
    totals = [0, 0]
    while True:
        dealer = visitor.state["scene"]["dealer"]
        line = visitor.finish_hand()["sheet"][-1]
        if line["winner"] is not None:
            totals[line["winner"]] += line["points"]
        assert (visitor.state["scores"], visitor.state["finished"]) == (totals, max(totals) >= target)
        if visitor.state["finished"]:
            break
        assert visitor.do("deal")["scene"]["dealer"] == (dealer if line["winner"] is None else 1 - dealer)
    assert visitor.state["winner"] == totals.index(max(totals))
    assert visitor.post("deal").status_code == 409
    assert visitor.http.get("lobby").json()["tables"] == []


def test_a_table_without_a_match_counts_hands_won_and_stops_at_its_limit(visit, monkeypatch):
    monkeypatch.setattr(table, "MAX_HANDS", 2)
    visitor = visit()
    visitor.open(game="gin", player="gold")
    assert not visitor.finish_hand()["finished"]
    visitor.do("deal")
    state = visitor.finish_hand()
    assert state["scores"] == [[line["winner"] for line in state["sheet"]].count(seat) for seat in range(2)]
    assert state["finished"] and state["winner"] is None and visitor.post("deal").status_code == 409


@pytest.mark.parametrize("rules", RULE_SETS)
def test_the_seed_of_a_later_hand_replays_it_move_for_move(visit, rules):
    visitor, players = visit(), {"game": rules, "player": "gold", "opponent": "random"}
    visitor.open(**players, seed=3)
    visitor.finish_hand()
    dealt = visitor.do("deal")["scene"]
    played = visitor.finish_hand()
    assert visitor.open(**players, seed=played["sheet"][-1]["seed"])["scene"] == dealt
    assert visitor.finish_hand()["log"] == played["log"]


def test_a_laid_off_card_joins_the_run_that_needs_it_as_a_link(server, visit):
    visitor = visit()
    theirs = "7H 8H KS KH KC 2C 3D 9S TD QC"  # The seven would fit the set too.
    server.stack("4H 5H 6H 7S 7D 7C AS 2S 3S KD", theirs, "AD")
    visitor.open()
    visitor.do("move", action=TAKE)
    mine, other = visitor.do("move", action=KNOCK + cards("KD")[0])["scene"]["hands"]
    assert sorted(meld["cards"] for meld in mine["melds"]) == [
        cards(m) for m in ("AS 2S 3S", "7S 7D 7C", "4H 5H 6H 7H 8H")
    ]
    assert (other["laid_off"], other["deadwood"]) == (cards("7H 8H"), 2 + 3 + 9 + 10 + 10)
    assert visitor.state["scores"] == [34 - 1, 0]


def test_every_way_to_go_gin_is_one_choice_for_the_player_and_the_coach(server, visit):
    visitor = visit()
    server.stack("AS 2S 3S 4S 7H 7D 7C JC QC KC", "2H 4H 9H 2D 4D 9D 2C 4C 9C KH", "7S")
    visitor.open()
    going_out = [move for move in visitor.do("move", action=TAKE)["choices"] if move["deadwood"] == 0]
    assert sorted({move["kind"] for move in going_out}) == ["discard", "gin"]
    advice = visitor.get("/advice").json()["moves"]
    assert sorted(move["action"] for move in advice) == sorted(move["action"] for move in visitor.state["choices"])
    assert sum(move["chance"] for move in advice) == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize(
    ("upcard", "limit", "points"), [("AH", 0, None), ("3H", 3, None), ("4C", 4, 53), ("4S", 4, 106), ("KS", 10, 106)]
)
def test_under_oklahoma_the_upcard_sets_the_knock_limit_and_a_spade_doubles(server, visit, upcard, limit, points):
    server.seat(Scripted(DRAW))
    server.stack("5H 6H 7H 9S 9D 9C JC QC KC KD", "2D 3C 5D 6S 7D 8S TH QH 5S AC", f"{upcard} 4D")
    visitor = visit()
    assert visitor.open(opponent="test", rules={"oklahoma": True})["knock_limit"] == limit
    for _ in range(3):  # Both pass, and the player draws the four.
        visitor.step()
    knock = visitor.post("move", action=KNOCK + cards("KD")[0])
    assert knock.status_code == (200 if points else 422)
    if points:
        assert knock.json()["scores"] == [points, 0]


def test_bonuses_are_added_after_the_match_and_never_count_toward_its_target(visit):
    visitor, kinds = visit(), set()
    for opponent in ("random", "regular", "gold"):
        visitor.open(player="gold", opponent=opponent, rules={"bonuses": True})
        assert visitor.finish_hand()["bonuses"] == {} or visitor.state["finished"]
        state = visitor.finish_match()
        won = [[line["points"] for line in state["sheet"] if line["winner"] == seat] for seat in range(2)]
        to_winner = [100 * (seat == state["winner"]) for seat in range(2)]
        shutout = {} if all(won) else {"shutout": to_winner}
        assert state["scores"] == list(map(sum, won))
        assert state["bonuses"] == {"game": to_winner, "box": [25 * len(hands) for hands in won]} | shutout
        kinds.add(len(state["bonuses"]))
    assert kinds == {2, 3}


def test_two_agents_of_one_name_are_told_apart(visit):
    assert [player["title"] for player in visit().open(player="ace", opponent="ace")["players"]] == [
        "South Ace",
        "North Ace",
    ]


def test_two_passes_leave_only_the_stock_and_the_pile_follows_the_play(server, visit):
    server.seat(Scripted(DRAW))
    visitor = visit()
    server.stack("AS 3S 5S 7S 9S 2H 4H 6H 8H TH", "AD 3D 5D 7D 9D 2C 4C 6C 8C TC", "KS KH")
    assert [move["kind"] for move in visitor.open(opponent="test")["choices"]] == ["pass", "take"]
    visitor.do("move", action=DRAW)
    assert [move["kind"] for move in visitor.do("advance")["choices"]] == ["draw"]
    assert [visitor.step()["scene"]["drawn"]] == cards("KH")
    assert visitor.do("move", action=6 + cards("TH")[0])["scene"]["pile"] == cards("KS TH")
    assert [move["kind"] for move in visitor.state["log"]] == ["pass", "pass", "draw", "discard"]
