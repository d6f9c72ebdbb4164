"""What is kept: tables across a restart, the history, and files that are not this release's."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from web_tools import RULE_SETS, Scripted, Server, Visitor

from coev import CoevError
from coev.web.store import Store

STORED = Path(__file__).parents[1] / "stored/web-games-1"


@pytest.mark.parametrize("rules", RULE_SETS)
def test_a_restart_at_any_move_changes_nothing(server, visit, rules):
    visitor = visit()
    visitor.open(game=rules, opponent="random", seed=3)
    unbroken = visitor.finish_hand()["log"]
    visitor.open(game=rules, opponent="random", seed=3)
    while not visitor.over:
        state = visitor.step()
        server.room._tables.clear()
        assert visitor.refresh() == state
    review = visitor.review().json()
    server.restart()
    assert (visitor.refresh()["log"], visitor.review().json()) == (unbroken, review)


def test_a_table_whose_agent_has_gone_makes_no_move_and_says_why(server, ladders, visit, monkeypatch):
    server.seat(Scripted())
    visitor = visit()
    visitor.open(player="test", opponent="test")
    monkeypatch.delitem(ladders["gin-standard"].opponents, "test")
    server.restart()
    assert visitor.step()["failure"].startswith("This server was started without it") and not visitor.state["log"]


def test_two_servers_on_one_file_follow_each_others_moves(server, ladders, analyst, visit, monkeypatch):
    here, second = visit(), Server(ladders, analyst, server.path, monkeypatch)
    try:
        there = Visitor(second.url)
        there.state, there.http.cookies = here.open(player="gold"), here.http.cookies
        for one, other in [(here, there), (there, here)] * 2:
            moved = one.step()
            assert other.post("advance").status_code == 409 and other.refresh() == moved
    finally:
        second.stop()


def test_the_history_counts_a_browsers_own_hands_and_matches_by_rival(visit, monkeypatch):
    monkeypatch.setattr("coev.web.history.PAGE", 2)
    visitor, sheets = visit(), {}
    for opponent in ("random", "ace"):
        visitor.open(opponent=opponent, rules={"target": 50})
        sheets[opponent] = visitor.finish_match()["sheet"], visitor.state["winner"]
    last = visitor.review().json()
    visitor.open(player="gold")
    visitor.finish_hand()  # Watched, and so no part of it.

    past, played = visitor.http.get("history/0").json(), sum(len(sheet) for sheet, _ in sheets.values())
    assert {record["rival"]["id"]: (record["hands"], record["matches"]) for record in past["records"]} == {
        name: ([[line["winner"] for line in sheet].count(seat) for seat in range(2)], [1 - winner, winner])
        for name, (sheet, winner) in sheets.items()
    }
    assert [hand["loss"] for hand in past["trend"]] == [last["loss"]] and len(past["unanalysed"]) == played - 1
    pages = [visitor.http.get(f"history/{page}").json()["hands"] for page in range(past["pages"])]
    assert len({(hand["table"], hand["number"]) for page in pages for hand in page}) == played
    assert "random" in visitor.http.get("lobby").json()["beaten"]
    assert visit().http.get("history/0").json()["records"] == []


def test_a_file_of_version_1_opens_whole(server, visit):
    server.stop()
    shutil.copy(STORED / "games.sqlite", server.path)
    server.start()
    visitor, expected = visit(), json.loads((STORED / "answers.json").read_text())
    visitor.http.cookies.set("coev-browser-1", expected.pop("browser"))
    for path, parts in expected.items():
        answer = visitor.http.get(path).json()
        assert {name: answer[name] for name in parts} == parts


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("CREATE TABLE notes (text)", "another program's database"),
        ("PRAGMA user_version = 2", "it has version 2, and this coev reads 1"),
        (None, "not a database"),
    ],
)
def test_any_other_file_is_refused_and_left_as_it_is(tmp_path, script, cause):
    path = tmp_path / "games.sqlite"
    path.write_text("" if script else "My notes, which are long enough to be taken for a header. " * 3)
    if script:
        with closing(sqlite3.connect(path)) as database:
            database.executescript(script)
    before = path.read_bytes()
    with pytest.raises(CoevError, match=cause):
        Store(path)
    assert path.read_bytes() == before
