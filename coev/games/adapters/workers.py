"""Groups of envs in worker processes."""

import os
import pickle
import signal
import subprocess
import traceback
from contextlib import suppress
from typing import IO, Any, NamedTuple, cast

import cloudpickle

from coev.games.adapters.group import EnvGroup, EnvMaker, Pairs, StepResult
from coev.games.adapters.single import Observation
from coev.support.errors import CoevError
from coev.support.imports import added_folders
from coev.support.interpreters import reap, start_interpreter


class WorkerGroups:
    """One `EnvGroup` to its caller. Env `n` is in worker `n % workers`."""

    def __init__(self, maker: EnvMaker, size: int, workers: int) -> None:
        try:
            opening = added_folders, cloudpickle.dumps(maker)
        except (TypeError, pickle.PicklingError) as error:
            raise CoevError(f"the env function cannot be sent to a worker ({error}); set workers = 0") from None
        count = min(workers, size)
        self._workers = [_Worker() for _ in range(count)]
        self._exchange({w: (opening, len(range(i, size, count))) for i, w in enumerate(self._workers)})

    def reset(self, seeds: Pairs) -> list[StepResult]:
        return self._ask("reset", seeds)

    def step(self, actions: Pairs) -> list[StepResult]:
        return self._ask("step", actions)

    def observe(self, seats: Pairs) -> list[Observation]:
        return self._ask("observe", seats)

    def repeats(self, count: int) -> bool:
        return all(self._exchange(dict.fromkeys(self._workers, ("repeats", count))).values())

    def close(self) -> None:
        for worker in self._workers:
            worker.dismiss()
        reap(worker.process for worker in self._workers)

    def _ask(self, method: str, pairs: Pairs) -> list[Any]:
        count = len(self._workers)
        shares: dict[_Worker, list[tuple[int, int]]] = {}
        for number, value in pairs:
            shares.setdefault(self._workers[number % count], []).append((number // count, value))
        answers = self._exchange({worker: (method, share) for worker, share in shares.items()})
        queues = {worker: iter(answer) for worker, answer in answers.items()}
        return [next(queues[self._workers[number % count]]) for number, _ in pairs]

    def _exchange(self, requests: "dict[_Worker, Any]") -> "dict[_Worker, Any]":
        try:
            for worker, request in requests.items():
                worker.send(request)
            return {worker: worker.receive() for worker in requests}
        except BaseException:  # Answers are left unread, so none of the workers can be used again.
            self.close()
            raise


class _Failure(NamedTuple):
    error: Exception
    traceback: str


class _Worker:
    def __init__(self) -> None:
        self.process = start_interpreter(serve, {}, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._requests = cast(IO[bytes], self.process.stdin)
        self._answers = cast(IO[bytes], self.process.stdout)

    def send(self, request: Any) -> None:
        with suppress(BrokenPipeError):  # `receive` says how it died.
            _write(self._requests, request)

    def receive(self) -> Any:
        try:
            answer = pickle.load(self._answers)
        except (EOFError, pickle.UnpicklingError):
            raise RuntimeError(f"the env's worker process died with status {self.process.wait()}") from None
        if isinstance(answer, _Failure):
            answer.error.add_note(f"\nIn the env's worker process:\n{answer.traceback}")
            raise answer.error
        return answer

    def dismiss(self) -> None:
        with suppress(BrokenPipeError):
            self._requests.close()
        self._answers.close()


def serve() -> None:
    """A worker's life: open a group, and answer requests until the parent hangs up."""
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # An env may print.
    for name in ("SIGINT", "SIGTERM", "SIGUSR1"):  # A scheduler signals every process of a job.
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), signal.SIG_IGN)
    group: EnvGroup | None = None
    try:
        while True:
            what, argument = pickle.load(requests)
            answer: Any = None
            try:
                if group is None:
                    added_folders[:], pickled = what
                    group = EnvGroup(pickle.loads(pickled), argument)
                else:
                    answer = getattr(group, what)(argument)
            except Exception as error:
                answer = _Failure(_portable(error), traceback.format_exc())
            _write(answers, answer)
    except (EOFError, BrokenPipeError):
        if group:
            group.close()


def _portable(error: Exception) -> Exception:
    """`error`, or a stand-in where it would not survive pickling."""
    try:
        return pickle.loads(cloudpickle.dumps(error))
    except Exception:
        return RuntimeError(f"{type(error).__name__}: {error}")


def _write(pipe: IO[bytes], message: Any) -> None:
    pipe.write(cloudpickle.dumps(message))
    pipe.flush()
