"""What a second process gains a run, what sharing costs, and from those a projection for larger machines."""

import math
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

from bench_training import short_run, steps_per_second

from coev import CoevConfig, train
from coev.bench import run_script, save_measurement

DEFAULT, SLOW_GAME = CoevConfig(), "classic/connect_four_v3"
CORES = 16, 64, 96


def batch(times: float) -> dict[str, int]:
    """That many times the default's games and minibatch."""
    return {"n_envs": round(DEFAULT.n_envs * times), "batch_size": round(DEFAULT.batch_size * times)}


def apart(pair: ProcessPoolExecutor, steps: int, times: float) -> float:
    """Runs apart do a process's work and share nothing, so they show what the two cores can give."""
    return sum(pair.map(partial(steps_per_second, **batch(times)), [steps] * 2))


def speeds(steps: int, pair: ProcessPoolExecutor) -> dict[str, float]:
    slow = partial(steps_per_second, game=SLOW_GAME, n_envs=64, batch_size=256)
    return {
        "one process": steps_per_second(steps),
        "two threads": steps_per_second(steps, threads=2),
        "two processes": steps_per_second(steps, processes=2),
        "two halves apart": apart(pair, steps // 2, 0.5),
        "two processes, twice the batch": steps_per_second(2 * steps, processes=2, **batch(2)),
        "two wholes apart": apart(pair, steps, 1),
        "Connect Four, one process": slow(steps // 30),
        "Connect Four, two processes": slow(steps // 30, processes=2),
        "Connect Four, twice the batch": slow(steps // 15, processes=2, n_envs=128, batch_size=512),
    }


def whole_run(processes: int, seed: int = 0, times: int = 1, steps: int = DEFAULT.total_steps) -> dict[str, Any]:
    """The default run, with `times` as many games and as large a minibatch."""
    sizes = batch(times) | {"total_steps": steps}
    with TemporaryDirectory() as folder:
        config = CoevConfig(seed=seed, processes=processes, threads=1, device="cpu", out_dir=folder, **sizes)
        result = train(config, progress=False)
    run = {"processes": processes, "seed": seed, "times": times, "steps": result.steps, "seconds": result.train_seconds}
    print(f"{run}: {result.eval['gold']}", flush=True)
    return run | result.eval["gold"].model_dump(include={"games", "win_rate", "ci95"})


def projected_rate(cores: int, rates: dict[str, float]) -> float:
    """If each process keeps half of the default's games, and sharing takes as long again with each doubling of them."""
    alone = 2 / rates["two halves apart"]
    sharing = max(0.0, 2 / rates["two processes"] - alone)
    return cores / (alone + sharing * math.log2(cores))


def main(rounds: int = 3, steps: int = 500_000, large: bool = True, out: Path | None = None) -> None:
    """The contenders take turns, and each is given the median of its rounds.

    The batch of each larger machine is then trained here, for the default budget and for one that grows as its root.
    """
    short_run(1)  # Compiles the kernels.
    with ProcessPoolExecutor(2, get_context("spawn")) as pair:
        apart(pair, 1, 0.5)
        measured = [speeds(steps, pair) for _ in range(rounds)]
    rates = {name: median(row[name] for row in measured) for name in measured[0]}
    projected = {f"{cores} cores, projected": projected_rate(cores, rates) for cores in CORES}
    print(*(f"{name:<32}{value:>12,.0f} steps a second" for name, value in (rates | projected).items()), sep="\n")
    runs = [whole_run(count, seed, times) for seed in range(rounds) for count, times in ((1, 1), (2, 1), (2, 2))]
    sizes = [(cores // 2, growth) for cores in CORES if large for growth in (1, math.sqrt(cores // 2))]
    with ProcessPoolExecutor(2, get_context("spawn")) as pair:  # These are judged by their grades, and not timed.
        jobs = [pair.submit(whole_run, 1, 0, times, round(DEFAULT.total_steps * growth)) for times, growth in sizes]
    runs += [job.result() for job in jobs]
    if out:
        save_measurement(out, {"per_second": rates, "projected": projected, "rounds": measured, "runs": runs})


if __name__ == "__main__":
    run_script(main)
