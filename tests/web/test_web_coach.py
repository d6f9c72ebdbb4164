"""The coach: its advice, its prices and reasons, the review of a hand, and retrying a mistake."""

import re

import numpy as np
import pytest
from gin_tools import brute_deadwood, cards
from web_tools import DRAW, KNOCK, RULE_SETS, TAKE, break_the_queens, discard, held

from coev.web.coach.analysis import Analyst, Choice
from coev.web.coach.reasons import reasons
from coev.web.hand import Hand
from coev.web.records import Decision
from coev.web.rules import Rules


def verdicts(visitor):
    return [frame["verdict"] for frame in visitor.review().json()["frames"] if frame["verdict"]]


@pytest.mark.parametrize("rules", RULE_SETS)
def test_the_advice_is_aces_own_move_and_to_follow_it_is_no_mistake(server, ladders, visit, rules):
    ace, visitor, scenes = ladders[rules].find("ace").agent, visit(), []
    hand = server.table(visitor.open(game=rules, opponent="random", seed=4)["id"]).hand
    while not visitor.over:
        scenes.append(visitor.state["scene"])
        if not visitor.state["choices"]:
            visitor.step()
            continue
        advice = visitor.get("/advice").json()
        best, action = advice["moves"][0], ace.act(hand.view(0))[0]
        assert best["action"] == action or (best["kind"] == "gin" and action >= KNOCK)
        belief = np.array(advice["belief"])
        assert belief.sum() == pytest.approx(10, abs=0.05)
        assert not belief[held(scenes[-1]["hands"][0]) + scenes[-1]["pile"]].any()
        assert (belief[advice["taken"]] == 1).all()
        visitor.do("move", action=best["action"])
    frames = visitor.review().json()["frames"]
    assert [frame["scene"]["hands"][0] for frame in frames[:-1]] == [scene["hands"][0] for scene in scenes]
    assert frames[-1]["scene"] == visitor.state["scene"]
    assert "fine" in (grades := {verdict["grade"] for verdict in verdicts(visitor)}) and grades <= {
        "fine",
        "inaccuracy",
    }
    assert np.sign(frames[-1]["worth"]) == {0: 1, 1: -1}[visitor.state["sheet"][0]["winner"]]


def test_breaking_three_queens_is_a_blunder_with_its_reason_and_can_be_retried(server, visit):
    visitor = visit()
    kept = break_the_queens(server, visitor)
    verdict = verdicts(visitor)[1]
    best, left = (brute_deadwood(set(kept) - {verdict[move]["card"]}) for move in ("best", "played"))
    assert verdict["grade"] == "blunder" and verdict["loss"] - verdict["margin"] >= 6 > verdict["margin"] > 0
    assert verdict["reasons"][0] == f"breaks your queens: deadwood {best} to {left}"

    past = visitor.http.get("history/0").json()
    assert past["hands"][0]["loss"] == pytest.approx(sum(one["loss"] for one in verdicts(visitor)))
    position = next(filter(lambda found: len(found["log"]) == 1, each_mistake(visitor)))
    assert (sorted(held(position["scene"]["hands"][0])), position["scene"]["hands"][1]) == (kept, {"hidden": 10})
    for action, grade, solved in ((discard("QS"), "blunder", 0), (verdict["best"]["action"], "fine", 1)):
        answer = visitor.post("hands/1/retry", step=1, action=action).json()
        assert (answer["verdict"]["grade"], answer["first"]) == (grade, verdict)
        assert visitor.http.get("history/0").json()["mistakes"] == past["mistakes"] - solved
    assert visitor.post("hands/1/retry", step=1, action=DRAW).status_code == 422


def each_mistake(visitor):
    """To repeat a mistake sends it to the back of the line."""
    while True:
        yield (position := visitor.http.get("mistake").json())
        first = next(one for one in verdicts(visitor) if one["move"] == len(position["log"]))
        visitor.post("hands/1/retry", step=first["move"], action=first["played"]["action"])


def test_a_price_rests_on_the_players_view_alone(server, visit):
    """Both rivals can knock at once, since the choices of a long hand share out their deals."""
    found = []
    for theirs in ("5D 6D 7D 8D 9D 2C 3C 4C 6C AC", "AD 2D 3D 7C 8C 9C JS JH JD 4C"):
        break_the_queens(server, visitor := visit(), theirs)
        found.append(verdicts(visitor)[1])
    assert found[0] == found[1] | {"loss": pytest.approx(found[1]["loss"], abs=0.02)}


@pytest.mark.parametrize("rules", RULE_SETS)
def test_every_fault_of_a_careless_player_has_a_reason_whose_figures_are_right(ladders, analyst, rules):
    ladder, counts = ladders[rules], 0
    for seed in range(3):
        hand = Hand.dealt(Rules(game=rules), seed)
        while hand.mover is not None:
            hand.play(hand.ask(ladder.find("gold" if hand.mover else "random").agent))
        for verdict in analyst.analyse(hand, 0, judged=True).verdicts:
            assert bool(verdict.reasons) == (verdict.grade != "fine")
            if found := re.search(r"^(?:breaks|takes from).*deadwood (\d+) to (\d+)", "".join(verdict.reasons[:1])):
                bits = int(Hand.restored(hand.rules, hand.record(), verdict.move).view(0).sights["hand"][0])
                kept = [
                    {card for card in range(52) if bits >> card & 1} - {move - 6}
                    for move in (verdict.best, verdict.played)
                ]
                assert list(map(int, found.groups())) == list(map(brute_deadwood, kept))
                counts += 1
    assert counts


@pytest.mark.parametrize(
    ("mine", "words"),
    [("4C 5C 4S 4D KS KH KD 9H JD QS", "breaks"), ("3C 4C 5C KS KH KD 9H JD QS 8S", "takes from")],
)
def test_a_run_is_broken_only_if_what_is_left_is_no_meld(server, visit, mine, words):
    server.stack(mine, "AD 3D 5D 7D 2S 2C 7C 6S 8C TC", "AH 6C")
    hand = server.table(visit().open()["id"]).hand
    for _ in range(3):
        hand.play(Decision(action=DRAW))
    (trial,) = Analyst("gin-standard").try_out([Choice(hand.view(0), moves := [discard("6C"), discard("QS")])], 8, 0)
    assert reasons(hand.view(0), *moves, trial)[0].startswith(f"{words} your run")


def test_passing_a_card_that_melds_and_missing_gin_are_named(server, visit):
    server.stack("AS 2S 3S 9S 9D 9C 4H 5H 6H KD", "AD 3D 5D 7D JS 2C 4C 6C 8C TC", "4S")
    hand, analyst = server.table(visit().open()["id"]).hand, Analyst("gin-standard")
    offered = hand.view(0)
    hand.play(Decision(action=TAKE))
    passed, missed = analyst.judge([(offered, DRAW), (hand.view(0), discard("9C"))])
    assert passed.reasons == [
        "the [{3}] melds with your [{0}] [{1}] [{2}]: deadwood 10 to 0".format(*cards("AS 2S 3S 4S"))
    ]
    assert (missed.grade, missed.reasons) == ("blunder", ["you had gin"])


def test_a_review_says_if_the_coachs_process_dies_and_the_next_starts_another(server, analyst, visit, monkeypatch):
    visitor = visit()
    visitor.open(seed=6)
    visitor.finish_hand()
    monkeypatch.setattr(analyst._worker, "send", lambda *request: analyst._worker.process.kill())
    refusal = visitor.review()
    assert refusal.status_code == 503 and "the coach's worker process died with status -9" in refusal.json()["error"]
    assert verdicts(visitor)
