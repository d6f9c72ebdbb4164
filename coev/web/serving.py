"""Starts the server: takes the port, loads and warms the agents, and only then says that it is ready."""

import gc
import socket
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from platformdirs import user_data_path

from coev.support.errors import CoevError
from coev.support.files import expand_home
from coev.support.optional import require
from coev.support.threads import torch_threads
from coev.web.starting import starting_page


def serve(host: str, port: int, guests: Sequence[str], data: Path | None = None) -> None:
    require("fastapi", "the web game")
    require("uvicorn", "the web game")
    with listen(host, port) as listener, ExitStack() as stack:
        url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}/"
        with starting_page(listener):
            _say(f"Loading the agents for {url}. The first start compiles them, which takes a minute or two.")
            # These take seconds to import, and a port in use should be refused at once.
            from coev.web.coach.process import AnalystProcess
            from coev.web.ladder import load_ladders
            from coev.web.room import Room
            from coev.web.server import WebServer
            from coev.web.store import Store
            from coev.web.warming import warm

            data = expand_home(data) if data else user_data_path("coev") / "games.sqlite"
            store = stack.enter_context(closing(Store(data)))
            analyst = stack.enter_context(closing(AnalystProcess()))
            stack.enter_context(torch_threads(1))
            ladders = load_ladders(guests, _say)
            for ladder in ladders.values():
                warm(ladder)
            analyst.wait_until_warm()
            server = WebServer(Room(ladders, analyst, store))
        gc.freeze()  # Or each full collection would walk all of torch and numba, and stall every table.
        _say(f"Games are kept in {data}.")
        _say(f"Ready: open {url} in a browser. Ctrl-C stops the server.")
        server.run([listener])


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
