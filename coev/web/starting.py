"""Answers browsers while the agents load, with a page that says so and then gives way to the game."""

import json
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

_PAGE = Path(__file__).with_name("templates") / "starting.html"


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        is_call = self.path.startswith("/api/")
        body = json.dumps({"error": "the server is still starting"}).encode() if is_call else _PAGE.read_bytes()
        self.send_response(503)
        self.send_header("Content-Type", "application/json" if is_call else "text/html; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET

    def handle(self) -> None:
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, *words: object) -> None:
        pass


@contextmanager
def starting_page(listener: socket.socket) -> Iterator[None]:
    """`listener` is left open, for the real server."""
    server = ThreadingHTTPServer(("", 0), _Handler, bind_and_activate=False)
    server.socket.close()
    server.socket = listener
    threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
    try:
        yield
    finally:
        server.shutdown()
