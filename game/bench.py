"""Load a real server with many tables at once, and measure its answers and its memory. docs/web-game.md reports it."""

import itertools
import json
import re
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from coev.bench import run_script, save_measurement

WAIT_SECONDS = 2
MEMORY_SAMPLES = 5
PLAINEST = ["gin", "knock", "discard", "draw", "pass", "dead", "take"]


def waiting_agent(observation: dict[str, Any]) -> int:
    """Waits as an LLM's client does, without the model's own load on this machine."""
    time.sleep(WAIT_SECONDS)
    return int(np.flatnonzero(observation["action_mask"])[-1])


class Browser:
    """Makes the page's calls, with no pauses. It asks the coach before every move, and plays what the coach would."""

    def __init__(self, port: int, opponent: str) -> None:
        self._port = port
        self._opponent = opponent
        self._headers = {"Content-Type": "application/json"}
        self._table: dict[str, Any] = {"finished": True}

    def play(self, until: Callable[[], bool], hand_ended: Callable[[], object]) -> list[float]:
        """The seconds that each answer took."""
        self._connection, self._waits = HTTPConnection("127.0.0.1", self._port), []
        while not until():
            self.step(hand_ended)
        self._connection.close()
        return self._waits

    def step(self, hand_ended: Callable[[], object]) -> None:
        if self._table["finished"]:
            self._table = self.call("tables", {"opponent": self._opponent})
        table = self._table
        place, mover, step = f"tables/{table['id']}", table["scene"]["mover"], {"step": table["step"]}
        if table["thinking"] is not None:
            self._table = self.call(f"{place}/after/{table['step']}")
        elif mover == 0:
            self._table = self.call(f"{place}/move", step | {"action": self.choose(place)})
        else:
            self._table = self.call(f"{place}/advance" if mover else f"{place}/hands/{table['hand_number']}/next", step)
        if self._table["failure"]:
            raise RuntimeError(self._table["failure"])
        if self._table["scene"]["mover"] is None:
            hand_ended()

    def choose(self, place: str) -> int:
        return self.call(f"{place}/advice")["moves"][0]["action"]

    def call(self, path: str, body: dict[str, Any] | None = None) -> Any:
        started = time.perf_counter()
        content = json.dumps(body).encode() if body else None
        self._connection.request("POST" if body else "GET", f"/api/{path}", content, self._headers)
        response = self._connection.getresponse()
        text = response.read()
        self._waits.append(time.perf_counter() - started)
        if response.status != 200:
            raise RuntimeError(f"{path}: {response.status} {text!r}")
        if cookie := response.getheader("Set-Cookie"):
            self._headers["Cookie"] = cookie.partition(";")[0]
        return json.loads(text)


class Student(Browser):
    """Plays plainly, so that the coach has faults to find. Once it has some `hands`, it only asks for their reviews."""

    def __init__(self, port: int, hands: int) -> None:
        super().__init__(port, "ace")
        self.hands: list[str] = []
        self._reviewing = False
        self.play(
            lambda: len(self.hands) >= hands,
            lambda: self.hands.append("{id}/hands/{hand_number}".format_map(self._table)),
        )
        self._reviewing = True

    def step(self, hand_ended: Callable[[], object]) -> None:
        if self._reviewing:
            self.call(f"tables/{self.hands.pop()}")
        else:
            super().step(hand_ended)

    def choose(self, place: str) -> int:
        return min(self._table["choices"], key=lambda move: (PLAINEST.index(move["kind"]), move["deadwood"]))["action"]


def review_times(name: str, waits: list[float]) -> dict[str, Any]:
    print(f"{len(waits)} analyses {name}: median {np.median(waits):.2f} s, longest {max(waits):.2f} s", flush=True)
    return {"hands": len(waits), "median_seconds": np.median(waits), "max_seconds": max(waits)}


