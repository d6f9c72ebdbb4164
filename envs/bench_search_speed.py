"""What a move of search costs beside a move of RLCard's env, and whether memory grows with the games played.

Times are CPU time on one thread. Run it twice: compiling the kernels sets the first run's peak memory.
"""

import resource
import time
from pathlib import Path

from bench_peers import rlcard_moves_per_second

from coev import evaluate
from coev.bench import run_script, save_measurement


def ms_per_move(spec: str, game: str, games: int) -> float:
    """The searcher is charged for the whole game, and makes half of its moves."""
    started = time.process_time()
    grade = evaluate(spec, "gold", game, games, seed=1)
    return 1000 * (time.process_time() - started) / (grade.games * grade.mean_length / 2)


def rlcard_ms_per_move() -> float:
    wall, cpu = time.perf_counter(), time.process_time()
    rate = rlcard_moves_per_second(2)
    return 1000 / rate * (time.process_time() - cpu) / (time.perf_counter() - wall)


def peak_memory() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss  # In KiB on Linux.


def main(spec: str = "ismcts:rollouts=120", games: int = 300, out: Path | None = None) -> None:
    ms_per_move(spec, "gin", max(games // 10, 2))  # Also loads the kernels.
    peaks = {max(games // 10, 2): peak_memory()}
    costs = {f"{spec}, gin": ms_per_move(spec, "gin", games)}
    peaks[games] = peak_memory()
    costs[f"{spec}, gin-standard"] = ms_per_move(spec, "gin-standard", games)
    costs["RLCard, random moves"] = rlcard_ms_per_move()
    for name, cost in costs.items():
        print(f"{name:<48}{cost:>10.4f} ms")
    for played, peak in peaks.items():
        print(f"{f'peak memory after {played:,} games':<48}{peak:>10,} KiB")
    if out:
        save_measurement(out, {"games": games, "cpu_ms": costs, "peak_kib_by_games": peaks})


if __name__ == "__main__":
    run_script(main)
