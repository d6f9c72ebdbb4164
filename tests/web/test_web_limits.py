"""The server's limits: tables expire and are capped, requests are small, and a slow agent delays only its table."""

import gc
from concurrent.futures import ThreadPoolExecutor

import pytest
from web_tools import Gated

from coev.web import room
from coev.web.hand import Hand


def test_a_table_expires_after_six_idle_hours_and_use_keeps_it_open(server, visit):
    idle, busy = visit(), visit()
    busy.open(), idle.open()
    server.clock.now = 5 * 3600
    busy.refresh()
    server.clock.now = 6 * 3600
    assert busy.get().status_code == 200
    assert len(server.room._tables) == 1
    assert idle.get().status_code == 404


def test_a_full_server_turns_newcomers_away_and_keeps_its_tables(server, visit, monkeypatch):
    monkeypatch.setattr(room, "MOST_TABLES", 2)
    first, second, third = visit(), visit(), visit()
    first.open(), second.open()
    refusal = third.http.post("tables", json={"opponent": "gold"})
    assert (refusal.status_code, refusal.json()) == (503, {"error": "all 2 tables are taken; try again later"})
    assert first.get().status_code == second.get().status_code == 200
    second.http.delete(f"tables/{second.state['id']}")
    assert third.open()["step"] == 0


def test_a_browsers_eleventh_table_replaces_a_watched_one_before_its_longest_idle_game(visit):
    visitor = visit()
    tables = [visitor.open(player="gold" if number == 4 else None)["id"] for number in range(12)]
    kept = [table["id"] for table in visitor.http.get("lobby").json()["tables"]]
    assert kept == [table for number, table in enumerate(tables) if number not in (0, 4)][::-1]


def test_a_new_table_closes_all_but_the_browsers_latest_finished_one(server, visit, monkeypatch):
    monkeypatch.setattr("coev.web.table.MAX_HANDS", 1)
    visitor, finished = visit(), []
    in_play = visitor.open()["id"]
    for _ in range(3):
        visitor.open(player="gold")
        finished.append(visitor.finish_hand()["id"])
    newest = visitor.open()["id"]
    assert {table for _, table in server.room._tables} == {in_play, finished[-1], newest}


def test_a_form_on_another_site_cannot_open_a_table(server, visit):
    response = visit().http.post("tables", content='{"opponent": "gold"}', headers={"Content-Type": "text/plain"})
    assert response.status_code == 422 and not server.room._tables


def test_a_table_keeps_only_the_hand_in_play(visit):
    def hands_alive():
        gc.collect()
        return sum(type(thing) is Hand for thing in gc.get_objects())

    visitor = visit()
    visitor.open(rules="gin", player="gold")
    before = hands_alive()
    for _ in range(5):
        visitor.finish_hand()
        visitor.do("deal")
    assert hands_alive() <= before


def test_a_large_request_is_refused_whether_or_not_it_declares_its_size(server, visit):
    http, headers = visit().http, {"Content-Type": "application/json"}
    fitting = b'{"opponent": "gold"}'.ljust(1024)
    for content in (fitting + b" ", iter([fitting, b" "])):
        assert http.post("tables", content=content, headers=headers).status_code == 413
    assert not server.room._tables
    assert http.post("tables", content=fitting, headers=headers).status_code == 200


@pytest.mark.parametrize(
    "content",
    [b"", b"{", b"[]", b"{}", b'{"opponent": "\\ud800"}', b'{"opponent": "gold", "\\ud800": 1}']
    + [b'{"opponent": "gold", "seed": %s}' % seed for seed in (b"NaN", b"-1", b'"x"', b"9223372036854775808")],
)
def test_a_malformed_request_gets_a_reason(server, visit, content):
    response = visit().http.post("tables", content=content, headers={"Content-Type": "application/json"})
    assert response.status_code == 422 and response.json()["error"]
    assert not server.room._tables


def test_thinking_agents_hold_up_neither_other_tables_nor_a_reload_of_their_own(server, visit):
    agent = Gated()
    server.seat(agent)
    thinkers = [visit() for _ in range(5)]
    # More than the 40 threads that the framework would lend.
    tables = [(one, one.open(player="test", opponent="test")["id"]) for one in thinkers for _ in range(9)]

    def advance(visitor, table):
        return visitor.http.post(f"tables/{table}/advance", json={"step": 0})

    with ThreadPoolExecutor(len(tables) + 1) as pool:
        try:
            asked = [pool.submit(advance, *table) for table in tables]
            assert all(agent.entered.acquire(timeout=60) for _ in tables)
            again = pool.submit(thinkers[-1].post, "wait")
            assert thinkers[-1].refresh()["thinking"]
            assert advance(*tables[-1]).status_code == 409
            other = visit()
            for opponent in ("ace", "oracle"):
                other.open(opponent=opponent)
                assert len(other.finish_hand()["sheet"]) == 1
            assert not any(request.done() for request in [*asked, again])
        finally:
            agent.gate.set()
    assert [request.result().json()["step"] for request in [*asked, again]] == [1] * 46
    assert not agent.entered.acquire(blocking=False)  # Asking again did not start a second thought.
