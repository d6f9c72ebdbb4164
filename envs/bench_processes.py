"""What a second process gains a run, what sharing costs, and from those a projection for larger machines."""

import math
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

from bench_training import short_run, steps_per_second

from coev import CoevConfig, train
from coev.bench import run_script, save_measurement

DEFAULT, SLOW_GAME = CoevConfig(), "classic/connect_four_v3"
HALF = {"n_envs": DEFAULT.n_envs // 2, "batch_size": DEFAULT.batch_size // 2}
DOUBLE = {"n_envs": DEFAULT.n_envs * 2, "batch_size": DEFAULT.batch_size * 2}
CORES = 16, 64, 96


def rate(steps: int, changes: dict[str, Any]) -> float:
    return steps_per_second(steps, **changes)


def speeds(steps: int, pair: ProcessPoolExecutor) -> dict[str, float]:
    """Runs apart do a process's work and share nothing, so they show what the two cores can give."""
    slow = {"game": SLOW_GAME, "n_envs": 64, "batch_size": 256}
    return {
        "one process": rate(steps, {}),
        "two threads": rate(steps, {"threads": 2}),
        "two processes": rate(steps, {"processes": 2}),
        "two halves apart": sum(pair.map(rate, [steps // 2] * 2, [HALF] * 2)),
        "two processes, twice the batch": rate(2 * steps, DOUBLE | {"processes": 2}),
        "two wholes apart": sum(pair.map(rate, [steps] * 2, [{}] * 2)),
        "Connect Four, one process": rate(steps // 30, slow),
        "Connect Four, two processes": rate(steps // 30, slow | {"processes": 2}),
        "Connect Four, twice the batch": rate(steps // 15, slow | {"processes": 2, "n_envs": 128, "batch_size": 512}),
    }


def whole_run(processes: int, seed: int = 0, times: int = 1, steps: int = DEFAULT.total_steps) -> dict[str, Any]:
    """The default run, with `times` as many games and as large a minibatch."""
    sizes = {"n_envs": DEFAULT.n_envs * times, "batch_size": DEFAULT.batch_size * times, "total_steps": steps}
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
        list(pair.map(rate, [1] * 2, [HALF] * 2))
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
