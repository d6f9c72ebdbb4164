"""Puts many questions to a model at once, through the cache, with deadlines and retries."""

import asyncio
import logging
import math
import random
import threading
import time
from collections import deque
from collections.abc import Coroutine, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, TypeVar

from coev.llm.cache import digest, open_cache
from coev.llm.client.backends import make_client
from coev.llm.client.dialect import Rephrased
from coev.llm.client.errors import Busy, Outage, TooLong
from coev.llm.options import LlmOptions
from coev.llm.prompts.questions import Answer, Question, UnusableReply
from coev.support.errors import CoevError

_CONNECT_SECONDS = 5.0
_WINDOW = 200  # The rate is of recent questions, so that a long healthy run does not hide a server's death.
_MIN_WINDOW = 20  # It is never taken over fewer, so that one early failure does not end a run.
_MAX_BACKOFF_SECONDS = 8.0
_WARNING_SECONDS = 60.0  # Between two notices that the server is busy.

Result = TypeVar("Result")

_log = logging.getLogger(__name__)
_jitter = random.SystemRandom()  # So that jobs with one seed do not all come back at once.


@dataclass
class _PendingAnswer:
    task: asyncio.Task[Answer]
    waiters: int = 0


class _Deadline:
    """`timeout` seconds from now. Up to `wait` seconds of a busy server do not count against it."""

    def __init__(self, options: LlmOptions) -> None:
        self._now, self._timeout = asyncio.get_running_loop().time, options.timeout
        self.at = self._now() + options.timeout
        self._latest = self.at + options.wait
        self._backoff = 0.5

    def extend(self, asked: float | None) -> float | None:
        """Gives the seconds to leave a busy server alone, at least those `asked`, or None if there is no time."""
        least = max(asked or 0.0, 0.05)
        if (spare := self._latest - self._now() - least) <= 0:
            return None
        pause = least + min(spare / 2, _jitter.uniform(0, 0.25) if asked else self._backoff * _jitter.uniform(0.5, 1))
        self._backoff = min(2 * self._backoff, _MAX_BACKOFF_SECONDS)
        self.at = min(self._now() + pause + self._timeout, self._latest)
        return pause


class _TokenLimit:
    """Searches for a `max_tokens` above any that cut the reply short, and below any that the server refused."""

    def __init__(self, tokens: int) -> None:
        self.tokens = tokens
        self._too_few, self._too_many = 0, math.inf

    def grow(self) -> bool:
        self._too_few = self.tokens
        return self._try(min(2 * self.tokens, (self._too_few + self._too_many) / 2))

    def shrink(self, room: int | None) -> bool:
        if room is not None and room < self.tokens:
            self._too_many = room + 1
            return self._try(room)
        self._too_many = self.tokens
        return self._try((self._too_few + self._too_many) / 2)

    def _try(self, tokens: float) -> bool:
        self.tokens = int(tokens)
        return self.tokens > self._too_few


