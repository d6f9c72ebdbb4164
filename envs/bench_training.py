"""The measurements of training that bench.py reports."""

import os
import re
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import pairwise
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch

from coev import CoevConfig, TrainResult, train

ROOT = Path(__file__).parents[1]
SELF_PLAY, QUICK = ROOT / "curriculum/self_play.toml", ROOT / "agents/quick.toml"
# The published network, in the large batches that suit one core.
PLANES_MLP = {"network": {"kind": "mlp"}, "n_envs": 1024, "n_steps": 32, "batch_size": 2048, "n_epochs": 2}


def short_run(steps: int, **changes: Any) -> TrainResult:
    """The default config against itself. The curve is cut to one short point, since the peers draw none."""
    fields = {"n_envs": CoevConfig().n_envs, "curriculum": SELF_PLAY, "eval_games": 2, "threads": 1} | changes
    with TemporaryDirectory() as folder:
        config = CoevConfig(
            total_steps=steps, curve_points=1, selection_games=2, device="cpu", out_dir=folder, **fields
        )
        return train(config, progress=False)


def steps_per_second(steps: int, **changes: Any) -> float:
    result = short_run(steps, **changes)
    return result.steps / result.train_seconds


def planes_mlp_limit() -> float:
    """Steps a second if PLANES_MLP took only the time of its matrix products, done dense by torch."""
    rows, actor, critic = PLANES_MLP["batch_size"], (208, 256, 128, 110), (208, 256, 128, 1)

    def seconds(left: torch.Tensor, right: torch.Tensor) -> float:
        product = left @ right
        started = time.perf_counter()
        for _ in range(10):
            torch.mm(left, right, out=product)
        return (time.perf_counter() - started) / 10

    total, epochs = 0.0, PLANES_MLP["n_epochs"]
    for widths, rollout_passes in ((actor, 2), (critic, 1)):  # The opponent runs the actor too.
        for depth, (fan_in, fan_out) in enumerate(pairwise(widths)):
            inputs, weights, gradients = (
                torch.randn(rows, fan_in),
                torch.randn(fan_out, fan_in),
                torch.randn(rows, fan_out),
            )
            total += (rollout_passes + epochs) * seconds(inputs, weights.T) + epochs * seconds(gradients.T, inputs)
            total += epochs * seconds(gradients, weights) if depth else 0
    return rows / total


def race_to_beat_gold(seed: int) -> dict[str, Any]:
    with TemporaryDirectory() as folder:
        result = train(CoevConfig.from_recipe(QUICK, seed=seed, device="cpu", out_dir=folder), progress=False)
    grade = result.eval["gold"].model_dump(include={"games", "win_rate", "ci95"})
    return {"seed": seed, "seconds": result.train_seconds, "core_seconds": result.core_seconds, **grade}


def speed_and_memory(steps: int, processes: int) -> dict[str, float]:
    """Of a default run in processes of its own, after one rollout that loads the kernels."""
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(_speed_and_memory, steps, processes).result()


def _speed_and_memory(steps: int, processes: int) -> dict[str, float]:
    short_run(1)
    peaks = []

    def note_peak(_: Any) -> None:
        """Of the largest process. Not by `getrusage`, whose peak starts at that of the parent."""
        for pid in [os.getpid(), *Path("/proc/thread-self/children").read_text().split()]:
            peaks.append(int(re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text())[1]))

    speed = steps_per_second(steps, curriculum={}, processes=processes, callbacks=[note_peak])
    return {"steps": steps, "processes": processes, "per_second": speed, "peak_mb": max(peaks) / 1024}
