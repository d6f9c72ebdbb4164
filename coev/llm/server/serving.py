"""What the master and the worker do alike: listen, serve, register, and leave cleanly on a signal."""

import logging
import signal
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated

import uvicorn
from pydantic import Field
from starlette.types import ASGIApp

from coev.llm.server.registry import HEARTBEAT_SECONDS, TOKEN_VARIABLE, Entry, is_loopback
from coev.support.errors import CoevError
from coev.support.settings import Settings, UserPath, Whole
from coev.support.signals import STOP_SIGNALS, StopAtOnce

_DRAIN_SECONDS = 20  # SLURM kills 30 s after its warning, by default.

_log = logging.getLogger(__name__)


class ServerOptions(Settings):
    registry: UserPath
    host: Annotated[str, Field(min_length=1)] = "127.0.0.1"
    port: Annotated[Whole, Field(le=65535)] = 0


@contextmanager
def listening(options: ServerOptions, token: str | None) -> Iterator[tuple[socket.socket, str]]:
    """The socket, and the URL at which others reach it."""
    host = options.host
    if not token and not is_loopback(host):
        raise CoevError(
            f"others could reach --host {host}, so it needs a token: "
            f"set {TOKEN_VARIABLE}, or write one in {options.registry / 'token'}"
        )
    try:
        listener = socket.create_server((host, options.port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, TypeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (")[0]
        raise CoevError(f"cannot listen on {host}, port {options.port}: {cause}") from None
    # Connections inherit it. Without it, a reply's body waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    name = socket.gethostname() if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    with listener:
        yield listener, f"http://{name}:{listener.getsockname()[1]}"


@contextmanager
def serving(app: ASGIApp, listener: socket.socket) -> Iterator[None]:
    """Serves from a thread. On the way out, requests in hand get a little time to finish."""
    config = uvicorn.Config(
        app,
        log_level="warning",
        access_log=False,
        proxy_headers=False,
        timeout_keep_alive=75,  # Longer than any client keeps an idle connection, so none finds one just closed.
        timeout_graceful_shutdown=_DRAIN_SECONDS,
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    try:
        while not server.started:
            if not thread.is_alive():
                raise RuntimeError("the server did not start")
            time.sleep(0.01)
        yield
    finally:
        server.should_exit = True
        thread.join()


def stay_registered(path: Path, entry: Entry, well: Callable[[], bool] = lambda: True) -> None:
    """Keeps a heartbeat in `path` for as long as all is `well`, and then removes it."""
    due = None
    try:
        while well():
            if due is None or time.monotonic() >= due:
                try:
                    entry.publish(path)
                except OSError as error:
                    if due is None:
                        raise CoevError(f"{path.parent}: cannot be written ({error.strerror})") from None
                    _log.warning("a heartbeat was missed: %s", error)
                due = time.monotonic() + HEARTBEAT_SECONDS
            time.sleep(0.2)
    finally:
        with suppress(OSError):
            path.unlink()


@contextmanager
def until_signalled() -> Iterator[None]:
    """Ctrl-C, SIGTERM, SIGHUP or SLURM's SIGUSR1 ends the block as if it had finished."""
    hangup = [] if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN else [signal.SIGHUP]  # nohup ignores it.
    with suppress(KeyboardInterrupt), StopAtOnce([*STOP_SIGNALS, *hangup]):
        yield
