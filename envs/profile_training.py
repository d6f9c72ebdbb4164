"""Where the time of a default training step goes, on one thread."""

import cProfile
import pstats
from pathlib import Path

from bench_training import short_run

from coev.bench import run_script, save_measurement

# Each part, by the function whose time it is, and whether a run shares it over its threads.
PARTS = {
    "Card features, for both seats": ("_describe_all", True),
    "Networks, forward": ("forward_pass", True),
    "Networks, backward": ("backward_pass", True),
    "The rules of the game": ("_play_rows", False),
}


def main(steps: int = 500_000, out: Path | None = None) -> None:
    short_run(1)  # Compiles the kernels.
    with cProfile.Profile() as profile:
        result = short_run(steps)
    seconds = {name: own for (_, _, name), (_, _, own, *_) in pstats.Stats(profile).stats.items()}
    # The profiler slows Python and not kernels, so the rest is taken from a run without it.
    step = short_run(steps).train_seconds / result.steps * 1e6
    parts = {part: seconds[function] / result.steps * 1e6 for part, (function, _) in PARTS.items()}
    shared = sum(parts[part] for part, (_, is_shared) in PARTS.items() if is_shared) / step
    parts["All else: stable-baselines3, the optimiser, copies and calls"] = step - sum(parts.values())
    for part, microseconds in parts.items():
        print(f"{part:<64}{microseconds:6.1f} microseconds a step{microseconds / step:6.0%}")
    bounds = {threads: 1 / (1 - shared + shared / threads) for threads in (2, 4, 16, 96)}
    print(
        "By Amdahl's law, at most", ", ".join(f"{gain:.2f} times on {count} threads" for count, gain in bounds.items())
    )
    if out:
        save_measurement(out, {"microseconds": parts, "shared": shared, "bounds": bounds})


if __name__ == "__main__":
    run_script(main)
