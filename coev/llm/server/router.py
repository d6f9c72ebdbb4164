"""Takes each request to a worker: through the cache, merged with its duplicates, and on to another if one fails."""

import asyncio
import logging
import random
import time
from collections import Counter, deque
from collections.abc import AsyncIterator, Iterator
from contextlib import aclosing, contextmanager
from typing import Any

import aiohttp
import numpy as np

from coev.llm.cache import ReplyCache, digest
from coev.llm.server.registry import full_name
from coev.llm.server.replies import Part, error_in, is_cacheable, read_parts
from coev.llm.server.worker_pool import RETRY_AFTER, ApiError, Worker, WorkerPool
from coev.support.errors import CoevError

_MOST_WORKERS_TRIED = 3  # So that a request which crashes Ollama does not take down every worker in turn.
_RECENT_SECONDS = 60.0
_TRUNCATION = {"truncate": True, "shift": True}  # Ollama's defaults.

_log = logging.getLogger(__name__)


class SharedReply:
    """One reply as it arrives, for every caller that asked for it."""

    task: asyncio.Task[None]

    def __init__(self) -> None:
        self.parts: list[Part] = []
        self.error: ApiError | None = None
        self.queued = True  # No worker has had it yet.
        self.finished = False
        self.readers = 0
        self._changed = asyncio.Event()

    def add(self, part: Part) -> None:
        self.parts.append(part)
        self._changed.set()

    def end(self, error: ApiError | None = None) -> None:
        self.finished, self.error = True, error
        self._changed.set()

    async def read(self) -> AsyncIterator[Part]:
        seen = 0
        while seen < len(self.parts) or not self.finished:
            if seen < len(self.parts):
                yield self.parts[seen]
                seen += 1
            else:
                self._changed.clear()
                await self._changed.wait()
        if self.error:
            raise self.error


