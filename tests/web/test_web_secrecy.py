"""What a browser may learn and do: nothing of hidden cards, nothing at another's table, no move out of turn."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from gin_tools import cards
from web_tools import DRAW, RULE_SETS, TAKE, Scripted, Talker, discard, held, plain_choice

from coev import CoevError


@pytest.mark.parametrize("rules", RULE_SETS)
def test_two_deals_that_differ_only_in_hidden_cards_get_the_same_responses(server, visit, rules):
    """The tables also have different seeds, so a seed or anything made from one would tell them apart."""
    mine, opening = "AS 2S 3S 4H 5H 6H 7D 8D 9D KC", {"gin-standard": [DRAW], "gin": []}[rules]
    server.seat(Scripted(*opening, DRAW, discard("KH"), DRAW, discard("QH")))
    transcripts, probabilities, endings = [], [], []
    for theirs, drawn in (("2C 3C 4C 6C 8C 9C 2H 7S", ["TC", "JC"]), ("4S 5S 8S 9S 2D 3D 9H TH", ["JS", "AD"])):
        visitor = visit()
        rest = f"{drawn[0]} QD {drawn[1]} AC"
        if rules == "gin":
            server.stack(f"{mine} KD", f"KH QH {theirs}", rest)
        else:
            server.stack(mine, f"KH QH {theirs}", f"KS KD {rest}")
        table = visitor.open(game=rules, opponent="test")["id"]
        probabilities.append([])  # Set apart, since a network's last digits vary with where its input lies in memory.
        moves, said = [*opening * 2, discard("KD"), DRAW, discard("QD"), DRAW], []
        while moves:
            probes = [visitor.get(), visitor.get("/advice"), visitor.review(), visitor.http.get("lobby")]
            probes += [visitor.post("move", action=0), visitor.post("deal"), visitor.post("hands/1/retry", action=2)]
            probes += [visitor.http.get("history/0"), visitor.http.get("mistake")]
            said += [
                json.loads(probe.text.replace(table, ""), parse_float=probabilities[-1].append) for probe in probes
            ]
            state = visitor.do("move", action=moves.pop(0)) if visitor.state["choices"] else visitor.do("advance")
            assert not state["failure"]
            said.append(state | {"id": ""})
        transcripts.append(said)
        endings.append(visitor.finish_hand())
    assert transcripts[0] == transcripts[1] and len(transcripts[0]) >= 8 * 7
    assert list(map(float, probabilities[0])) == pytest.approx(list(map(float, probabilities[1])), abs=1e-4)
    assert held(endings[0]["scene"]["hands"][1]) != held(endings[1]["scene"]["hands"][1])
    assert all(move["card"] is not None for move in endings[0]["log"] if move["kind"] == "draw")


@pytest.mark.parametrize("viewer", [0, 1])
def test_at_a_table_for_two_neither_learns_the_others_cards(server, visit, viewer):
    mine, transcripts = "AS 2S 3S 4H 5H 6H 7D 8D 9D KC", []
    for theirs, drawn in (("2C 3C 4C 6C 8C 9C 2H 7S", "TC"), ("4S 5S 8S 9S 2D 3D 9H TH", "JS")):
        server.stack(mine, f"KH QH {theirs}", f"KS KD {drawn} QD", dealer=1 - viewer)
        people, said = [visit(), visit()], []
        table = people[0].open(opponent="friend")["id"]
        people[1].join(people[0])
        me, other = people[viewer], people[1 - viewer]
        for mover, action in zip(
            [me, other, me, me, other, other, me], [DRAW] * 3 + [discard("KD"), DRAW, discard("KH"), DRAW], strict=True
        ):
            mover.refresh()
            mover.do("move", action=action)
            me.refresh()
            probes = [me.get("/after/0"), me.get("/advice"), me.review(), me.post("move", action=0), me.post("join")]
            said += [probe.text.replace(table, "") for probe in probes]
        assert sorted(held(me.state["scene"]["hands"][0])) == sorted(cards(f"{mine} QD"))
        transcripts.append(said)
    assert transcripts[0] == transcripts[1]


def test_a_table_for_two_seats_two_takes_no_seed_and_deals_when_both_are_ready(visit):
    host, friend, third = visit(), visit(), visit()
    assert host.http.post("tables", json={"opponent": "friend", "seed": 1}).status_code == 422
    assert host.open(opponent="friend")["awaits_friend"] and host.do("join")["awaits_friend"]
    assert host.post("move", action=DRAW).status_code == 409
    third.state = friend.join(host)
    assert third.post("join").json() == {"error": "both seats at that table are taken"}
    while not host.over:
        mover = host if host.refresh()["choices"] else friend
        mover.refresh()
        assert mover.get("/advice").status_code == 409
        mover.step()
        host.refresh()
    assert friend.refresh()["scores"] == host.state["scores"][::-1]
    assert (host.do("deal")["ready"], friend.refresh()["ready"]) == ([True, False], [False, True])
    assert (host.state["hand_number"], friend.do("deal")["hand_number"]) == (1, 2)
    assert (friend.do("give-up")["given_up_by"], host.refresh()["given_up_by"]) == (0, 1)
    assert host.post("carry-on").status_code == host.post("rematch").status_code == 409


def test_a_rematch_brings_two_people_to_one_new_table(server, visit):
    server.stack("AS 2S 3S 9S 9D 9C 4H 5H 6H KD", "AD 3D 5D 7D JS 2C 4C 6C 8C TC", "4S")
    host, friend = visit(), visit()
    old = host.open(opponent="friend", rules={"target": 50})["id"]
    friend.join(host)
    host.refresh()
    host.do("move", action=TAKE)
    assert host.step()["finished"] and friend.do("rematch")["awaits_friend"] and host.refresh()["rematch_offered"]
    assert host.do("rematch")["id"] == friend.refresh()["id"] != old and not friend.state["awaits_friend"]


@pytest.mark.parametrize("player", [None, "gold"])
def test_a_seed_shows_only_once_its_hand_is_over_and_does_not_fix_the_next(visit, player):
    second_deals = []
    for visitor in (visit(), visit()):
        visitor.open(player=player, seed="9007199254740993")  # JavaScript would round it.
        while not visitor.over:
            assert "seed" not in json.dumps(visitor.state)
            visitor.step()
        assert [line["seed"] for line in visitor.state["sheet"]] == ["9007199254740993"]
        second_deals.append(held(visitor.do("deal")["scene"]["hands"][0]))
        assert len(visitor.state["sheet"]) == 1
    assert second_deals[0] != second_deals[1]


def test_reasoning_waits_for_the_end_of_the_hand(server, visit):
    server.seat(Talker())
    visitor = visit()
    visitor.open(opponent="test", seed=1)
    while not visitor.over:
        assert "secret" not in json.dumps(visitor.state)
        visitor.step()
    theirs = [move for move in visitor.state["log"] if move["seat"] == 1]
    assert [move["reasoning"].split()[1] for move in theirs] == [str(count + 1) for count in range(len(theirs))]
    assert theirs


@pytest.mark.parametrize(
    ("fault", "shown"),
    [
        (CoevError("I hold the Q♠ and the ten of hearts"), "It failed, and the server has printed why."),
        (0, "It chose a move that the rules forbid."),  # The engine's own words would list its cards.
        (KeyError("my hand is AS 2S"), "It failed, and the server has printed why."),
    ],
)
def test_an_agent_that_fails_makes_no_move_and_can_be_asked_again(server, visit, fault, shown):
    server.seat(Scripted(fault))
    visitor = visit()
    visitor.open(opponent="test", seed=1)
    visitor.until_mover(1)
    before = visitor.state
    assert visitor.do("advance") == before | {"failure": shown} == visitor.refresh()
    after = visitor.do("advance")
    assert (after["failure"], after["step"]) == (None, before["step"] + 1)


def test_a_table_answers_only_the_browser_that_opened_it(visit):
    owner, neighbour, newcomer = visit(), visit(), visit()
    state = owner.open()
    own_table = neighbour.open()["id"]
    assert [table["id"] for table in neighbour.http.get("lobby").json()["tables"]] == [own_table]
    assert newcomer.http.get("lobby").json()["tables"] == []
    for other in (neighbour, newcomer):
        other.state = state
        tries = [other.get(), other.get("/advice"), other.review(), other.post("move", action=DRAW)]
        tries += [other.post("advance"), other.post("deal"), other.get("/after/0")]
        tries += [other.post(verb) for verb in ("give-up", "carry-on", "stop", "join")]
        assert {response.status_code for response in tries} == {404}
    assert owner.refresh() == state


@pytest.mark.parametrize("rules", RULE_SETS)
def test_an_illegal_stale_or_misplaced_request_changes_nothing(visit, rules):
    visitor = visit()
    visitor.open(game=rules, seed=2)
    while not visitor.over:
        state, step = visitor.state, visitor.state["step"]
        refused = [(visitor.post("deal"), 409), (visitor.review(), 409)]
        if state["choices"]:
            legal = [move["action"] for move in state["choices"]]
            absent = next(card for card in range(52) if card not in held(state["scene"]["hands"][0]))
            illegal = [0, 1, 6 + absent, 58 + absent, -1, 110, 2**70, "2", 2.5, True, None, *{DRAW, TAKE} - {*legal}]
            refused += [(visitor.post("move", action=action), 422) for action in illegal]
            refused += [(visitor.post("move", action=legal[0], step=other), 409) for other in (step - 1, step + 1)]
            refused.append((visitor.post("advance"), 409))
        else:
            refused += [(visitor.post("move", action=DRAW), 409), (visitor.post("advance", step=step - 1), 409)]
        assert [response.status_code for response, _ in refused] == [status for _, status in refused]
        assert all(response.json()["error"] for response, _ in refused)
        assert visitor.refresh() == state
        visitor.step()


def test_a_move_sent_many_times_at_once_lands_once(visit):
    visitor = visit()
    visitor.open(seed=2)
    visitor.until_mover(0)
    before, action = visitor.state, plain_choice(visitor.state["choices"])["action"]
    with ThreadPoolExecutor(8) as pool:
        statuses = sorted(pool.map(lambda _: visitor.post("move", action=action).status_code, range(8)))
    assert statuses == [200] + [409] * 7
    assert len(visitor.refresh()["log"]) == len(before["log"]) + 1


def test_nobody_can_move_for_a_watched_agent(visit):
    visitor = visit()
    visitor.open(player="gold", seed=2)
    visitor.until_mover(0)
    assert visitor.post("move", action=DRAW).status_code == visitor.get("/advice").status_code == 409


def test_a_browser_can_name_only_agents_on_the_list(server, visit, tmp_path):
    script = tmp_path / "agent.py"
    script.write_text(f"open({str(tmp_path / 'ran')!r}, 'w')\nact = lambda observation: 2")
    visitor = visit()
    for name in (f"{script}:act", str(tmp_path), f"llm:model=m,host={server.url}", "simple", "gold:hold_for_gin=true"):
        for request in ({"opponent": name}, {"opponent": "gold", "player": name}, {"rules": {"game": name}}):
            assert visitor.http.post("tables", json=request).status_code == 422
    assert not (tmp_path / "ran").exists() and not server.room._tables
    assert str(tmp_path.parent) not in visitor.http.get("lobby").text
