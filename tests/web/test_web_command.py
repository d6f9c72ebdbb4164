"""`coev play` and the scripts in game/, as users start them."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from web_tools import RULE_SETS, Visitor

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
        (["--port=0", "--agent=goldd"], 'did you mean "gold"?'),
        (["--port=0", "--agent=runs/none"], "no such run folder"),
        (["--port=0", "--agent=minimax"], "minimax"),
    ],
)
def test_a_mistake_exits_with_2_and_one_line(coev, words, cause):
    result = coev("play", *words)
    assert (result.returncode, result.stderr.count("\n")) == (2, 1) and cause in result.stderr


@pytest.mark.slow
def test_the_server_listens_on_loopback_is_warm_when_ready_and_stops_cleanly(ladders, tmp_path):
    command = [sys.executable, "-u", ROOT / "game/server.py", "--port=0", "--agent=simple"]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "cwd": tmp_path}
    with subprocess.Popen(command, env=os.environ | {"NUMBA_DEBUG_CACHE": "1"}, **options) as server:
        try:
            lines = []
            while not (line := server.stdout.readline()).startswith("Ready"):
                assert line, server.stderr.read()
                lines.append(line)
            visitor = Visitor(url := re.search(r"http://127\.0\.0\.1:\d+/", line)[0])
            assert "<title>Gin Rummy" in visitor.http.get(url).text
            for rules in RULE_SETS:
                for opponent in ("guest-1", "ace", "oracle"):
                    visitor.open(rules=rules, opponent=opponent, seed=6)
                    visitor.finish_hand()
                    assert visitor.get("/review").status_code == 200
        finally:
            server.send_signal(signal.SIGINT)
        said = server.stdout.read() + server.stderr.read()
    assert any("[cache]" in line for line in lines)  # numba reports each kernel that it loads or compiles.
    assert (said.strip(), server.returncode) == ("", 130)


@pytest.mark.slow
def test_the_benchmark_runs_and_saves_its_result(ladders, tmp_path):
    command = [sys.executable, ROOT / "game/bench.py", "--tables=2", "--hands=5", f"--out={tmp_path / 'load.json'}"]
    subprocess.run(command, check=True)
    saved = json.loads((tmp_path / "load.json").read_text())
    assert saved["alone"]["hands"] >= 5 and len(saved["resident_mb"]) == 6
    assert len(saved["beside_waiting"]["answers_beside"]) == 2
