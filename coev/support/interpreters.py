"""Child processes that are fresh interpreters.

A fork would copy torch's threads in mid-flight. Multiprocessing's spawn, and torch's, run the user's script again.
"""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from typing import Any

_SECONDS_TO_END = 2.0


def start_interpreter(
    main: Callable[[], None], environment: Mapping[str, str], **pipes: Any
) -> subprocess.Popen[bytes]:
    """It finds the modules that this process does, calls `main`, and never outlives this process."""
    program = (
        f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import exit_with; exit_with({os.getpid()}); "
        f"from {main.__module__} import {main.__name__} as main; main()"
    )
    return subprocess.Popen(
        [sys.executable, "-c", program, *map(str, sys.path)],
        env={"OMP_NUM_THREADS": "1", **os.environ, **environment},
        start_new_session=True,  # Ctrl-C is for the parent, which needs its children while it saves.
        **pipes,
    )


def reap(children: Iterable[subprocess.Popen[bytes]]) -> None:
    """Wait a moment for them to end, and then kill them."""
    deadline = time.monotonic() + _SECONDS_TO_END
    for child in children:
        try:
            child.wait(max(0, deadline - time.monotonic()))
        except subprocess.TimeoutExpired:
            child.kill()
            child.wait()


def exit_with(parent: int) -> None:
    """A child that is stuck, as in an env's step, would never see that its parent has gone."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
