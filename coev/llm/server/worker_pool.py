"""The workers that a master knows: their health, and the queue for their slots."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

import aiohttp
from pydantic_core import from_json

from coev.llm.server.registry import WorkerEntry, bearer, full_name

Discovery = Callable[[], tuple[list[WorkerEntry], dict[str, str]]]

RETRY_AFTER = "1"  # Seconds.
_REFRESH_SECONDS = 1.0
_CHECK_SECONDS = 2.0
_CHECK_TIMEOUT = 4.0
_COOLDOWN_SECONDS = 30.0

_log = logging.getLogger(__name__)


class ApiError(Exception):
    """An error for the caller, with its HTTP status and, if it is worth asking again, the header Retry-After."""

    def __init__(self, status: int, message: str, retry_after: str | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.retry_after = retry_after


class Worker:
    def __init__(self, entry: WorkerEntry, token: str | None) -> None:
        self.url, self.model, self.slots = entry.url, full_name(entry.model), entry.slots
        # Not httpx, which took more time for each request than all the rest of the master.
        self.web = aiohttp.ClientSession(
            entry.url,
            headers=bearer(token),
            timeout=aiohttp.ClientTimeout(sock_connect=_CHECK_TIMEOUT),
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=10),
        )
        self.fault: str | None = "not checked yet"
        self.listing: dict[str, Any] = {}  # Its model, as /api/tags shows it.
        self.busy = self.answered = self.failed = 0
        self.listed = True  # In the registry. One that has left finishes what it has.
        self.cooldown_until = 0.0
        self.last_assigned = 0.0
        self.timers: set[asyncio.Timeout] = set()  # Of the requests that it holds.

    def cool_down(self) -> None:
        """It passes health checks but fails requests, so for a while it is the last resort."""
        self.cooldown_until = time.monotonic() + _COOLDOWN_SECONDS

    def set_fault(self, fault: str | None) -> None:
        if fault != self.fault:
            _log.info("%s: %s", self.url, fault or f"serves {self.model}")
        self.fault = fault

    async def check(self) -> None:
        try:
            async with asyncio.timeout(_CHECK_TIMEOUT), self.web.get("/api/tags", allow_redirects=False) as response:
                if response.status != 200:
                    return self.set_fault(f"answered {response.status} to a health check")
                models = from_json(await response.read(), allow_inf_nan=False)["models"]
            listings = [model for model in models if full_name(model["name"]) == self.model]
        except TimeoutError:
            if self.fault:  # Twice now. Its requests need not wait out their time.
                for timer in self.timers:
                    if not timer.expired():
                        timer.reschedule(0)
            return self.set_fault("does not answer health checks")
        except aiohttp.ClientError:
            return self.set_fault("cannot be reached")
        except (ValueError, LookupError, TypeError, AttributeError):
            return self.set_fault("does not answer as Ollama does")
        self.listing = listings[0] if listings else self.listing
        return self.set_fault(None if listings else f"does not have {self.model}")


@dataclass(eq=False)
class _Waiter:
    model: str
    avoid: set[Worker]
    granted: asyncio.Future[Worker]


class WorkerPool:
    def __init__(self, discover: Discovery, token: str | None, queue_limit: int) -> None:
        self.workers: dict[tuple[str, str, int], Worker] = {}
        self.ignored: dict[str, str] = {}  # Registry files, with what is wrong with each.
        self.weights: dict[str, list[str]] = {}  # The digests under which each model was last served.
        self.queue: deque[_Waiter] = deque()
        self._discover = discover
        self._token = token
        self._queue_limit = queue_limit

    @asynccontextmanager
    async def watched(self) -> AsyncIterator[None]:
        """Follows the registry, and checks each worker on its own so that a stalled one delays no other."""
        tasks: set[asyncio.Task[None]] = set()

        def start(work: Any) -> None:
            tasks.add(task := asyncio.create_task(work))
            task.add_done_callback(tasks.discard)

        async def watch_registry() -> None:
            while True:
                await asyncio.sleep(_REFRESH_SECONDS)
                for worker in await self._refresh():
                    start(self._monitor(worker))

        first = await self._refresh()
        await asyncio.gather(*map(self._check, first))
        for work in (watch_registry(), *map(self._monitor, first)):
            start(work)
        try:
            yield
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    def healthy(self) -> list[Worker]:
        return [worker for worker in self.workers.values() if not worker.fault]

    def eligible(self, model: str, avoid: set[Worker]) -> list[Worker]:
        eligible = [worker for worker in self.healthy() if worker.model == model and worker not in avoid]
        now = time.monotonic()
        return [worker for worker in eligible if worker.cooldown_until < now] or eligible

    @asynccontextmanager
    async def slot(self, model: str, avoid: set[Worker]) -> AsyncIterator[Worker]:
        """A slot of the least busy worker. A request that has been failed goes to the front of the queue."""
        waiter = _Waiter(model, avoid, asyncio.get_running_loop().create_future())
        (self.queue.appendleft if avoid else self.queue.append)(waiter)
        try:
            if not self._serve(waiter) and len(self.queue) > self._queue_limit and not avoid:
                full = f"server busy: the queue of {self._queue_limit} requests is full; try again later"
                raise ApiError(503, full, RETRY_AFTER)
            yield await waiter.granted
        finally:
            if waiter in self.queue:
                self.queue.remove(waiter)
            elif waiter.granted.done() and not waiter.granted.cancelled() and not waiter.granted.exception():
                waiter.granted.result().busy -= 1
                self._serve_queue()

    def _serve(self, waiter: _Waiter) -> bool:
        """Give it a worker or an error, unless it must go on waiting."""
        eligible = self.eligible(waiter.model, waiter.avoid)
        free = [worker for worker in eligible if worker.busy < worker.slots]
        if waiter.granted.cancelled() or (eligible and not free):
            return False
        self.queue.remove(waiter)
        if not eligible:
            waiter.granted.set_exception(self._no_worker_error(waiter.model))
            return True
        worker = min(free, key=lambda worker: (worker.busy / worker.slots, worker.last_assigned))
        worker.busy += 1
        worker.last_assigned = time.monotonic()
        waiter.granted.set_result(worker)
        return True

    def _serve_queue(self) -> None:
        full: set[str] = set()
        for waiter in list(self.queue):
            if waiter.model in full or self._serve(waiter):
                continue
            if not waiter.avoid and not waiter.granted.cancelled():
                full.add(waiter.model)

    def _no_worker_error(self, model: str) -> ApiError:
        faults = [f"{worker.url} {worker.fault}" for worker in self.workers.values() if worker.model == model]
        if (served := sorted({worker.model for worker in self.healthy()})) and not faults and model not in self.weights:
            return ApiError(404, f"model '{model}' not found; the workers serve {', '.join(served)}")
        faults += [f"{name} is ignored ({fault})" for name, fault in self.ignored.items()]
        return ApiError(503, f"no worker can serve '{model}': {'; '.join(faults[:5]) or 'none is registered'}")

    async def _refresh(self) -> list[Worker]:
        """Gives the workers that are new."""
        try:
            entries, ignored = await asyncio.to_thread(self._discover)
        except OSError as error:  # Shared file systems have bad moments. The workers are still there.
            _log.warning("the registry cannot be read: %s", error)
            return []
        for name in ignored.keys() - self.ignored.keys():
            _log.warning("%s is ignored: %s", name, ignored[name])
        before, self.ignored = self.workers, ignored
        found = {(entry.url, entry.model, entry.slots): entry for entry in entries}
        self.workers = {key: before.get(key) or Worker(entry, self._token) for key, entry in found.items()}
        for key in before.keys() - found.keys():
            before[key].listed = False
            _log.info("%s: has left", before[key].url)
        self._serve_queue()
        return [worker for key, worker in self.workers.items() if key not in before]

    async def _check(self, worker: Worker) -> None:
        await worker.check()
        if not worker.fault:
            peers = [peer for peer in self.healthy() if peer.model == worker.model]
            self.weights[worker.model] = sorted({str(peer.listing.get("digest")) for peer in (worker, *peers)})
        self._serve_queue()

    async def _monitor(self, worker: Worker) -> None:
        try:
            while worker.listed or worker.busy:
                await self._check(worker)
                await asyncio.sleep(_CHECK_SECONDS)
        finally:
            await worker.web.close()
