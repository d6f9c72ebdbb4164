"""Positions, specs, and a server that fails on cue in ways that a real one cannot be made to."""

import json
import threading
import time
from contextlib import suppress
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, NamedTuple

import httpx
import numpy as np
import sweep_tools

from coev.games.registry import load_game
from coev.gin_rummy.engine.view import GinView
from coev.llm.server.registry import WorkerEntry, worker_file

REPOSITORY = Path(__file__).parents[2]
TOOLS = REPOSITORY / ".tools"
STORE = TOOLS / "models"
MODEL = "smollm2:135m-q8"
TICTACTOE = f"{REPOSITORY}/llm/describe_tictactoe.py:describe"
SMALL_RUN = {"curve_points": 1, "selection_games": 2, "eval_games": 2, "threads": 1}

wait_for = partial(sweep_tools.wait_for, seconds=90)


def spec(**options):
    return "llm:" + ",".join(f"{name}={value}" for name, value in ({"model": MODEL} | options).items())


def terse(folder):
    """Options under which a real move costs few tokens."""
    (folder / "terse.txt").write_text("Pick one: {{ moves[:2] | join(', ') }}")
    return {"template": folder / "terse.txt", "reasoning": 0}


def openings(count, game="gin"):
    batch, rows = load_game(game).batch(count), np.arange(count)
    batch.reset(rows, rows.astype(np.uint64), rows.astype(np.uint64))
    return batch.view(rows)


def with_sights(view, sights):
    return GinView(view.game, view.rules, np.arange(len(sights)), sights)


def moved(card, suits):
    return card if card < 0 else card % 13 + 13 * suits[card // 13]


def moved_action(action, suits):
    first = 58 if action >= 58 else 6
    return action if action < 6 else first + moved(action - first, suits)


def in_other_suits(sights, suits):
    other = sights.copy()
    for name in ("hand", "pile", "rival_shown", "rival_thrown", "rival_passed", "can_discard", "can_knock"):
        other[name] = [sum(1 << moved(c, suits) for c in range(52) if int(cards) >> c & 1) for cards in sights[name]]
    for name in ("top", "drawn", "rival_last_thrown"):
        other[name] = [moved(int(card), suits) for card in sights[name]]
    return other


def statistics(master):
    return httpx.get(f"{master.url}/stats").json()


def said(content="", **fields):
    return {"message": {"role": "assistant", "content": content}, "done": True, "done_reason": "stop"} | fields


def first_choice(request):
    """What a well-behaved model says."""
    if "format" not in request:
        return said("hello")
    if "enum" in request["format"]:
        return said(json.dumps(request["format"]["enum"][0]))
    name, field = list(request["format"]["properties"].items())[-1]
    return said(json.dumps({"reasoning": f"I like {field['enum'][0]}.", name: field["enum"][0]}))


def completion(content, ending="stop"):
    """As an OpenAI-style server replies."""
    return {"choices": [{"index": 0, "finish_reason": ending, "message": {"role": "assistant", "content": content}}]}


class Http(NamedTuple):
    status: int
    body: Any = b'{"error": "server busy"}'  # Bytes go as they are.
    headers: dict | None = None


class Scripted(ThreadingHTTPServer):
    """`answer` gives a reply, streamed parts, a status or an `Http`. Nothing is answered while `gate` is shut."""

    request_queue_size = 128

    def __init__(self, answer=first_choice, model=MODEL, shut=False, listed=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.answer, self.model, self.digest = answer, model, "abc"
        self.listed = listed  # An OpenAI-style server's models, or the `Http` that it gives in their place.
        self.requests, self.headers, self.gate = [], [], threading.Event()
        if not shut:
            self.gate.set()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def register(self, registry, slots=1):
        WorkerEntry(url=self.url, model=self.model, slots=slots).publish(worker_file(registry, self.url))
        return self

    def close(self):
        self.gate.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        if server.listed is None:
            self._send(200, [{"models": [{"name": server.model, "model": server.model, "digest": server.digest}]}])
        elif isinstance(server.listed, Http):
            self._send(server.listed.status, [server.listed.body], server.listed.headers)
        else:
            self._send(200, [{"data": [{"id": name} for name in server.listed]}])

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.requests.append(request)
        self.server.headers.append(self.headers)
        self.server.gate.wait()
        answer = self.server.answer(request)
        if isinstance(answer, int):
            self._send(answer, [{"error": "the runner crashed"}])
        elif isinstance(answer, Http):
            self._send(answer.status, [answer.body], answer.headers)
        else:
            self._send(200, answer if isinstance(answer, list) else [answer])

    def _send(self, status, parts, headers=None):
        with suppress(ConnectionError):
            self.send_response_only(status)
            for name, value in (headers or {}).items():
                self.send_header(name, value)
            self.end_headers()
            for part in parts:
                self.wfile.write((part if isinstance(part, bytes) else json.dumps(part).encode()) + b"\n")
                time.sleep(0.001)

    def log_message(self, *words):
        pass
