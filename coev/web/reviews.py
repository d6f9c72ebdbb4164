"""Finished hands with their analyses, and the mistakes in them as positions to try again."""

import asyncio
from collections.abc import Callable
from typing import Any, TypeVar

from anyio import CapacityLimiter, to_thread

from coev.gin_rummy.engine.view import GinView
from coev.support.errors import CoevError
from coev.web.coach.analysis import grades
from coev.web.hand import Hand
from coev.web.messages import Json, choice, choices, position, scene
from coev.web.records import Analysis, Verdict
from coev.web.refusals import NoTableError, OutOfTurnError
from coev.web.room import Room
from coev.web.store import HandKey
from coev.web.table import Table

_Found = TypeVar("_Found")


class Reviews:
    def __init__(self, room: Room) -> None:
        self._room, self._store = room, room.store
        self._thread = CapacityLimiter(1)  # It waits for the analyst's process, which takes one question at a time.
        self._under_way: dict[HandKey, asyncio.Task[Analysis]] = {}

    async def review(self, table: Table, number: int, seat: int) -> Json:
        """The hand as it ended, with its scene before each move and after the last."""
        finished = self._hand(table, number)
        analysis = await self.analysis(table, number, seat)
        verdicts = {verdict.move: verdict for verdict in analysis.verdicts}
        frames = [
            {
                "scene": scene(hand, seat, open_hands=True),
                "worth": worth,
                "verdict": _shown(verdicts[at], hand.view(seat)) if at in verdicts else None,
            }
            for at, (hand, worth) in enumerate(zip(finished.replay(), analysis.course, strict=True))
        ]
        figures = {"frames": frames, "loss": analysis.loss, "grades": grades(table.ladder.game)}
        return _position(table, finished, number, seat) | figures

    async def analysis(self, table: Table, number: int, seat: int) -> Analysis:
        """Each is made once, and kept even if the browser leaves."""
        hand, key = self._hand(table, number), HandKey(table.record.id, number, seat)
        if stored := self._store.analysis(key):
            return stored
        if key not in self._under_way:
            self._under_way[key] = asyncio.create_task(self._analyse(table, hand, key))
        return await asyncio.shield(self._under_way[key])

    def next_mistake(self, browser: str) -> Json:
        """The position before it, as the player saw it then."""
        if not (mistakes := self._store.mistakes(browser)):
            raise NoTableError("you have no mistakes left to retry")
        (table_id, number, seat), move = mistakes[0]
        table, _ = self._room.find(browser, table_id)
        return _position(table, self._hand(table, number, move), number, seat) | {"left": len(mistakes)}

    async def retry(self, table: Table, key: HandKey, move: int, action: int) -> Json:
        """The verdict on another try, and on the first. A fine move solves the mistake."""
        analysis = self._store.analysis(key)
        first = next((one for one in analysis.verdicts if one.move == move), None) if analysis else None
        if not first:
            raise OutOfTurnError("that move has no verdict")
        hand = self._hand(table, key.number, move)
        view = hand.view(key.seat)
        if action not in (legal["action"] for legal in choices(view)):
            raise CoevError("the rules forbid that move")
        known = {first.played: first, first.best: Verdict(move=move, played=action, best=action)}
        verdict = known.get(action) or await self._apart(self._room.analyst.judge, hand, key.seat, action)
        self._store.note_try(key, move, verdict.grade == "fine")
        return {"verdict": _shown(verdict, view), "first": _shown(first, view)}

    def _hand(self, table: Table, number: int, moves: int | None = None) -> Hand:
        if not 1 <= number <= table.record.hand_number:
            raise NoTableError("that table has no such hand")
        if number > len(table.sheet):
            raise OutOfTurnError("the hand is not over")
        return Hand.restored(table.record.rules, self._store.hand(table.record.id, number), moves)

    async def _analyse(self, table: Table, hand: Hand, key: HandKey) -> Analysis:
        try:
            analysis = await self._apart(self._room.analyst.analyse, hand, key.seat, not table.record.watched)
            self._store.save_analysis(key, analysis)
            return analysis
        finally:
            del self._under_way[key]

    async def _apart(self, search: Callable[..., _Found], *arguments: Any) -> _Found:
        return await to_thread.run_sync(search, *arguments, limiter=self._thread, abandon_on_cancel=True)


def _position(table: Table, hand: Hand, number: int, seat: int) -> Json:
    then = {"hand_number": number, "scores": list(hand.deal.scores), "winner": None, "finished": False}
    record = table.record.model_copy(update=then | {"given_up_by": None})
    return position(record, hand, table.sheet[: number - (not hand.settled)], seat)


def _shown(verdict: Verdict, view: GinView) -> Json:
    return verdict.model_dump() | {"played": choice(view, verdict.played), "best": choice(view, verdict.best)}
