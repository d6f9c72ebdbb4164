"""The server's limits: no live game is pushed out, requests are small, and a slow agent delays only its table."""

import gc
from concurrent.futures import ThreadPoolExecutor

import pytest
from web_tools import Gated

from coev.web import room
from coev.web.hand import Hand


def test_a_table_that_has_left_memory_comes_back_as_it_was(server, visit, monkeypatch):
    monkeypatch.setattr(room, "MOST_IN_MEMORY", 2)
    first, *others = visit(), visit(), visit()
    first.open()
    state = first.step()
    for other in others:
        other.open()
    assert state["id"] not in server.room._tables and len(server.room._tables) == 2
    assert first.refresh() == state


def test_new_tables_push_out_only_those_where_nobody_moved_and_are_then_refused(visit, monkeypatch):
    monkeypatch.setattr(room, "MOST_FOR_A_BROWSER", 3)
    visitor, live = visit(), []
    for _ in range(3):
        for player in (None, "gold", None):
            visitor.open(player=player)
        visitor.until_mover(0)
        live.append(visitor.step()["id"])
    refusal = visitor.http.post("tables", json={"opponent": "gold"})
    assert (refusal.status_code, refusal.json()["error"][:26]) == (409, "you have 3 games under way")
    assert [table["id"] for table in visitor.http.get("lobby").json()["tables"]] == live[::-1]
    before = visitor.state
    assert visitor.do("give-up")["choices"] == [] and len(visitor.http.get("lobby").json()["tables"]) == 2
    assert visitor.do("carry-on") == before | {"step": before["step"] + 2}


def test_tables_that_share_a_pass_through_ace_get_the_moves_that_they_would_alone(visit):
    def moves(seed):
        visitor = visit()
        visitor.open(player="ace", opponent="ace", seed=seed, rules={"oklahoma": seed < 2})
        return visitor.finish_hand()["log"]

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(moves, range(8))) == list(map(moves, range(8)))


def test_a_form_on_another_site_cannot_open_a_table(server, visit):
    response = visit().http.post("tables", content='{"opponent": "gold"}', headers={"Content-Type": "text/plain"})
    assert response.status_code == 422 and not server.room._tables


def test_a_table_keeps_only_the_hand_in_play(visit):
    def hands_alive():
        gc.collect()
        return sum(type(thing) is Hand for thing in gc.get_objects())

    visitor = visit()
    visitor.open(game="gin", player="gold")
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
            again = pool.submit(thinkers[-1].get, "/after/0")
            assert thinkers[-1].refresh()["thinking"] > 0
            assert advance(*tables[-1]).status_code == 409
            other = visit()
            for opponent in ("ace", "oracle"):
                other.open(opponent=opponent)
                assert len(other.finish_hand()["sheet"]) == 1
            assert {request.result().json()["step"] for request in asked} == {0} and not again.done()
        finally:
            agent.gate.set()
    assert again.result().json()["step"] == 1
    assert [one.http.get(f"tables/{table}/after/0").json()["step"] for one, table in tables] == [1] * 45
    assert not agent.entered.acquire(blocking=False)  # Asking again did not start a second thought.
