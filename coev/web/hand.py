"""One hand at a table: the engine's state, and the record of how it came about."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from coev.agents.base import Agent, take_turn
from coev.games.base import OVER
from coev.gin_rummy.engine.actions import DECLARE_DEAD, DISCARD, DRAW_STOCK, GIN, KNOCK, TAKE_DISCARD
from coev.gin_rummy.engine.batch import GinBatch
from coev.gin_rummy.engine.cards import NO_CARD
from coev.gin_rummy.engine.match import next_dealer
from coev.gin_rummy.engine.rules import USUAL_TARGET
from coev.gin_rummy.engine.showdown import SettledHand, settle
from coev.gin_rummy.engine.state import GINNED, OFFERED
from coev.gin_rummy.engine.view import GinView
from coev.gin_rummy.game import GinRummy
from coev.support.arrays import Ints
from coev.support.seeds import Stream, choice_keys, deal_seeds

_ROW = np.arange(1)
_PLAIN_KINDS = {DRAW_STOCK: "draw", TAKE_DISCARD: "take", DECLARE_DEAD: "dead", GIN: "gin"}
_LONGEST_REASONING = 4000  # Characters kept of each.


@dataclass(frozen=True)
class Decision:
    action: int
    reasoning: str | None = None  # It names hidden cards.
    fallback: bool = False  # The agent's model gave no usable move, so the agent put another in its place.


@dataclass(frozen=True)
class Move:
    seat: int
    kind: str
    card: int | None  # The one that entered or left the seat's hand.
    decision: Decision


def kind_of(action: int, phase: int) -> str:
    if action == DRAW_STOCK and phase == OFFERED:
        return "pass"
    return _PLAIN_KINDS[action] if action < DISCARD else "discard" if action < KNOCK else "knock"


class Hand:
    def __init__(self, game: GinRummy, seed: int, scores: Sequence[int] = (0, 0)) -> None:
        """`seed` fixes the cards, the dealer and the agents' random choices. A standard hand is part of a match."""
        self.game = game
        self.seed = seed
        self._batch = game.hands(1)
        self._batch.reset(_ROW, deal_seeds(Stream.PLAY, seed, _ROW), choice_keys(Stream.PLAY, seed, _ROW))
        self._state = self._batch.hands[0]
        self.scores = tuple(scores) if game.standard else (0, 0)
        self._state["scores"], self._state["target"] = self.scores, USUAL_TARGET * game.standard
        self.dealer = int(self._state["dealer"])
        self.pile = [] if self._state["top"] == NO_CARD else [int(self._state["top"])]  # From the bottom up.
        self.moves: list[Move] = []
        self.settled: SettledHand | None = None

    @classmethod
    def secret(cls, game: GinRummy, scores: Sequence[int] = (0, 0)) -> "Hand":
        """The seed is too long to find from the cards, and says nothing of any other hand's."""
        return cls(game, secrets.randbits(63), scores)

    def following(self, scores: Sequence[int]) -> "Hand":
        """A hand whose seed picks the rightful next dealer, so that the seed alone replays it."""
        dealer = next_dealer(self._state)
        while (hand := Hand.secret(self.game, scores)).dealer != dealer:
            pass
        return hand

    @property
    def mover(self) -> int | None:
        return None if self._state["mover"] == OVER else int(self._state["mover"])

    def view(self, seat: int) -> GinView:
        return self._batch.view(_ROW, np.array([seat]))

    def ask(self, agent: Agent) -> Decision:
        """The legal move that `agent` chooses. The hand is left as it is, so another thread may ask."""
        replies: list[dict[str, Any]] = []
        if hasattr(agent, "on_reply"):
            agent.on_reply = replies.append
        draft = _Draft(self.game, self.game.compiled_rules, 1)
        draft.hands[:] = self._batch.hands
        take_turn(agent, draft, _ROW)
        if not replies:
            return Decision(draft.action)
        return Decision(draft.action, str(replies[-1]["reasoning"])[:_LONGEST_REASONING], bool(replies[-1]["fallback"]))

    def play(self, decision: Decision) -> None:
        state = self._state
        seat, phase = int(state["mover"]), int(state["phase"])
        before = int(state["held"][seat])
        self._batch.step(_ROW, np.array([decision.action]))
        moved = before ^ int(state["held"][seat])
        card = moved.bit_length() - 1 if moved else None
        kind = "gin" if state["ending"] == GINNED else kind_of(decision.action, phase)
        self.moves.append(Move(seat, kind, card, decision))
        if kind == "take":
            self.pile.pop()
        elif kind != "draw" and card is not None:
            self.pile.append(card)
        if self.mover is None:
            self.settled = settle(state, self.game.compiled_rules[0])


class _Draft(GinBatch):
    """A copy to try a move on, which notes what the move was."""

    action: int

    def step(self, rows: Ints, actions: Ints) -> None:
        super().step(rows, actions)
        self.action = int(actions[0])
