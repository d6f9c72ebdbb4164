"""A real server on a free port, in this process so that tests can look behind it, and a real browser."""

import shutil
import threading
from types import SimpleNamespace

import pytest
from web_tools import MARKUP, Visitor

from coev.games.registry import load_game
from coev.roster.loading import shipped_agents
from coev.support.threads import torch_threads
from coev.web.ladder import Opponent, load_ladders
from coev.web.room import Room
from coev.web.serving import listen
from coev.web.warming import warm


@pytest.fixture(scope="session")
def ladders(tmp_path_factory):
    """With one guest: a run folder for `gin`, whose name is markup."""
    folder = tmp_path_factory.mktemp("runs") / MARKUP
    folder.mkdir()
    shutil.copy(shipped_agents(load_game("gin"))["champion"], folder / "model.safetensors")
    loaded = load_ladders([str(folder)], print)
    with torch_threads(1):
        for ladder in loaded.values():
            warm(ladder)
    return loaded


@pytest.fixture
def server(ladders, monkeypatch):
    uvicorn = pytest.importorskip("uvicorn")
    from coev.web.routes import build_app

    def seat(agent, title="Test"):
        """Adds an opponent called "test" under both rule sets."""
        for ladder in ladders.values():
            monkeypatch.setitem(ladder.opponents, "test", Opponent("test", title, "", agent))

    clock = SimpleNamespace(now=0.0)
    room = Room(lambda: clock.now)
    runner = uvicorn.Server(uvicorn.Config(build_app(ladders, room), log_config=None, timeout_graceful_shutdown=1))
    with listen("127.0.0.1", 0) as listener, torch_threads(1):
        thread = threading.Thread(target=runner.run, args=[[listener]])
        thread.start()
        yield SimpleNamespace(url=f"http://127.0.0.1:{listener.getsockname()[1]}/", room=room, clock=clock, seat=seat)
        runner.should_exit = True
        thread.join()


@pytest.fixture
def visit(server):
    """Each call gives another browser's worth of cookies, without the browser."""
    visitors = []
    yield lambda: visitors.append(Visitor(server.url)) or visitors[-1]
    for visitor in visitors:
        visitor.http.close()


@pytest.fixture
def browse(chromium, server):
    """Each call opens the lobby in a new browser. An error, a dialog or an outside request fails the test."""
    contexts, faults = [], []

    def watch(page):
        page.on("console", lambda message: message.type in ("error", "warning") and faults.append(message.text))
        for kind in ("pageerror", "dialog"):
            page.on(kind, lambda event: faults.append(event.message))

    def open_lobby(**options):
        contexts.append(chromium.new_context(**{"reduced_motion": "reduce", **options}))
        contexts[-1].on("page", watch)
        contexts[-1].on("request", lambda request: request.url.startswith(server.url) or faults.append(request.url))
        page = contexts[-1].new_page()
        page.goto(server.url)
        return page

    open_lobby.faults = faults
    yield open_lobby
    for context in contexts:
        context.close()
    assert faults == []
