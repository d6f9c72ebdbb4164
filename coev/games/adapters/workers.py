"""Groups of envs in worker processes."""

import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from coev.games.adapters.group import EnvGroup, EnvMaker, Pairs, StepResult
from coev.games.adapters.single import Observation
from coev.support.errors import CoevError
from coev.support.interpreters import reap
from coev.support.workers import Worker


class WorkerGroups:
    """One `EnvGroup` to its caller. Env `n` is in worker `n % workers`."""

    def __init__(self, maker: EnvMaker, size: int, workers: int) -> None:
        count = min(workers, size)
        groups = [partial(EnvGroup, maker, len(range(first, size, count))) for first in range(count)]
        try:
            self._workers = [Worker("the env", group) for group in groups]
        except (TypeError, pickle.PicklingError) as error:
            raise CoevError(f"the env function cannot be sent to a worker ({error}); set workers = 0") from None
        with self._closed_on_failure():
            for worker in self._workers:
                worker.receive()

    def reset(self, seeds: Pairs) -> list[StepResult]:
        return self._ask("reset", seeds)

    def step(self, actions: Pairs) -> list[StepResult]:
        return self._ask("step", actions)

    def observe(self, seats: Pairs) -> list[Observation]:
        return self._ask("observe", seats)

    def repeats(self, count: int) -> bool:
        return all(self._exchange("repeats", dict.fromkeys(self._workers, count)).values())

    def close(self) -> None:
        for worker in self._workers:
            worker.dismiss()
        reap(worker.process for worker in self._workers)

    def _ask(self, method: str, pairs: Pairs) -> list[Any]:
        count = len(self._workers)
        shares: dict[Worker, list[tuple[int, int]]] = {}
        for number, value in pairs:
            shares.setdefault(self._workers[number % count], []).append((number // count, value))
        answers = self._exchange(method, shares)
        queues = {worker: iter(answer) for worker, answer in answers.items()}
        return [next(queues[self._workers[number % count]]) for number, _ in pairs]

    def _exchange(self, method: str, arguments: dict[Worker, Any]) -> dict[Worker, Any]:
        with self._closed_on_failure():
            for worker, argument in arguments.items():
                worker.send(method, argument)
            return {worker: worker.receive() for worker in arguments}

    @contextmanager
    def _closed_on_failure(self) -> Iterator[None]:
        try:
            yield
        except BaseException:  # Answers are left unread, so none of the workers can be used again.
            self.close()
            raise
