"""Puts many questions to a model at once, through the cache, with deadlines and retries."""

import asyncio
import logging
import threading
import time
from collections import deque
from collections.abc import Coroutine, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import cache
from typing import Any, TypeVar

from coev.llm.cache import digest, open_cache
from coev.llm.client.backends import Outage, make_client
from coev.llm.options import LlmOptions
from coev.llm.prompts.questions import Question, UnusableReply
from coev.support.errors import CoevError

_CONNECT_SECONDS = 5.0
_WINDOW = 200  # The rate is of recent questions, so that a long healthy run does not hide a server's death.
_FEWEST = 20  # It is never taken over fewer, so that one early failure does not end a run.

Result = TypeVar("Result")

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Answer:
    choice: str | None  # None if every try failed.
    reasoning: str = ""
    error: str | None = None
    cached: bool = False  # From the cache, or from the same question in flight.
    calls: int = 0
    seconds: float = 0.0


@dataclass
class _Inquiry:
    task: asyncio.Task[Answer]
    askers: int = 0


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
        self._in_flight: dict[str, _Inquiry] = {}
        self._recent_failures: deque[bool] = deque(maxlen=_WINDOW)
        self._waiting_for = ""
        self._run(self._connect())
        self._cache = open_cache(options.cache, options.cache_size)

    def identity(self) -> dict[str, Any]:
        """All but the question that decides an answer."""
        deciding = {"api", "model", "temperature", "think", "max_tokens", "context"}
        return self._options.model_dump(include=deciding) | {"weights": self._client.weights}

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
        give_up = time.monotonic() + self._options.wait
        while True:
            try:
                await asyncio.wait_for(self._client.connect(), _CONNECT_SECONDS)
                self._waiting_for = ""
                return
            except TimeoutError:
                cause = f"{self._client.where} gave no answer in {_CONNECT_SECONDS:g} s"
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
        if answer.choice is None and sum(recent) > limit * max(len(recent), _FEWEST):
            raise CoevError(
                f"{sum(recent)} of the last {len(recent)} questions to {self._options.model} got no usable answer, "
                f"which is past max_fallback_rate={limit:g}. The last: {answer.error}"
            )
        return answer

    async def _ask_once(self, question: Question) -> Answer:
        key = digest(self.identity(), asdict(question))
        merged = key in self._in_flight
        if not merged:
            self._in_flight[key] = _Inquiry(asyncio.create_task(self._recall_or_call(key, question)))
        inquiry = self._in_flight[key]
        inquiry.askers += 1
        try:
            answer = await asyncio.shield(inquiry.task)
        finally:
            inquiry.askers -= 1
            if not inquiry.askers:
                self._in_flight.pop(key).task.cancel()
        return replace(answer, cached=answer.choice is not None, calls=0, seconds=0.0) if merged else answer

    async def _recall_or_call(self, key: str, question: Question) -> Answer:
        match self._cache and self._cache.get(key):
            case {"choice": choice, "reasoning": str(reasoning)} if choice in question.choices:
                return Answer(choice, reasoning, cached=True)
        async with self._slots:
            started = time.perf_counter()
            answer = replace(await self._call(question), seconds=time.perf_counter() - started)
        if self._cache and answer.choice is not None:
            self._cache.put(key, {"choice": answer.choice, "reasoning": answer.reasoning})
        return answer

    async def _call(self, question: Question) -> Answer:
        options, messages, max_tokens = self._options, question.messages(), self._options.max_tokens
        deadline, cause = self._loop.time() + options.timeout, ""
        for calls in range(1, options.retries + 2):
            try:
                async with asyncio.timeout_at(deadline):
                    reply = await self._client.chat(question, messages, max_tokens)
                return Answer(*question.read(reply), calls=calls)
            except TimeoutError:
                late = f"{self._client.where} gave no answer in {options.timeout:g} s"
                cause = f"{cause}; then {late}" if cause else f"{late}; raise timeout, or lower concurrency"
                break
            except UnusableReply as fault:  # The same request would get the same reply.
                cause = str(fault)
                if reply.cut_short:
                    max_tokens *= 2
                else:
                    reminder = f'Reply in JSON alone. "{question.field}" is one of: {", ".join(question.choices)}'
                    messages = [*messages, {"role": "assistant", "content": reply.content}]
                    messages.append({"role": "user", "content": reminder})
            except Outage as outage:
                cause = str(outage)
                if calls <= options.retries:
                    deadline = await self._ride_out(deadline, pause=2.0 ** (calls - 2))
        return Answer(None, error=cause, calls=calls)

    async def _ride_out(self, deadline: float, pause: float) -> float:
        """Look for the server again, since a new master has a new address. Gives the deadline from here on."""
        await asyncio.sleep(min(pause, deadline - self._loop.time()))
        if self._options.wait:
            await self._connect()
            return self._loop.time() + self._options.timeout
        with suppress(Outage, TimeoutError):  # The next try reports it.
            async with asyncio.timeout_at(deadline):
                await self._connect()
        return deadline
