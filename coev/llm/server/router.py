"""Takes each request to a worker: through the cache, merged with its twins, and on to another worker if one fails."""

import asyncio
import json
import logging
import random
import time
from collections import Counter, deque
from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from contextlib import aclosing, contextmanager
from typing import Any

import aiohttp
import numpy as np

from coev.llm.cache import ReplyCache, digest
from coev.llm.server.registry import full_name
from coev.llm.server.worker_pool import Refusal, Worker, WorkerPool
from coev.support.errors import CoevError

Part = dict[str, Any]  # One line of a streamed reply, or the whole of another.

_MOST_WORKERS_TRIED = 3  # So that a request which crashes Ollama does not take down every worker in turn.
_RECENT_SECONDS = 60.0

_log = logging.getLogger(__name__)


class Flight:
    """One reply as it arrives, for every caller that asked for it."""

    task: asyncio.Task[None]

    def __init__(self) -> None:
        self.parts: list[Part] = []
        self.refusal: Refusal | None = None
        self.over = False
        self.followers = 0
        self._news = asyncio.Event()

    def add(self, part: Part) -> None:
        self.parts.append(part)
        self._news.set()

    def end(self, refusal: Refusal | None = None) -> None:
        self.over, self.refusal = True, refusal
        self._news.set()

    async def follow(self) -> AsyncIterator[Part]:
        seen = 0
        while seen < len(self.parts) or not self.over:
            if seen < len(self.parts):
                yield self.parts[seen]
                seen += 1
            else:
                self._news.clear()
                await self._news.wait()
        if self.refusal:
            raise self.refusal


