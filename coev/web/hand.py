"""One hand at a table: the engine's state, and the record of how it came about."""

import secrets
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from coev.agents.base import Agent, take_turn
from coev.games.base import OVER
from coev.gin_rummy.engine.actions import DECLARE_DEAD, DISCARD, DRAW_STOCK, GIN, KNOCK, TAKE_DISCARD
from coev.gin_rummy.engine.batch import GinBatch
from coev.gin_rummy.engine.cards import NO_CARD
from coev.gin_rummy.engine.match import next_dealer
from coev.gin_rummy.engine.showdown import SettledHand, settle
from coev.gin_rummy.engine.state import GINNED, OFFERED
from coev.gin_rummy.engine.view import GinView
from coev.support.arrays import Ints, Records
from coev.support.seeds import Stream, choice_keys, deal_seeds
from coev.web.records import Deal, Decision, HandRecord, Result
from coev.web.rules import Rules

_ROW = np.arange(1)
_UPCARD = -21  # Its place in a deck, which is dealt from the end.
_PLAIN_KINDS = {DRAW_STOCK: "draw", TAKE_DISCARD: "take", DECLARE_DEAD: "dead", GIN: "gin"}
_LONGEST_REASONING = 4000  # Characters kept of each.


class Move(NamedTuple):
    seat: int
    kind: str
    card: int | None  # The one that entered or left the seat's hand.
    decision: Decision


def kind_of(action: int, phase: int) -> str:
    if action == DRAW_STOCK and phase == OFFERED:
        return "pass"
    return _PLAIN_KINDS[action] if action < DISCARD else "discard" if action < KNOCK else "knock"


class Hand:
    def __init__(self, rules: Rules, deal: Deal) -> None:
        self.rules, self.deal = rules, deal
        compiled, self.stake = rules.of_hand(deal.deck[_UPCARD])
        self.knock_limit = int(compiled["knock_limit"][0])
        self._batch = GinBatch(rules.engine, compiled, 1)
        self._batch.hands["key"] = choice_keys(Stream.PLAY, deal.seed, _ROW)
        self._batch.redeal(_ROW, deal.dealer, deal.deck)
        self._state = self._batch.hands[0]
        if rules.match_to:
            self._state["scores"], self._state["target"] = deal.scores, rules.match_to
        self.pile = [] if self._state["top"] == NO_CARD else [int(self._state["top"])]  # From the bottom up.
        self.moves: list[Move] = []
        self.settled: SettledHand | None = None

    @classmethod
    def dealt(cls, rules: Rules, seed: int | None = None, scores: Sequence[int] = (0, 0)) -> Self:
        """A secret seed is too long to find from the cards, and says nothing of any other hand's."""
        seed = secrets.randbits(63) if seed is None else seed
        batch = rules.engine.hands(1)
        batch.reset(_ROW, deal_seeds(Stream.PLAY, seed, _ROW), choice_keys(Stream.PLAY, seed, _ROW))
        deck, dealer = batch.hands["deck"][0].tolist(), int(batch.hands["dealer"][0])
        return cls(rules, Deal(seed=seed, deck=deck, dealer=dealer, scores=(scores[0], scores[1])))

    @classmethod
    def restored(cls, rules: Rules, record: HandRecord, moves: int | None = None) -> Self:
        """As it stood after that many moves, or after all of them."""
        hand = cls(rules, record.deal)
        for decision in record.decisions[:moves]:
            hand.play(decision)
        return hand

    def record(self) -> HandRecord:
        return HandRecord(deal=self.deal, decisions=[move.decision for move in self.moves])

    def replay(self) -> Iterator["Hand"]:
        """One copy, as it stands before each move and after the last."""
        yield (hand := Hand(self.rules, self.deal))
        for move in self.moves:
            hand.play(move.decision)
            yield hand

    def following(self, scores: Sequence[int]) -> "Hand":
        """A hand whose seed picks the rightful next dealer, so that the seed alone replays it."""
        while (hand := Hand.dealt(self.rules, None, scores)).deal.dealer != next_dealer(self._state):
            pass
        return hand

    @property
    def mover(self) -> int | None:
        return None if self._state["mover"] == OVER else int(self._state["mover"])

    def view(self, seat: int) -> GinView:
        return self._batch.view(_ROW, np.array([seat]))

    def with_hidden_cards(self) -> Records:
        return self._batch.hands.copy()

    def ask(self, agent: Agent) -> Decision:
        """The legal move that `agent` chooses. The hand is left as it is, so another thread may ask."""
        replies: list[dict[str, Any]] = []
        if hasattr(agent, "on_reply"):
            agent.on_reply = replies.append
        draft = _Draft(self._batch.game, self._batch.rules, 1)
        draft.hands[:] = self._batch.hands
        take_turn(agent, draft, _ROW)
        reasoning = str(replies[-1]["reasoning"])[:_LONGEST_REASONING] if replies else None
        return Decision(action=draft.action, reasoning=reasoning and reasoning.encode(errors="replace").decode())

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
            self.settled = settle(state, self._batch.rules[0])

    def result(self) -> Result | None:
        if not (settled := self.settled):
            return None
        staked = {"points": self.stake * settled.points, "stake": self.stake, "seed": self.deal.seed}
        return Result.model_validate(vars(settled) | staked)


class _Draft(GinBatch):
    """A copy to try a move on, which notes what the move was."""

    action: int

    def step(self, rows: Ints, actions: Ints) -> None:
        super().step(rows, actions)
        self.action = int(actions[0])