@cache
def _event_loop() -> asyncio.AbstractEventLoop:
    """On a thread of its own, so that callers may be on any thread, or inside another loop."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="coev-llm", daemon=True).start()
    return loop


class Requester:
    """Safe to share between threads. Making one fails if the model cannot be reached."""

    def __init__(self, options: LlmOptions) -> None:
        self._options = options
        self._loop = _event_loop()
        self._client = make_client(options)
        self._slots = asyncio.Semaphore(options.concurrency)
        self._in_flight: dict[str, _PendingAnswer] = {}
        self._recent_failures: deque[bool] = deque(maxlen=_WINDOW)
        self._waiting_for = ""
        self._warned_busy = -math.inf
        self._run(self._connect())
        self._cache = open_cache(options.cache, options.cache_size)

    def identity(self) -> dict[str, Any]:
        """All but the question that decides an answer."""
        deciding = {"api", "model", "temperature", "think", "max_tokens", "context"}
        return self._options.model_dump(include=deciding) | {"weights": self._client.weights}

    def with_former(self, identity: dict[str, Any]) -> list[dict[str, Any]]:
        """`identity`, and then what an earlier release stored for it, if that differs."""
        former = identity | {"weights": self._client.former_weights or identity["weights"]}
        return [identity] if former == identity else [identity, former]

    def ask(self, questions: Sequence[Question]) -> list[Answer]:
        """Raises a `CoevError`, and drops the rest, once too many have failed."""
        return self._run(self._ask_all(questions))

    def _run(self, work: Coroutine[Any, Any, Result]) -> Result:
        future = asyncio.run_coroutine_threadsafe(work, self._loop)
        try:
            return future.result()
        except CoevError as error:
            raise CoevError(f"llm: {error}") from None
        finally:
            future.cancel()  # After Ctrl-C this hangs up, and the server stops working for nobody.

    async def _connect(self) -> None:
        give_up, deadline = time.monotonic() + self._options.wait, _Deadline(self._options)
        while True:
            try:
                await asyncio.wait_for(self._client.connect(), _CONNECT_SECONDS)
                self._waiting_for = ""
                return
            except TimeoutError:
                cause = f"{self._client.where} gave no answer in {_CONNECT_SECONDS:g} s"
            except Busy as busy:
                if await self._back_off(busy, deadline):
                    continue
                raise Outage(self._too_busy(busy)) from None
            except Outage as outage:
                cause = str(outage)
            if time.monotonic() >= give_up:
                raise Outage(f"after {self._options.wait:g} s, {cause}" if self._options.wait else cause)
            if cause != self._waiting_for:
                _log.warning("llm: waiting up to %g s, because %s", self._options.wait, cause)
            self._waiting_for = cause
            await asyncio.sleep(1)

    async def _ask_all(self, questions: Sequence[Question]) -> list[Answer]:
        tasks = [asyncio.create_task(self._ask_and_count(question)) for question in questions]
        try:
            return await asyncio.gather(*tasks)
        finally:
            for task in tasks:
                task.cancel()

    async def _ask_and_count(self, question: Question) -> Answer:
        answer, recent, limit = await self._ask_once(question), self._recent_failures, self._options.max_fallback_rate
        recent.append(answer.choice is None)
        if answer.choice is None and sum(recent) > limit * max(len(recent), _MIN_WINDOW):
            raise CoevError(
                f"{sum(recent)} of the last {len(recent)} questions to {self._options.model} got no usable answer, "
                f"which is past max_fallback_rate={limit:g}. The last: {answer.error}"
            )
        return answer

    async def _ask_once(self, question: Question) -> Answer:
        key, *former = (digest(identity, question.identity()) for identity in self.with_former(self.identity()))
        merged = key in self._in_flight
        if not merged:
            self._in_flight[key] = _PendingAnswer(asyncio.create_task(self._cached_or_call(question, key, *former)))
        pending = self._in_flight[key]
        pending.waiters += 1
        try:
            answer = await asyncio.shield(pending.task)
        finally:
            pending.waiters -= 1
            if not pending.waiters:
                self._in_flight.pop(key).task.cancel()
        return replace(answer, cached=answer.choice is not None, calls=0, seconds=0.0) if merged else answer

    async def _cached_or_call(self, question: Question, key: str, former_key: str | None = None) -> Answer:
        match self._cache and self._cache.get(key, former_key):
            case {"choice": choice, "reasoning": str(reasoning)} if question.allows(choice):
                return Answer(choice, reasoning, cached=True)
        async with self._slots:
            started = time.perf_counter()
            answer = replace(await self._call(question), seconds=time.perf_counter() - started)
        if self._cache and answer.choice is not None:
            self._cache.put(key, {"choice": answer.choice, "reasoning": answer.reasoning})
        return answer

    async def _call(self, question: Question) -> Answer:
        """Only an unusable reply or an outage uses up a retry."""
        options, messages = self._options, question.messages()
        deadline, limit = _Deadline(options), _TokenLimit(options.max_tokens)
        calls, failures, cause, reply = 0, 0, "", None
        while failures <= options.retries:
            calls += 1
            try:
                async with asyncio.timeout_at(deadline.at):
                    reply = await self._client.chat(question, messages, limit.tokens)
                return Answer(*question.read(reply), calls=calls)
            except TimeoutError:
                late = f"{self._client.where} gave no answer in {options.timeout:g} s"
                cause = f"{cause}; then {late}" if cause else f"{late}; raise timeout, or lower concurrency"
                break
            except Rephrased:
                continue
            except Busy as busy:
                cause = self._too_busy(busy)
                if not await self._back_off(busy, deadline):
                    break
            except TooLong as error:
                if limit.shrink(error.room):
                    continue
                if reply is None:  # The question itself does not fit, rather than a retry of it.
                    raise
                cause = f"{cause}; then {error}"
                break
            except UnusableReply as fault:  # The same request would get the same reply.
                failures, cause = failures + 1, str(fault)
                assert reply is not None
                if not reply.cut_short:
                    messages = [*messages, {"role": "assistant", "content": reply.content}, question.reminder()]
                elif not limit.grow():
                    cause = f"the reply was cut short at {limit.tokens} tokens, and the server has room for no more"
                    break
            except Outage as outage:
                failures, cause = failures + 1, str(outage)
                if failures <= options.retries:
                    deadline = await self._reconnect(deadline, pause=2.0 ** (failures - 2))
        return Answer(None, error=cause, calls=calls)

    async def _back_off(self, busy: Busy, deadline: _Deadline) -> bool:
        """Whether there was time to wait."""
        if (pause := deadline.extend(busy.seconds)) is None:
            return False
        if time.monotonic() - self._warned_busy > _WARNING_SECONDS:
            self._warned_busy = time.monotonic()
            _log.warning("llm: waiting, because %s", busy)
        await asyncio.sleep(pause)
        return True

    def _too_busy(self, busy: Busy) -> str:
        asked = f" and asked for {busy.seconds:g} s more" if busy.seconds else ""
        allowed = f"timeout={self._options.timeout:g} and wait={self._options.wait:g}"
        return f"{busy}; it was busy{asked}, beyond {allowed}; raise wait, or lower concurrency"

    async def _reconnect(self, deadline: _Deadline, pause: float) -> _Deadline:
        """Look for the server again, since a new master has a new address. Gives the deadline from here on."""
        await asyncio.sleep(min(pause, deadline.at - self._loop.time()))
        if self._options.wait:
            await self._connect()
            return _Deadline(self._options)
        with suppress(Outage, TimeoutError):  # The next try reports it.
            async with asyncio.timeout_at(deadline.at):
                await self._connect()
        return deadline
