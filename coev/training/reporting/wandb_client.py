"""Sends a run's config, metrics, curve and final grades to Weights & Biases.

W&B runs in a process of its own, with no terminal. So it cannot prompt, and no crash, hang or signal
handler of its own can reach the run.
"""

import json
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from coev.training.reporting.metrics import Metrics, numbers
from coev.training.result import CurvePoint, TrainResult

_UPLOAD_SECONDS = 120.0
_HURRIED_UPLOAD_SECONDS = 15.0  # A run that was told to stop has little time left.


class Tracker:
    def __init__(self, project: str, config: dict[str, Any], folder: Path) -> None:
        self._opening = {"project": project, "config": config, "folder": str(folder.resolve())}
        self._points_sent = 0
        self._writer = ThreadPoolExecutor(1)  # A full pipe holds up this thread, and never the training.

    def __enter__(self) -> Self:
        # -P keeps W&B's own ./wandb folders, and a user's files, from being imported in place of the library.
        command = [sys.executable, "-P", "-m", "coev.training.reporting.wandb_process"]
        self._process = subprocess.Popen(
            command, bufsize=0, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, start_new_session=True
        )
        self._send(self._opening)
        return self

    def add_update(self, metrics: Metrics, curve: Sequence[CurvePoint]) -> None:
        """`curve` is the whole curve so far. After a resume, W&B drops the steps that it already has."""
        self._add_curve(curve)
        logged = {name: value for name, value in numbers(metrics).items() if not name.startswith("curve_")}
        logged |= {"stage": metrics["stage"]}
        self._send({"step": metrics["steps"], "log": {f"train/{name}": value for name, value in logged.items()}})

    def _add_curve(self, curve: Sequence[CurvePoint]) -> None:
        for point in curve[self._points_sent :]:
            scores = point.model_dump(include={"win_rate", "mean_return", "seconds", "stage"})
            scores["win_rate_low"], scores["win_rate_high"] = point.ci95
            self._send({"step": point.steps, "log": {f"curve/{name}": value for name, value in scores.items()}})
        self._points_sent = len(curve)

    def add_result(self, result: TrainResult) -> None:
        self._add_curve(result.curve)
        summary = result.model_dump(include={"steps", "train_seconds", "kept_steps"})
        for opponent, grade in result.eval.items():
            scores = grade.model_dump(include={"games", *grade.intervals})
            scores["win_rate_low"], scores["win_rate_high"] = grade.ci95
            summary |= {f"final/{opponent}/{name}": value for name, value in scores.items()}
        self._send({"summary": summary})

    def __exit__(self, failure: type[BaseException] | None, *details: object) -> None:
        self._send({"exit_code": 1 if failure else 0})
        try:
            self._process.wait(_HURRIED_UPLOAD_SECONDS if failure else _UPLOAD_SECONDS)
        except subprocess.TimeoutExpired:
            print("coev: W&B is not answering; `wandb sync` can upload the run later", file=sys.stderr)
        finally:
            self._process.kill()
            self._writer.shutdown(wait=True)
            self._process.communicate()

    def _send(self, message: dict[str, Any]) -> None:
        self._writer.submit(self._write, json.dumps(message).encode() + b"\n")

    def _write(self, line: bytes) -> None:
        assert self._process.stdin
        with suppress(OSError):  # The process has ended, and has said why.
            self._process.stdin.write(line)
