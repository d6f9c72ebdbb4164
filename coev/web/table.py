"""A table: two seats, the hand in play and the score. Only the server's event loop ever changes one."""

import asyncio
import logging
import re
import secrets
from dataclasses import replace

from anyio import CapacityLimiter, to_thread

from coev.gin_rummy.engine.cards import RANKS, SUITS
from coev.gin_rummy.engine.match import MAX_HANDS
from coev.support.errors import CoevError, IllegalActionError
from coev.support.programs import ProgramError
from coev.web.hand import Decision, Hand
from coev.web.ladder import Ladder, Opponent
from coev.web.messages import PLAYER, Json, choices, log_entry, result, scene
from coev.web.refusals import OutOfTurnError

_log = logging.getLogger(__name__)
_CARD = re.compile(rf"\b(10|[{RANKS}])[{SUITS}]\b")
_PERSON = {"id": "you", "title": "You", "sees_everything": False}


class Table:
    def __init__(self, ladder: Ladder, seats: list[Opponent | None], seed: int | None) -> None:
        """A person sits where `seats` has None. `seed` fixes the first hand only."""
        self.id = secrets.token_urlsafe(9)
        self._ladder = ladder
        self._seats = [replace(seat, agent=seat.agent.fork()) if seat else None for seat in seats]
        self.watched = seats[PLAYER] is not None
        self.hand = Hand.secret(ladder.game) if seed is None else Hand(ladder.game, seed)
        self._sheet: list[Json] = []
        self._scores = [0, 0]  # Points in a match; otherwise hands won.
        self._step = 0  # Counts changes. A request names the step that it answers, so it cannot land twice or late.
        self._thinking: asyncio.Task[None] | None = None
        self._failure: str | None = None

    @property
    def _winner(self) -> int | None:
        target = self._ladder.match_to
        return next((seat for seat in range(2) if target and self._scores[seat] >= target), None)

    @property
    def finished(self) -> bool:
        return self._winner is not None or len(self._sheet) >= MAX_HANDS

    def move(self, step: int, action: int) -> None:
        self._expect(step)
        self._expect_person()
        self._play(Decision(action))

    async def advance(self, step: int, threads: CapacityLimiter) -> None:
        """Have the agent to move make one move. It finishes the move even if the browser leaves."""
        self._expect(step)
        seat = None if self.hand.mover is None else self._seats[self.hand.mover]
        if seat is None:
            raise OutOfTurnError("no agent is to move")
        if self._thinking:
            raise OutOfTurnError("the agent is already thinking")
        self._failure = None
        if seat.instant:  # A task would queue behind every other table's request, and double the wait.
            await self._think(seat, threads)
        else:
            self._thinking = asyncio.create_task(self._think(seat, threads))
            await self.wait()

    async def wait(self) -> None:
        """Until any move that is being thought about has been made."""
        if self._thinking:
            await asyncio.shield(self._thinking)

    def deal(self, step: int) -> None:
        self._expect(step)
        if self.finished or not self.hand.settled:
            raise OutOfTurnError("the match is over" if self.finished else "the hand is not over")
        self.hand = self.hand.following(self._scores)
        self._step += 1

    def advice(self) -> Json:
        self._expect_person()
        return {"step": self._step, **self._ladder.coach.advise(self.hand.view(PLAYER))}

    def review(self) -> Json:
        if not self.hand.settled:
            raise OutOfTurnError("the hand is not over")
        return {"step": self._step, "frames": self._ladder.coach.review(self.hand, judged=not self.watched)}

    def summary(self) -> Json:
        return {
            "id": self.id,
            "rules": self._ladder.game.name,
            "match_to": self._ladder.match_to,
            "watched": self.watched,
            "players": [seat.describe() if seat else _PERSON for seat in self._seats],
            "scores": self._scores,
            "hand_number": len(self._sheet) + (self.hand.settled is None),
            "finished": self.finished,
            "winner": self._winner,
        }

    def state(self) -> Json:
        hand, over = self.hand, self.hand.settled is not None
        open_hands = self.watched or over
        return self.summary() | {
            "step": self._step,
            "scene": scene(hand, open_hands),
            "choices": choices(hand.view(PLAYER)) if hand.mover == PLAYER and not self.watched else [],
            "log": [log_entry(move, open_hands, over) for move in hand.moves],
            "sheet": self._sheet,
            "thinking": self._thinking is not None,
            "failure": self._failure,
        }

    def _expect(self, step: int) -> None:
        if step != self._step:
            raise OutOfTurnError("the table has moved on since then")

    def _expect_person(self) -> None:
        # This must come before the engine's own check, whose refusal lists the mover's cards.
        if self.watched or self.hand.mover != PLAYER:
            raise OutOfTurnError("it is not your turn")

    async def _think(self, seat: Opponent, threads: CapacityLimiter) -> None:
        try:
            if seat.instant:
                self._play(self.hand.ask(seat.agent))
            else:
                asking = to_thread.run_sync(self.hand.ask, seat.agent, limiter=threads, abandon_on_cancel=True)
                self._play(await asking)
        except IllegalActionError as error:  # Its text lists the agent's cards.
            _log.error("%s", error)
            self._failure = "It chose a move that the rules forbid."
        except ProgramError as error:  # It quotes the program, which may have printed its cards in any form.
            _log.error("%s", error)
            self._failure = "Its program failed, and the server has printed how."
        except CoevError as error:
            _log.error("%s", error)
            self._failure = _CARD.sub("??", str(error))  # It may quote a model's prompt or reply.
        except Exception:
            _log.exception("%s failed", seat.title)
            self._failure = "Its code raised an error, which the server has printed."
        finally:
            self._thinking = None

    def _play(self, decision: Decision) -> None:
        self.hand.play(decision)
        self._step += 1
        if settled := self.hand.settled:
            self._sheet.append(result(self.hand, settled))
            if settled.winner is not None:
                self._scores[settled.winner] += settled.points if self._ladder.match_to else 1
