"""`coev play` and the scripts in game/, as users start them."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from web_tools import RULE_SETS, Visitor

from coev.web.ladder import guest_id

ROOT = Path(__file__).parents[2]


def test_a_port_in_use_is_refused(coev):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = coev("play", "--port", port)
    assert result.returncode == 2
    assert result.stderr.startswith(f"coev: cannot listen on 127.0.0.1 port {port}: Address already in use; choose")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--port=70000"], "--port"),
        (["--port=0", "--host="], "--host is empty"),
        (["--port=0", f"--data={ROOT / 'tests'}"], "cannot keep games in"),
        (["--port=0", "--agent=goldd"], 'did you mean "gold"?'),
        (["--port=0", "--agent=runs/none"], "no such run folder"),
        (["--port=0", "--agent=minimax"], "minimax"),
    ],
)
def test_a_mistake_exits_with_2_and_one_line(coev, tmp_path, words, cause):
    result = coev("play", f"--data={tmp_path / 'games.sqlite'}", *words)
    assert (result.returncode, result.stderr.count("\n")) == (2, 1) and cause in result.stderr


@contextmanager
def started(folder, port=0):
    """Gives the server as soon as it has named its address. numba reports each kernel that it loads or compiles."""
    command = [sys.executable, ROOT / "game/server.py", f"--port={port}", "--agent=simple"]
    environment = os.environ | {"NUMBA_DEBUG_CACHE": "1", "PYTHONUNBUFFERED": "1", "XDG_DATA_HOME": str(folder)}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as run:
        try:
            yield run, re.search(r"http://127\.0\.0\.1:(\d+)/", run.stdout.readline())
        finally:
            run.kill()


def said_until_ready(server):
    lines = []
    while not (line := server.stdout.readline()).startswith("Ready"):
        assert line, lines
        lines.append(line)
    return "".join(lines)


@pytest.mark.slow
def test_the_server_says_that_it_is_loading_is_warm_when_ready_outlives_a_kill_and_stops_cleanly(ladders, tmp_path):
    with started(tmp_path) as (server, address):
        visitor = Visitor(address[0])
        assert "Loading the agents" in visitor.http.get(address[0]).text
        assert f"Games are kept in {tmp_path}/coev/games.sqlite" in said_until_ready(server)
        visitor.open(opponent=guest_id("simple"))
        visitor.finish_hand()
        for _ in range(5):
            before = visitor.step()

    with started(tmp_path, address[1]) as (server, _):
        assert "[cache]" in said_until_ready(server)
        assert "<title>Gin Rummy" in visitor.http.get(address[0]).text
        assert visitor.refresh() == before and len(visitor.finish_hand()["sheet"]) == 2
        for rules in RULE_SETS:
            for opponent in ("ace", "oracle"):
                visitor.open(game=rules, opponent=opponent, seed=6)
                visitor.finish_hand()
                assert visitor.review().status_code == 200
        visitor.open(opponent="friend")
        with pytest.raises(Exception, match="timed out"):  # The server is left holding this request.
            visitor.http.get(f"tables/{visitor.state['id']}/after/0", timeout=0.2)
        server.send_signal(signal.SIGINT)
        assert (server.stdout.read().strip(), server.wait()) == ("", 130)


@pytest.mark.slow
def test_the_benchmark_runs_and_saves_its_result(ladders, tmp_path):
    command = [sys.executable, ROOT / "game/bench.py", "--tables=2", "--hands=5", f"--out={tmp_path / 'load.json'}"]
    subprocess.run(command, check=True)
    saved = json.loads((tmp_path / "load.json").read_text())
    assert saved["alone"]["hands"] >= 5 and len(saved["resident_mb"]) == 6
    assert len(saved["beside_waiting"]["answers_beside"]) == 2 and saved["analyses"]["beside_tables"]["hands"] >= 1
