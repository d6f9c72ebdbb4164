"""Starts the server: takes the port, loads and warms the agents, and only then says that it is ready."""

import gc
import socket
from collections.abc import Sequence

from coev.support.errors import CoevError
from coev.support.optional import require
from coev.support.threads import torch_threads


def serve(host: str, port: int, guests: Sequence[str]) -> None:
    require("fastapi", "the web game")
    uvicorn = require("uvicorn", "the web game")
    with listen(host, port) as listener:
        _say("Loading the agents. The first start compiles them, which takes about half a minute.")
        # These take seconds to import, and a port in use should be refused at once.
        from coev.web.ladder import load_ladders
        from coev.web.room import Room
        from coev.web.routes import build_app
        from coev.web.warming import warm

        ladders = load_ladders(guests, _say)
        lean = {"access_log": False, "proxy_headers": False, "server_header": False}
        config = uvicorn.Config(build_app(ladders, Room()), log_level="warning", timeout_graceful_shutdown=1, **lean)
        with torch_threads(1):
            for ladder in ladders.values():
                warm(ladder)
            gc.freeze()  # Or each full collection would walk all of torch and numba, and stall every table.
            shown = f"[{host}]" if ":" in host else host
            _say(f"Ready: open http://{shown}:{listener.getsockname()[1]}/ in a browser. Ctrl-C stops the server.")
            uvicorn.Server(config).run([listener])


def listen(host: str, port: int) -> socket.socket:
    if not host.strip():  # The system would take it to mean every address.
        raise CoevError("--host is empty; give 127.0.0.1 for this machine alone, or 0.0.0.0 for any")
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, TypeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (")[0]
        raise CoevError(f"cannot listen on {host} port {port}: {cause}; choose another --host or --port") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Or a reply's body waits 40 ms behind its head.
    return listener


def _say(line: str) -> None:
    print(line, flush=True)
