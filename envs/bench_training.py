"""The measurements of training that bench.py reports."""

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

SELF_PLAY = Path(__file__).parents[1] / "curriculum" / "self_play.toml"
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
    """A short default run from scratch on two threads, and its final grade."""
    result = short_run(400_000, n_envs=512, curriculum={}, eval_games=20_000, threads=2, seed=seed)
    grade = result.eval["gold"]
    return {"seed": seed, "seconds": result.train_seconds, **grade.model_dump(include={"games", "win_rate", "ci95"})}


def speed_and_memory(steps: int) -> dict[str, float]:
    """Of a default run in a process of its own, after one rollout that loads the kernels."""
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(_speed_and_memory, steps).result()


def _speed_and_memory(steps: int) -> dict[str, float]:
    short_run(1)
    speed = steps_per_second(steps, curriculum={})
    # Not `getrusage`, whose peak starts at that of the parent process.
    peak = re.search(r"VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_text())[1]
    return {"steps": steps, "per_second": speed, "peak_mb": int(peak) / 1024}
