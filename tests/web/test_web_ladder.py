"""The ladder: its rungs, the measurements that order it, and the host's own agents."""

import json
import runpy
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from web_tools import MARKUP, RULE_SETS

from coev import CoevError, evaluate, load_agent
from coev.games.registry import load_game
from coev.roster.loading import shipped_agents
from coev.support.stored import read_stored
from coev.web import ladder
from coev.web.rungs import RUNGS, STRENGTHS_FILE, Rung, Strengths

NAMES = {"random", "beginner", "casual", "regular", "gold", "champion", "tactician", "ace", "mastermind", "oracle"}


@pytest.mark.parametrize(("rules", "measure"), [("gin-standard", "points_per_hand"), ("gin", "win_rate")])
def test_rungs_are_sorted_by_the_packaged_measurements_and_only_the_oracle_sees_cards(visit, rules, measure):
    stored = json.loads(STRENGTHS_FILE.read_text())["games"][rules]
    rungs = [one for one in visit().http.get("lobby").json()["ladders"][rules]["opponents"] if one["strength"]]
    assert {rung["id"] for rung in rungs} == NAMES | ({"smollm"} if rules == "gin" and find_spec("peft") else set())
    for rung in rungs:
        grade = stored[rung["id"]]["evaluation"]
        assert (grade["opponent"], grade["game"]) == ("gold", rules)
        assert rung["strength"] == {
            "value": grade[measure],
            "ci95": grade["intervals"][measure],
            "games": grade["games"],
        }
        assert rung["sees_everything"] == (rung["id"] == "oracle")
    strengths = [rung["strength"]["value"] for rung in rungs]
    assert strengths == sorted(strengths)


@pytest.mark.parametrize("rules", RULE_SETS)
def test_each_strength_was_measured_on_the_weights_that_ship(rules):
    stored = json.loads(STRENGTHS_FILE.read_text())["games"][rules]
    rungs = {name: rung for name, rung in RUNGS.items() if rung.plays(rules)}
    stale = [name for name, rung in rungs.items() if stored[name]["weights"] != rung.weights_digest(load_game(rules))]
    assert not stale, f"run: python -m coev.tools.measure_ladder {' '.join(stale)} --game {rules}"


@pytest.mark.parametrize("rules", RULE_SETS)
def test_every_rung_takes_its_turn(visit, rules):
    visitor = visit()
    for name in NAMES:
        visitor.open(game=rules, player=name, opponent=name, seed=5)
        visitor.step()
        assert (visitor.step()["step"], visitor.state["failure"]) == (2, None)


@pytest.mark.parametrize(
    ("name", "words"), [("nobody", 'unknown agent "nobody"'), ("simple", "simple has no gin-standard strength")]
)
def test_a_rung_that_cannot_load_or_was_never_measured_is_an_error(monkeypatch, name, words):
    monkeypatch.setitem(RUNGS, name, Rung("Extra", ""))
    with pytest.raises(CoevError, match=words):
        ladder.load_ladders([], print)


def test_the_language_model_is_seated_only_with_its_extra_and_loaded_only_when_it_moves(visit, monkeypatch):
    pytest.importorskip("peft")
    loaded = []
    monkeypatch.setattr("coev.web.lazy.load_agent", lambda spec, game: loaded.append(spec) or load_agent("gold", game))
    visitor = visit()
    visitor.open(game="gin", player="smollm", opponent="smollm", seed=5)
    assert not loaded
    visitor.step()
    assert (visitor.step()["step"], visitor.state["failure"], len(loaded)) == (2, None, 1)
    assert loaded[0].startswith("smollm:")
    monkeypatch.setattr("coev.web.rungs.find_spec", lambda name: None)
    assert ladder.load_ladders([], print)["gin"].opponents.keys() == NAMES


def test_guests_join_under_the_rules_that_they_play_and_the_host_is_told_of_the_rest(ladders, tmp_path):
    titles = {name: [opponent.title for opponent in one.opponents.values()] for name, one in ladders.items()}
    assert MARKUP in titles["gin"] and MARKUP not in titles["gin-standard"]
    checkpoint = shutil.copy(shipped_agents(load_game("gin"))["champion"], tmp_path)
    (twin := tmp_path / "twin").mkdir()
    said = []
    loaded = ladder.load_ladders(
        ["simple", "oracle:rollouts=2", checkpoint, shutil.copy(checkpoint, twin)], said.append
    )
    guests = loaded["gin"].describe()["opponents"][-4:]
    assert [guest["title"] for guest in guests] == [
        "simple",
        "oracle:rollouts=2",
        "champion.safetensors",
        "champion.safetensors (4)",
    ]
    assert [guest["sees_everything"] for guest in guests] == [False, True, False, False]
    assert [guest["strength"] for guest in guests] == [None] * 4
    assert len(said) == 2 and said[0].startswith("champion.safetensors is not offered under gin-standard")


def test_the_bench_script_measures_the_named_rung_and_leaves_the_rest(tmp_path, monkeypatch):
    out = shutil.copy(STRENGTHS_FILE, tmp_path)
    monkeypatch.setattr(sys, "argv", ["measure_ladder", "champion", "--game=gin", "--games=50", f"--out={out}"])
    with pytest.raises(SystemExit, match="0"):
        runpy.run_module("coev.tools.measure_ladder", run_name="__main__")
    before, after = (read_stored(Path(path), Strengths).model_dump() for path in (STRENGTHS_FILE, out))
    grade = after["games"]["gin"].pop("champion")["evaluation"]
    assert (grade["games"], grade["win_rate"]) == (50, evaluate("champion", "gold", "gin", 50, seed=1).win_rate)
    del before["games"]["gin"]["champion"]
    assert after == before
