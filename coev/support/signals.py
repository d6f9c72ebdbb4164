"""Turns Ctrl-C, and a scheduler's warning, into a stop: at once, or after a save."""

import os
import signal
import socket
import sys
import threading
from collections.abc import Sequence
from types import FrameType
from typing import Any, Self

from coev.support.errors import TrainingInterrupted

# SLURM sends USR1 ahead of a time limit when asked to, and TERM on pre-emption.
STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGUSR1") if hasattr(signal, name)]
GRACE_SECONDS = 10.0
_REPEAT_SECONDS = 0.5
_NO_ANSWER = f"the game, an agent or an update was still busy {GRACE_SECONDS:.0f} s after the signal"


class StopRequest:
    """While entered, notes a signal in `received`. A second Ctrl-C stops at once."""

    def __init__(self, numbers: Sequence[int] = STOP_SIGNALS) -> None:
        self.received: int | None = None
        self._numbers = numbers
        self._before: dict[int, Any] = {}

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():  # No other thread may set a handler.
            self._before = {number: signal.signal(number, self._note) for number in self._numbers}
        return self

    def __exit__(self, *exception: object) -> None:
        for number, handler in self._before.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)

    def _note(self, number: int, frame: FrameType | None) -> None:
        if number == self.received == signal.SIGINT:
            raise KeyboardInterrupt
        self.received = number


class StopAtOnce(StopRequest):
    """While entered and `armed`, a signal raises `TrainingInterrupted`. A second one lets the tidying finish.

    Python drops an exception that is raised in a finalizer, and some libraries drop any. So the signal is sent again
    until the block is left, or until a request that was entered inside it takes the signal over.
    """

    def __init__(self, numbers: Sequence[int] = STOP_SIGNALS, armed: bool = True) -> None:
        super().__init__(numbers)
        self.armed, self._repeat_due, self._left = armed, False, threading.Event()
        self._repeater = threading.Thread(target=self._repeat, daemon=True)

    def __enter__(self) -> Self:
        self._repeater.start()
        return super().__enter__()

    def __exit__(self, *exception: object) -> None:
        self.armed = False
        self._left.set()
        self._repeater.join()
        super().__exit__(*exception)

    def _note(self, number: int, frame: FrameType | None) -> None:
        self.received, self._repeat_due = self.received or number, True
        if self.armed and not _is_stop(sys.exception()):
            raise TrainingInterrupted(self.received, "stopped")

    def _repeat(self) -> None:
        while not self._left.wait(_REPEAT_SECONDS):
            if self._repeat_due and self.received:
                self._repeat_due = False
                signal.pthread_kill(threading.main_thread().ident or 0, self.received)


def _is_stop(error: BaseException | None) -> bool:
    return error is not None and (isinstance(error, KeyboardInterrupt) or _is_stop(error.__context__))


class StopWithDeadline(StopRequest):
    """A request that is not met in time, as when an env hangs, raises `TrainingInterrupted` wherever the run is.

    Python runs a handler only between its own instructions. If compiled code never returns, the process is ended.
    """

    def __enter__(self) -> Self:
        super().__enter__()
        self._overdue, self._left = False, threading.Event()
        if self._before:
            self._inbox, self._outbox = socket.socketpair()
            self._outbox.setblocking(False)
            self._wakeup_before = signal.set_wakeup_fd(self._outbox.fileno(), warn_on_full_buffer=False)
            threading.Thread(target=self._watch, daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._left.set()
        if self._before:
            signal.set_wakeup_fd(self._wakeup_before)
            self._outbox.close()
        super().__exit__(*exception)

    def _note(self, number: int, frame: FrameType | None) -> None:
        if self._overdue:
            self._overdue = False
            raise TrainingInterrupted(number, _NO_ANSWER)
        super()._note(number, frame)

    def _watch(self) -> None:
        with self._inbox:
            heard = (byte[0] for byte in iter(lambda: self._inbox.recv(1), b""))
            number = next((one for one in heard if one in self._numbers), None)
            if number is None or self._left.wait(GRACE_SECONDS):
                return
            self._overdue = True
            signal.pthread_kill(threading.main_thread().ident or 0, number)
            if not self._left.wait(GRACE_SECONDS) and number != signal.SIGINT:  # Ctrl-C must not end a notebook.
                print(f"coev: {_NO_ANSWER}; the last save stands", file=sys.stderr, flush=True)
                os._exit(128 + number)
