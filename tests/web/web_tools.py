"""A client for the page's routes, and agents that behave as a test needs."""

import copy
import threading

import numpy as np
import pytest
from gin_tools import cards, stacked_deck

from coev.agents.base import Agent
from coev.gin_rummy.experts.gold import GoldAgent, GoldOptions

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


def table_behind(server, table_id):
    return next(table for (_, key), (table, _) in server.room._tables.items() if key == table_id)


def stack(server, table_id, first, second, then, dealer=1):
    """Deal a new table's hand again: `first` to the non-dealer, `second` to the dealer, and `then` off the stock."""
    hand = table_behind(server, table_id).hand
    hand._batch.redeal(np.arange(1), dealer, stacked_deck(first, second, then))
    hand.dealer, hand.pile = dealer, cards(then)[: len(hand.pile)]


class Visitor:
    def __init__(self, url):
        self.http = pytest.importorskip("httpx").Client(base_url=f"{url}api/", timeout=60, trust_env=False)
        self.state = None

    def open(self, **request):
        return self._keep(self.http.post("tables", json={"opponent": "gold", **request}))

    def get(self, part=""):
        return self.http.get(f"tables/{self.state['id']}{part}")

    def post(self, verb, **body):
        return self.http.post(f"tables/{self.state['id']}/{verb}", json={"step": self.state["step"], **body})

    def do(self, verb, **body):
        return self._keep(self.post(verb, **body))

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
    """Gives its reasons as the LLM agent does, and calls its first move a fallback."""

    on_reply = None
    moves = 0

    def act(self, view):
        actions = super().act(view)
        self.moves += 1
        self.on_reply({"reasoning": f"secret {self.moves} {MARKUP}", "action": actions[0], "fallback": self.moves == 1})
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
