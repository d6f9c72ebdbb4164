"""An object that lives in a child process, whose methods are called through pipes."""

import os
import pickle
import signal
import subprocess
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import IO, Any, NamedTuple, cast

import cloudpickle

from coev.support.imports import added_folders
from coev.support.interpreters import start_interpreter


class WorkerDiedError(RuntimeError):
    pass


class _Failure(NamedTuple):
    error: Exception
    traceback: str


class Worker:
    """The child calls `build` to make the object. The first `receive` waits for that, and each other for a `send`."""

    def __init__(self, name: str, build: Callable[[], object]) -> None:
        opening = added_folders, cloudpickle.dumps(build)  # It may come from a module in one of those folders.
        self.process = start_interpreter(serve, {}, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._name = name
        self._requests = cast(IO[bytes], self.process.stdin)
        self._answers = cast(IO[bytes], self.process.stdout)
        self._post(opening)

    def send(self, method: str, *arguments: object) -> None:
        self._post((method, arguments))

    def receive(self) -> Any:
        try:
            answer = pickle.load(self._answers)
        except (EOFError, pickle.UnpicklingError):
            raise WorkerDiedError(f"{self._name}'s worker process died with status {self.process.wait()}") from None
        if isinstance(answer, _Failure):
            answer.error.add_note(f"\nIn {self._name}'s worker process:\n{answer.traceback}")
            raise answer.error
        return answer

    def dismiss(self) -> None:
        """The child then closes its object, if that has a `close`, and ends."""
        with suppress(BrokenPipeError):
            self._requests.close()
        self._answers.close()

    def _post(self, request: object) -> None:
        with suppress(BrokenPipeError):  # `receive` says how it died.
            _write(self._requests, request)


def serve() -> None:
    """A worker's life: build the object, and answer requests until the parent hangs up."""
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # The object may print.
    for name in ("SIGINT", "SIGTERM", "SIGUSR1"):  # A scheduler signals every process of a job.
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), signal.SIG_IGN)
    built: Any = None
    try:
        while True:
            request = pickle.load(requests)
            answer: Any = None
            try:
                if built is None:
                    added_folders[:], build = request
                    built = pickle.loads(build)()
                else:
                    method, arguments = request
                    answer = getattr(built, method)(*arguments)
            except Exception as error:
                answer = _Failure(_portable(error), traceback.format_exc())
            _write(answers, answer)
    except (EOFError, BrokenPipeError):
        if hasattr(built, "close"):
            built.close()


def _portable(error: Exception) -> Exception:
    """`error`, or a stand-in where it would not survive pickling."""
    try:
        return pickle.loads(cloudpickle.dumps(error))
    except Exception:
        return RuntimeError(f"{type(error).__name__}: {error}")


def _write(pipe: IO[bytes], message: Any) -> None:
    pipe.write(cloudpickle.dumps(message))
    pipe.flush()