class Router:
    """`timeout` bounds a request, queue included. `silence` bounds the wait for a worker's next words."""

    def __init__(self, fleet: WorkerPool, cache: ReplyCache | None, timeout: float, silence: float) -> None:
        self.fleet = fleet
        self._cache = cache
        self._timeout = timeout
        self._silence = silence
        self._flights: dict[object, Flight] = {}
        self._counts: Counter[str] = Counter()
        self._recent: deque[tuple[float, float]] = deque(maxlen=100_000)  # When each answer ended, and what it took.
        self._started = time.monotonic()

    @contextmanager
    def flight(self, route: str, request: dict[str, Any]) -> Iterator[Flight]:
        """The reply to `request`. When its last caller has gone, the work on it stops."""
        started, key = time.monotonic(), self._key(route, request)
        name = key or object()
        self._counts["requests"] += 1
        if name in self._flights:
            self._counts["merged"] += 1
        else:
            self._flights[name] = Flight()
            self._flights[name].task = asyncio.create_task(self._fly(name, key, route, request))
        flight = self._flights[name]
        flight.followers += 1
        try:
            yield flight
        finally:
            flight.followers -= 1
            self._counts["abandoned" if not flight.over else "errors" if flight.refusal else "answered"] += 1
            if flight.over and not flight.refusal:
                self._recent.append((time.monotonic(), time.monotonic() - started))
            if not flight.followers and not flight.over:
                self._flights.pop(name).task.cancel()

    def statistics(self) -> dict[str, Any]:
        now, counts = time.monotonic(), self._counts
        took = [seconds for ended, seconds in self._recent if now - ended <= _RECENT_SECONDS]
        saved = counts["hits"] + counts["merged"]
        facts = ("url", "model", "slots", "busy", "answered", "failed", "fault")
        return {
            "format": "coev-llm-stats/1",
            "uptime_seconds": now - self._started,
            **{name: counts[name] for name in ("requests", "answered", "errors", "abandoned", "failovers")},
            "queued": len(self.fleet.queue),
            "last_minute": {
                "answers_per_second": len(took) / min(_RECENT_SECONDS, now - self._started),
                "median_seconds": float(np.median(took)) if took else None,
                "p95_seconds": float(np.percentile(took, 95)) if took else None,
            },
            "cache": {name: counts[name] for name in ("hits", "merged", "misses")}
            | {"hit_rate": saved / (saved + counts["misses"]) if saved + counts["misses"] else None},
            "workers": [{name: getattr(worker, name) for name in facts} for worker in self.fleet.workers.values()],
            "ignored_files": self.fleet.ignored,
        }

    def _key(self, route: str, request: dict[str, Any]) -> str | None:
        """None for a request that is meant to get a new reply each time."""
        options = request["options"]
        if not self._cache or not (options.get("temperature") == 0 or _is_seeded(options)):
            return None
        weights = self.fleet.weights.get(full_name(request["model"]))
        return digest(route, weights, sorted((request | {"options": sorted(options.items())}).items()))

    async def _fly(self, name: object, key: str | None, route: str, request: dict[str, Any]) -> None:
        flight = self._flights[name]
        try:
            stored = await asyncio.to_thread(self._cache.get, key) if self._cache and key else None
            if key:
                self._counts["hits" if _is_complete(stored, request) else "misses"] += 1
            if stored and _is_complete(stored, request):
                flight.parts = stored
                return flight.end()
            async with asyncio.timeout(self._timeout):
                await self._try_workers(flight, route, request)
            flight.end()
            if self._cache and key and _is_complete(flight.parts, request):
                await asyncio.to_thread(self._cache.put, key, flight.parts)
        except TimeoutError:
            flight.end(Refusal(504, f"no reply within the master's limit of {self._timeout:g} s"))
        except Refusal as refusal:
            flight.end(refusal)
        except CoevError as error:  # The caller has its reply.
            _log.warning("%s", error)
        except Exception as error:
            _log.exception("a request failed")
            flight.end(Refusal(500, f"the request failed in the master: {error!r}"))
        finally:
            if self._flights.get(name) is flight:
                del self._flights[name]

    async def _try_workers(self, flight: Flight, route: str, request: dict[str, Any]) -> None:
        if request["stream"] and not _is_seeded(request["options"]):
            # With a seed, another worker can say the same words and go on from where a lost one stopped.
            request = request | {"options": request["options"] | {"seed": random.randrange(2**31)}}
        model = full_name(request["model"])
        tried: set[Worker] = set()
        while True:
            async with self.fleet.slot(model, tried) as worker:
                failure = await self._try(worker, flight, route, request)
            if failure is None:
                worker.answered += 1
                return
            worker.failed += 1
            tried.add(worker)
            if len(tried) == _MOST_WORKERS_TRIED or not self.fleet.able(model, tried):
                raise failure
            self._counts["failovers"] += 1

    async def _try(self, worker: Worker, flight: Flight, route: str, request: dict[str, Any]) -> Refusal | None:
        """Gives a failure that another worker might not have, and raises one that any would."""
        loop, sent, heard = asyncio.get_running_loop(), len(flight.parts), 0
        worker.timers.add(timer := asyncio.timeout(self._silence))
        try:
            async with timer, worker.web.post(route, json=request, allow_redirects=False) as response:
                if response.status != 200:
                    error = _error_in(await response.read())
                    if response.status in (400, 413):
                        raise Refusal(response.status, error)
                    raise ValueError(error)
                done = False
                async with aclosing(_parts(response, request["stream"])) as parts:
                    async for part in parts:
                        timer.reschedule(loop.time() + self._silence)
                        if heard >= sent:
                            flight.add(part)
                        elif _words(part) != _words(flight.parts[heard]) or part.get("done"):
                            raise Refusal(502, "the worker was lost in mid-reply, and the next one said other words")
                        heard, done = heard + 1, bool(part.get("done"))
                if not done:
                    raise ValueError("its reply ended early")
                return None
        except TimeoutError:
            worker.bench()
            return Refusal(504, f"the worker {worker.url} stalled: it {worker.fault or 'gave no reply in time'}")
        except aiohttp.ClientError as error:
            worker.note("cannot be reached")
            return Refusal(503, f"the worker {worker.url} was lost ({type(error).__name__}), and no other could help")
        except ValueError as error:
            worker.bench()
            return Refusal(502, f"the worker {worker.url} failed: {error}")
        finally:
            worker.timers.discard(timer)


async def _parts(response: aiohttp.ClientResponse, stream: bool) -> AsyncGenerator[Part, None]:
    """aiohttp's own lines have a limit, which the last of a long reply can pass."""
    rest = b""
    async for chunk in response.content.iter_any():
        *lines, rest = (rest + chunk).split(b"\n") if stream else [rest + chunk]
        for line in filter(bytes.strip, lines):
            yield _part(line)
    if rest.strip():
        yield _part(rest)


def _part(line: bytes) -> Part:
    part = json.loads(line)
    if not isinstance(part, dict) or part.get("error"):
        raise ValueError(_error_in(line))
    return part


def _error_in(body: bytes) -> str:
    try:
        return str(json.loads(body)["error"])
    except (ValueError, LookupError, TypeError):
        return body.decode(errors="replace")[:300]


def _is_seeded(options: dict[str, Any]) -> bool:
    return isinstance(options.get("seed"), int) and options["seed"] >= 0


def _words(part: Part) -> list[Any]:
    return [part.get(name) for name in ("message", "response", "thinking")]


def _is_complete(parts: Any, request: dict[str, Any]) -> bool:
    """Whether a reply is worth keeping: it ran to its end, says something, and is JSON if that was asked for."""
    try:
        text = "".join(part["message"]["content"] if "message" in part else part["response"] for part in parts)
        if request.get("format"):
            json.loads(text)
        return bool(text.strip()) and parts[-1]["done_reason"] == "stop"
    except (ValueError, LookupError, TypeError, RecursionError):
        return False
