"""A server, a client for the page's routes, and agents that behave as a test needs."""

import copy
import threading

import numpy as np
import pytest
from gin_tools import cards, stacked_deck

from coev.agents.base import Agent
from coev.gin_rummy.experts.gold import GoldAgent, GoldOptions
from coev.web.hand import Hand
from coev.web.ladder import Opponent
from coev.web.room import Room
from coev.web.serving import listen
from coev.web.store import Store

MARKUP = "<img src=x onerror=alert(1)> \"'&amp;"
DRAW, TAKE, DISCARD, KNOCK = 2, 3, 6, 58
RULE_SETS = ["gin-standard", "gin"]


def discard(name):
    return DISCARD + cards(name)[0]


def held(hand):
    return [card for meld in hand["melds"] for card in meld["cards"]] + hand["unmelded"]


def plain_choice(choices):
    """Go out if possible; otherwise draw, or shed for the least deadwood."""
    order = ["gin", "knock", "discard", "draw", "pass", "dead", "take"]
    return min(choices, key=lambda move: (order.index(move["kind"]), move["deadwood"]))


class Server:
    def __init__(self, ladders, analyst, path, monkeypatch):
        self.path, self._ladders, self._analyst, self._patch, self._port = path, ladders, analyst, monkeypatch, 0
        self.start()

    def start(self):
        """With nothing in memory, on the same port as before."""
        from coev.web.server import WebServer

        self.room, listener = Room(self._ladders, self._analyst, Store(self.path)), listen("127.0.0.1", self._port)
        self._port = listener.getsockname()[1]
        self.url = f"http://127.0.0.1:{self._port}/"
        self._runner = WebServer(self.room)
        self._thread = threading.Thread(target=self._runner.run, args=[[listener]])
        self._thread.start()

    def stop(self):
        self._runner.should_exit = True
        self._thread.join()
        self.room.store.close()

    def restart(self):
        self.stop()
        self.start()

    def table(self, table_id):
        return self.room._tables[table_id]

    def seat(self, agent, title="Test"):
        """Adds an opponent called "test" under both rule sets."""
        for ladder in self._ladders.values():
            self._patch.setitem(ladder.opponents, "test", Opponent("test", title, "", agent))

    def stack(self, first, second, then, dealer=1):
        """New tables deal `first` to the non-dealer, `second` to the dealer, and `then` off the stock."""
        changes = {"deck": [int(card) for card in stacked_deck(first, second, then)], "dealer": dealer}

        class Stacked(Hand):
            @classmethod
            def dealt(cls, rules, seed):
                return Hand(rules, Hand.dealt(rules, seed).deal.model_copy(update=changes))

        self._patch.setattr("coev.web.room.Hand", Stacked)


class Visitor:
    def __init__(self, url):
        self.http = pytest.importorskip("httpx").Client(base_url=f"{url}api/", timeout=60, trust_env=False)
        self.state = None

    def open(self, game="gin-standard", rules=None, **request):
        rules = {"game": game, **(rules or {})}
        return self._keep(self.http.post("tables", json={"opponent": "gold", "rules": rules, **request}))

    def join(self, other):
        self.state = other.state
        return self.do("join")

    def get(self, part=""):
        return self.http.get(f"tables/{self.state['id']}{part}")

    def review(self):
        return self.get(f"/hands/{self.state['hand_number']}")

    def post(self, verb, **body):
        path = f"hands/{self.state['hand_number']}/next" if verb == "deal" else verb
        return self.http.post(f"tables/{self.state['id']}/{path}", json={"step": self.state["step"], **body})

    def do(self, verb, **body):
        self._keep(self.post(verb, **body))
        while self.state["thinking"] is not None:
            self._keep(self.get(f"/after/{self.state['step']}"))
        return self.state

    def refresh(self):
        return self._keep(self.get())

    def step(self):
        if self.state["choices"]:
            return self.do("move", action=plain_choice(self.state["choices"])["action"])
        return self.do("deal" if self.over else "advance")

    def finish_hand(self):
        while not self.over:
            assert not self.step()["failure"]
        return self.state

    def finish_match(self):
        while not self.state["finished"]:
            assert not self.step()["failure"]
        return self.state

    def until_mover(self, seat):
        while self.state["scene"]["mover"] != seat:
            self.step()

    @property
    def over(self):
        return self.state["scene"]["mover"] is None

    def _keep(self, response):
        assert response.status_code == 200, response.text
        self.state = response.json()
        return self.state


class Scripted(Agent):
    """Plays its script at each table, raising any item that is an error, and then plays as gold does."""

    name = "scripted"

    def __init__(self, *script):
        self.script = list(script)

    def fork(self):
        twin = copy.copy(self)
        twin.script = list(self.script)
        return twin

    def act(self, view):
        if not self.script:
            return GoldAgent(GoldOptions()).act(view)
        if isinstance(item := self.script.pop(0), Exception):
            raise item
        return np.array([item])


class Talker(Scripted):
    """Gives its reasons as the LLM agent does."""

    on_reply = None
    moves = 0

    def act(self, view):
        actions = super().act(view)
        self.moves += 1
        self.on_reply({"reasoning": f"secret {self.moves} {MARKUP}", "action": actions[0]})
        return actions


class Gated(Scripted):
    """Thinks until its gate opens."""

    def __init__(self):
        super().__init__()
        self.gate, self.entered = threading.Event(), threading.Semaphore(0)

    def act(self, view):
        self.entered.release()
        assert self.gate.wait(120)
        return super().act(view)


QUEENS = "QS QH QD 4H 5H 6H 2S 7S 9H KC"


def break_the_queens(server, visitor, theirs="AD 3D 5D 7D 9D 2C 4C 6C 8C TC"):
    """Plays a hand whose second move is that blunder, and gives the cards that were held before it."""
    server.stack(QUEENS, theirs, "3H")
    visitor.open()
    visitor.do("move", action=TAKE)
    visitor.do("move", action=discard("QH"))
    visitor.finish_hand()
    return sorted(cards(f"{QUEENS} 3H"))
