"""A real server on a free port, in this process so that tests can look behind it, and real browsers."""

import random
import shutil
from contextlib import closing
from types import SimpleNamespace

import pytest
from web_tools import MARKUP, Server, Visitor

from coev.games.registry import load_game
from coev.roster.loading import shipped_agents
from coev.support.threads import torch_threads
from coev.web import hand
from coev.web.coach.process import AnalystProcess
from coev.web.ladder import load_ladders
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


@pytest.fixture(scope="session")
def analyst(ladders):
    """After `ladders`, so that it finds the kernels that they share already compiled."""
    with closing(AnalystProcess()) as process:
        process.wait_until_warm()
        yield process


@pytest.fixture
def server(ladders, analyst, monkeypatch, tmp_path):
    pytest.importorskip("uvicorn")
    # The same deals in every run.
    monkeypatch.setattr(hand, "secrets", SimpleNamespace(randbits=random.Random(0).getrandbits))
    with torch_threads(1):
        server = Server(ladders, analyst, tmp_path / "games.sqlite", monkeypatch)
        yield server
        server.stop()


@pytest.fixture
def visit(server):
    """Each call gives another browser's worth of cookies, without the browser."""
    visitors = []

    def arrive():
        visitors.append(visitor := Visitor(server.url))
        return visitor

    yield arrive
    for visitor in visitors:
        visitor.http.close()


@pytest.fixture
def browser(request):
    """Chromium, unless the test names another."""
    return request.getfixturevalue(getattr(request, "param", "chromium"))


@pytest.fixture
def browse(browser, server):
    """Each call opens the lobby in a new browser. An error, a dialog or an outside request fails the test."""
    contexts, faults = [], []
    media = {"reduced_motion": "reduce"} if browser.browser_type.name == "chromium" else {}

    def note(message):
        refused = "CONNECTION_REFUSED" in message.text or "/api/" in message.location["url"]  # The page says so.
        if message.type in ("error", "warning") and not refused:
            faults.append(message.text)

    def watch(page):
        page.on("console", note)
        for kind in ("pageerror", "dialog"):
            page.on(kind, lambda event: faults.append(event.message))

    def open_lobby(**options):
        contexts.append(browser.new_context(**media | options))
        contexts[-1].on("page", watch)
        contexts[-1].on("request", lambda request: request.url.startswith(server.url) or faults.append(request.url))
        page = contexts[-1].new_page()
        page.goto(server.url)
        page.wait_for_selector("#start")
        return page

    yield open_lobby
    for context in contexts:
        context.close()
    assert faults == []