def load(browsers: list[Browser], others: list[Browser], hands: int) -> dict[str, Any]:
    """Play until `browsers` have ended `hands` hands. The `others` play meanwhile, and are not timed."""
    ended: list[None] = []

    def done() -> bool:
        return len(ended) >= hands

    with ThreadPoolExecutor(len(browsers) + len(others)) as pool:
        beside = [pool.submit(other.play, done, lambda: None) for other in others]
        started = time.perf_counter()
        waits = list(itertools.chain(*pool.map(lambda one: one.play(done, lambda: ended.append(None)), browsers)))
        seconds = time.perf_counter() - started
    return {"hands": len(ended), "seconds": seconds, "waits": waits, "beside": [other.result() for other in beside]}


def summary(name: str, loads: list[dict[str, Any]]) -> dict[str, Any]:
    waits = 1000 * np.concatenate([part["waits"] for part in loads])
    figures = {total: sum(part[total] for part in loads) for total in ("hands", "seconds")} | {"answers": len(waits)}
    figures |= {f"p{rank}_ms": np.percentile(waits, rank) for rank in (50, 95, 99)} | {"max_ms": waits.max()}
    print(f"{name}: " + ", ".join(f"{label} {value:,.0f}" for label, value in figures.items()), flush=True)
    return figures | {"answers_beside": list(map(len, loads[-1]["beside"]))}


def guest_of(port: int) -> str:
    connection = HTTPConnection("127.0.0.1", port)
    connection.request("GET", "/api/lobby")
    return json.load(connection.getresponse())["ladders"]["gin-standard"]["opponents"][-1]["id"]


def resident_mb(pid: int) -> float:
    """With its children's. Libraries that they share count twice."""
    listed = subprocess.check_output(["ps", "-A", "-o", "pid=", "-o", "ppid=", "-o", "rss="], text=True)
    processes = (map(int, line.split()) for line in listed.splitlines())
    return sum(size for own, parent, size in processes if pid in (own, parent)) / 1024


def main(tables: int = 50, hands: int = 1000, out: Path | None = None) -> None:
    """The clients run on this machine too, and share its cores with the server."""
    command = [sys.executable, "-m", "coev", "play", "--port=0", f"--agent={__file__}:waiting_agent"]
    share = -(-hands // MEMORY_SAMPLES)
    with (
        TemporaryDirectory() as folder,
        subprocess.Popen([*command, f"--data={folder}/games.sqlite"], stdout=subprocess.PIPE, text=True) as server,
    ):
        try:
            port = next(int(found[1]) for line in server.stdout if (found := re.search(r"^Ready.*:(\d+)/", line)))
            browsers = [Browser(port, "ace") for _ in range(tables)]
            load(browsers, [], tables)  # So that the first memory sample has every table in it.
            memory, parts = [resident_mb(server.pid)], []
            for _ in range(MEMORY_SAMPLES):
                parts.append(load(browsers, [], share))
                memory.append(resident_mb(server.pid))
            measured = {"tables": tables, "alone": summary(f"{tables} tables against ace", parts)}
            print("server's resident MB:", ", ".join(f"{size:.1f}" for size in memory))
            spare = share + 20  # More than can be reviewed while the tables play their share.
            student = Student(port, spare + -(-share // 4))
            waits = student.play(lambda: len(student.hands) <= spare, lambda: None)
            beside = load(browsers, [student], share)
            measured["beside_analysis"] = summary("beside analyses", [beside])
            measured["analyses"] = {
                "alone": review_times("alone", waits),
                "beside_tables": review_times("beside the tables", beside["beside"][0]),
            }
            guest = guest_of(port)
            for name, opponents in {"search": ["mastermind"], "waiting": [guest] * tables}.items():
                beside = load(browsers, [Browser(port, opponent) for opponent in opponents], share)
                measured[f"beside_{name}"] = summary(f"beside {len(opponents)} {name}", [beside])
        finally:
            server.send_signal(signal.SIGINT)
    if out:
        save_measurement(out, measured | {"resident_mb": memory})


if __name__ == "__main__":
    run_script(main)