class Router:
    """`timeout` bounds a request, queue included. `worker_timeout` bounds the wait for a worker's next words."""

    def __init__(self, pool: WorkerPool, cache: ReplyCache | None, timeout: float, worker_timeout: float) -> None:
        self.pool = pool
        self._cache = cache
        self._timeout = timeout
        self._worker_timeout = worker_timeout
        self._in_flight: dict[object, SharedReply] = {}
        self._counts: Counter[str] = Counter()
        self._recent: deque[tuple[float, float]] = deque(maxlen=100_000)  # When each answer ended, and what it took.
        self._started = time.monotonic()

    @contextmanager
    def reply(self, route: str, request: dict[str, Any]) -> Iterator[SharedReply]:
        """The reply to `request`. When its last caller has gone, the work on it stops."""
        started, key = time.monotonic(), self._key(route, _TRUNCATION | request)
        name = key or object()
        self._counts["requests"] += 1
        if name in self._in_flight:
            self._counts["merged"] += 1
        else:
            self._in_flight[name] = SharedReply()
            self._in_flight[name].task = asyncio.create_task(self._fetch(name, key, route, request))
        reply = self._in_flight[name]
        reply.readers += 1
        try:
            yield reply
        finally:
            reply.readers -= 1
            self._counts["abandoned" if not reply.finished else "errors" if reply.error else "answered"] += 1
            if reply.finished and not reply.error:
                self._recent.append((time.monotonic(), time.monotonic() - started))
            if not reply.readers and not reply.finished:
                self._in_flight.pop(name).task.cancel()

    def statistics(self) -> dict[str, Any]:
        now, counts = time.monotonic(), self._counts
        took = [seconds for ended, seconds in self._recent if now - ended <= _RECENT_SECONDS]
        saved = counts["hits"] + counts["merged"]
        facts = ("url", "model", "slots", "busy", "answered", "failed", "fault")
        return {
            "format": "coev-llm-stats/1",
            "uptime_seconds": now - self._started,
            **{name: counts[name] for name in ("requests", "answered", "errors", "abandoned", "failovers")},
            "queued": len(self.pool.queue),
            "last_minute": {
                "answers_per_second": len(took) / min(_RECENT_SECONDS, now - self._started),
                "median_seconds": float(np.median(took)) if took else None,
                "p95_seconds": float(np.percentile(took, 95)) if took else None,
            },
            "cache": {name: counts[name] for name in ("hits", "merged", "misses")}
            | {"hit_rate": saved / (saved + counts["misses"]) if saved + counts["misses"] else None},
            "workers": [{name: getattr(worker, name) for name in facts} for worker in self.pool.workers.values()],
            "ignored_files": self.pool.ignored,
        }

    def _key(self, route: str, request: dict[str, Any]) -> str | None:
        """None for a request that is meant to get a new reply each time."""
        options = request["options"]
        if not self._cache or not (options.get("temperature") == 0 or _is_seeded(options)):
            return None
        weights = self.pool.weights.get(full_name(request["model"]))
        return digest(route, weights, sorted((request | {"options": sorted(options.items())}).items()))

    async def _fetch(self, name: object, key: str | None, route: str, request: dict[str, Any]) -> None:
        reply = self._in_flight[name]
        try:
            if self._cache and key:
                # An earlier release made its keys from requests that said nothing of truncation.
                former = self._key(route, {name: value for name, value in request.items() if name not in _TRUNCATION})
                stored = await asyncio.to_thread(self._cache.get, key, former)
                hit = is_cacheable(stored, route, request)
                self._counts["hits" if hit else "misses"] += 1
                if hit:
                    reply.parts = stored
                    return reply.end()
            async with asyncio.timeout(self._timeout):
                await self._try_workers(reply, route, request)
            reply.end()
            if self._cache and key and is_cacheable(reply.parts, route, request):
                await asyncio.to_thread(self._cache.put, key, reply.parts)
        except TimeoutError:
            late = f"no reply within the master's limit of {self._timeout:g} s"
            reply.end(ApiError(504, late, RETRY_AFTER if reply.queued else None))
        except ApiError as error:
            reply.end(error)
        except CoevError as error:  # The caller has its reply.
            _log.warning("%s", error)
        except Exception as error:
            _log.exception("a request failed")
            reply.end(ApiError(500, f"the request failed in the master: {error!r}"))
        finally:
            if self._in_flight.get(name) is reply:
                del self._in_flight[name]

    async def _try_workers(self, reply: SharedReply, route: str, request: dict[str, Any]) -> None:
        if request["stream"] and not _is_seeded(request["options"]):
            # With a seed, another worker can say the same words and go on from where a lost one stopped.
            request = request | {"options": request["options"] | {"seed": random.randrange(2**31)}}
        model = full_name(request["model"])
        tried: set[Worker] = set()
        while True:
            async with self.pool.slot(model, tried) as worker:
                reply.queued = False
                failure = await self._try(worker, reply, route, request)
            if failure is None:
                worker.answered += 1
                return
            worker.failed += 1
            tried.add(worker)
            if len(tried) == _MOST_WORKERS_TRIED or not self.pool.eligible(model, tried):
                raise failure
            self._counts["failovers"] += 1

    async def _try(self, worker: Worker, reply: SharedReply, route: str, request: dict[str, Any]) -> ApiError | None:
        """Gives a failure that another worker might not have, and raises one that any would."""
        loop, sent, received = asyncio.get_running_loop(), len(reply.parts), 0
        worker.timers.add(timer := asyncio.timeout(self._worker_timeout))
        try:
            async with timer, worker.web.post(route, json=request, allow_redirects=False) as response:
                if response.status != 200:
                    reason = error_in(await response.read())
                    if response.status in (400, 413):
                        raise ApiError(response.status, reason)
                    if response.status in (429, 503):
                        worker.cool_down()
                        told = response.headers.get("retry-after", "")
                        retry_after = told if told.isascii() and told.isprintable() else None
                        return ApiError(503, f"the worker {worker.url} is busy: {reason}", retry_after)
                    raise ValueError(reason)
                async with aclosing(read_parts(response, route, request["stream"])) as parts:
                    async for part in parts:
                        timer.reschedule(loop.time() + self._worker_timeout)
                        if received >= sent:
                            reply.add(part)
                        elif _words(part) != _words(reply.parts[received]) or part.get("done"):
                            raise ApiError(502, "the worker was lost in mid-reply, and the next one said other words")
                        received += 1
                return None
        except TimeoutError:
            worker.cool_down()
            return ApiError(504, f"the worker {worker.url} stalled: it {worker.fault or 'gave no reply in time'}")
        except aiohttp.ClientError as error:
            worker.set_fault("cannot be reached")
            return ApiError(503, f"the worker {worker.url} was lost ({type(error).__name__}), and no other could help")
        except ValueError as error:
            worker.cool_down()
            return ApiError(502, f"the worker {worker.url} failed: {error}")
        finally:
            worker.timers.discard(timer)


def _is_seeded(options: dict[str, Any]) -> bool:
    return isinstance(options.get("seed"), int) and options["seed"] >= 0


def _words(part: Part) -> list[Any]:
    return [part.get(name) for name in ("message", "response", "thinking")]
