"""A table in play: its hand, its score and its agents. Only the server's event loop ever changes one."""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from anyio import CapacityLimiter, to_thread

from coev.agents.base import Agent
from coev.gin_rummy.engine.match import MAX_HANDS
from coev.support.errors import CoevError
from coev.web.batcher import Batcher
from coev.web.coach.advice import advice
from coev.web.failures import AbsentError, in_plain_words
from coev.web.hand import Hand
from coev.web.ladder import Ladder
from coev.web.messages import Json, position
from coev.web.records import Decision, Player, TableRecord
from coev.web.refusals import OutOfTurnError
from coev.web.store import Store

_log = logging.getLogger(__name__)


class Table:
    """A method's `seat` is that of the browser which asks. One that watches has seat 0."""

    def __init__(self, record: TableRecord, hand: Hand, ladder: Ladder, store: Store) -> None:
        self.record, self.hand, self.ladder = record, hand, ladder
        self.sheet = store.sheet(record.id)
        self.unsaved = False  # If so, it is no longer the stored table, and must be loaded again.
        self._store = store
        self._agents: dict[int, Agent] = {}
        self._thinking: asyncio.Task[None] | None = None
        self._asked_at = 0.0
        self._failure: str | None = None
        self._changed = asyncio.Event()

    @property
    def busy(self) -> bool:
        return self._thinking is not None

    def state(self, seat: int) -> Json:
        thinking = time.monotonic() - self._asked_at if self._thinking else None
        return position(self.record, self.hand, self.sheet, seat) | {"thinking": thinking, "failure": self._failure}

    def join(self, browser: str) -> None:
        self.record.browsers.append(browser)
        self._commit()

    def move(self, seat: int, step: int, action: int) -> None:
        self._expect(step)
        self._expect_turn(seat)
        self._play(Decision(action=action))

    async def advice(self, seat: int, batcher: Batcher) -> Json:
        if self.record.for_two:
            raise OutOfTurnError("between two people, the coach waits for the end of the hand")
        self._expect_turn(seat)
        step, view = self.record.step, self.hand.view(seat)
        return {"step": step, **advice(view, *await batcher.ask(self.ladder.adviser.readings, view))}

    def deal(self, seat: int, number: int) -> None:
        """Ask for the hand after hand `number`. It is dealt once everyone at the table has."""
        record = self.record
        if number != record.hand_number or seat in record.ready or record.given_up:
            raise OutOfTurnError("the table has moved on since then")
        if record.finished or not self.hand.settled:
            raise OutOfTurnError("the match is over" if record.finished else "the hand is not over")
        record.ready.append(seat)
        if len(record.ready) == len(record.browsers):
            self.hand, record.hand_number, record.ready = self.hand.following(record.scores), number + 1, []
        self._commit()

    def give_up(self, seat: int, given_up: bool) -> None:
        """Nothing is deleted, so whoever gave up can undo it."""
        if self.record.given_up_by == 1 - seat:
            raise OutOfTurnError("your friend has given this game up")
        self.stop()
        self.record.given_up_by = seat if given_up else None
        self._commit()

    def offer_rematch(self, table_id: str) -> None:
        self.record.rematch = table_id
        self._commit()

    async def advance(self, step: int, threads: CapacityLimiter, batcher: Batcher) -> None:
        """Have the agent to move make one move, or start to think of one. It goes on even if the browser leaves."""
        self._expect(step)
        seat = self.hand.mover
        if seat is None or not (player := self.record.agents[seat]):
            raise OutOfTurnError("no agent is to move")
        if self._thinking:
            raise OutOfTurnError("the agent is already thinking")
        self._failure = None
        opponent = self.ladder.opponents.get(player.id)
        if opponent and not opponent.instant:
            self._asked_at = time.monotonic()
            self._thinking = asyncio.create_task(self._think(self._asking(seat, player), threads))
        elif opponent and opponent.batched:
            try:
                answer: Decision | str = Decision(
                    action=int(await batcher.ask(opponent.agent.act, self.hand.view(seat)))
                )
            except Exception as error:
                answer = _reported(player, error)
            self._expect(step)
            self._take(answer)
        else:  # A task would queue behind every other table's request, and double the wait.
            self._take(self._asking(seat, player)())

    def stop(self) -> None:
        """Give up on the agent's answer. Its thread may still be using the agent, so the seat gets a new copy."""
        if self._thinking:
            self._thinking.cancel()
            self._thinking, self._agents, self._failure = None, {}, "You stopped waiting for it."
            self.wake()

    async def wait(self, step: int, seconds: float) -> None:
        """Until an agent has answered, or a friend has changed the table from what it was at `step`."""
        if step == self.record.step and (self._thinking or self.record.for_two):
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await self._changed.wait()

    def wake(self) -> None:
        """Ends every wait."""
        self._changed.set()
        self._changed = asyncio.Event()

    def save(self) -> None:
        self.unsaved = True
        self._store.save(self.record, self.hand.record(), self.hand.result())
        self.unsaved = False

    def _expect(self, step: int) -> None:
        if step != self.record.step:
            raise OutOfTurnError("the table has moved on since then")
        if self.record.given_up or self.record.awaits_friend:
            raise OutOfTurnError("the table was given up" if self.record.given_up else "your friend has not joined")

    def _expect_turn(self, seat: int) -> None:
        # This must come before the engine's own check, whose refusal lists the mover's cards.
        if self.record.watched or self.hand.mover != seat:
            raise OutOfTurnError("it is not your turn")

    def _asking(self, seat: int, player: Player) -> Callable[[], Decision | str]:
        """A call for any thread, which gives the agent's move or else why it made none."""
        return partial(_ask, self._agents, seat, player, self.hand, self.ladder)

    async def _think(self, asking: Callable[[], Decision | str], threads: CapacityLimiter) -> None:
        answer = await to_thread.run_sync(asking, limiter=threads, abandon_on_cancel=True)
        self._thinking = None
        self.wake()
        self._take(answer)

    def _take(self, answer: Decision | str) -> None:
        if isinstance(answer, str):
            self._failure = answer
        else:
            self._play(answer)

    def _play(self, decision: Decision) -> None:
        record = self.record
        self.hand.play(decision)
        record.begun |= not record.agents[self.hand.moves[-1].seat]
        if result := self.hand.result():
            self.sheet.append(result)
            if (winner := result.winner) is not None:
                record.scores[winner] += result.points if record.rules.match_to else 1
                if record.rules.match_to and record.scores[winner] >= record.rules.match_to:
                    record.winner = winner
            record.finished = record.winner is not None or len(self.sheet) >= MAX_HANDS
        self._commit()

    def _commit(self) -> None:
        self.record.step += 1
        self._failure = None
        self.wake()
        self.save()


def _ask(agents: dict[int, Agent], seat: int, player: Player, hand: Hand, ladder: Ladder) -> Decision | str:
    try:
        if seat not in agents:
            if player.id not in ladder.opponents:
                raise AbsentError(f"{player.title} sat at this table, and was not given with --agent")
            agents[seat] = ladder.opponents[player.id].seated(hand, seat)
        return hand.ask(agents[seat])
    except Exception as error:
        return _reported(player, error)


def _reported(player: Player, error: Exception) -> str:
    _log.error("%s: %s", player.title, error, exc_info=not isinstance(error, CoevError))
    return in_plain_words(error)
