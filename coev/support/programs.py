"""Somebody else's program, spoken to a line at a time. It cannot hang its caller, or outlive it."""

import os
import selectors
import signal
import subprocess
import sys
import time
import weakref
from collections.abc import Sequence
from contextlib import suppress
from typing import IO, cast

from coev.support.errors import CoevError

_LONGEST_LINE = 1 << 16
_TAIL_BYTES, _TAIL_LINES = 1000, 5
_SECONDS_TO_END = 1.0
# It leads the program's process group. Its input closes however this process ends, even by SIGKILL.
_GUARD = "import os; os.read(0, 1); os.killpg(0, 9)"


class ProgramError(CoevError):
    """An outside program failed. The message quotes its output, which may name what it alone should know."""


class Program:
    def __init__(self, words: Sequence[str]) -> None:
        """It is started with no shell."""
        guard = subprocess.Popen([sys.executable, "-IS", "-c", _GUARD], stdin=subprocess.PIPE, process_group=0)
        children = [guard]
        self.close = weakref.finalize(self, _end, children)
        try:
            pipe = subprocess.PIPE
            self._child = subprocess.Popen(words, 0, stdin=pipe, stdout=pipe, stderr=pipe, process_group=guard.pid)
        except (OSError, ValueError) as error:
            self.close()
            raise ProgramError(f"cannot be started ({getattr(error, 'strerror', error)}: {words[0]})") from None
        children.append(self._child)
        pipes = self._child.stdin, self._child.stdout, self._child.stderr
        self._input, self._output, self._errors = (cast(IO[bytes], one).fileno() for one in pipes)
        os.set_blocking(self._input, False)
        self._open = {self._output, self._errors}
        self._unsent = self._unread = self._tail = b""

    def send(self, line: str) -> None:
        """It goes out during the next `receive`."""
        self._unsent += f"{line}\n".encode()

    def receive(self, deadline: float) -> str:
        """Its next line. `deadline` is a reading of `time.monotonic`, past which it raises a `TimeoutError`."""
        while time.monotonic() < deadline:
            if b"\n" in self._unread:
                line, _, self._unread = self._unread.partition(b"\n")
                return line.decode("utf-8-sig", "replace").strip()
            if len(self._unread) > _LONGEST_LINE:
                raise ProgramError(f"sent a line of more than {_LONGEST_LINE:,} bytes")
            if not self._exchange(min(deadline - time.monotonic(), 0.2)) and self._child.poll() is not None:
                raise ProgramError(self._how_it_ended())  # A child of its own may still hold its output open.
            if self._output not in self._open:
                raise ProgramError(self._how_it_ended())
        raise TimeoutError

    def last_output(self) -> str:
        """The last few lines of both its streams, as text that is safe to print."""
        self._unsent = b""
        for _ in range(16):  # As much as a pipe can hold, and no more if it never stops.
            if not self._exchange(0):
                break
        lines = [line for line in self._tail.decode(errors="replace").splitlines() if line.strip()][-_TAIL_LINES:]
        return "\n".join("".join(char if char.isprintable() else " " for char in line) for line in lines)

    def _exchange(self, seconds: float) -> bool:
        """Write and read what can be, and say whether there was anything."""
        with selectors.PollSelector() as selector:
            for stream in self._open:
                selector.register(stream, selectors.EVENT_READ)
            if self._unsent:
                selector.register(self._input, selectors.EVENT_WRITE)
            ready = [key.fd for key, _ in selector.select(seconds)]
        for stream in ready:
            if stream == self._input:
                try:
                    self._unsent = self._unsent[os.write(stream, self._unsent) :]
                except BrokenPipeError:
                    self._unsent = b""
            elif data := os.read(stream, _LONGEST_LINE):
                self._tail = (self._tail + data)[-_TAIL_BYTES:]
                self._unread += data if stream == self._output else b""
            else:
                self._open.remove(stream)
        return bool(ready)

    def _how_it_ended(self) -> str:
        try:
            status = self._child.wait(_SECONDS_TO_END)
        except subprocess.TimeoutExpired:
            return "closed its output"
        return f"exited with status {status}" if status >= 0 else f"was ended by a signal ({signal.strsignal(-status)})"


def _end(children: list[subprocess.Popen[bytes]]) -> None:
    """The end of its input tells the program to exit. Then all that is left of its group is killed."""
    guard, *programs = children
    for program in programs:
        cast(IO[bytes], program.stdin).close()
        with suppress(subprocess.TimeoutExpired):
            program.wait(_SECONDS_TO_END)
    with suppress(ProcessLookupError):
        os.killpg(guard.pid, signal.SIGKILL)
    for child in children:
        with child:  # Closes its pipes, and waits.
            child.kill()
