"""Our engine and trainer beside RLCard, OpenSpiel and MaskablePPO. Run it on quiet Linux with two cores or more."""

from pathlib import Path
from statistics import median

import torch
from bench_peers import maskable_ppo_steps_per_second, openspiel_moves_per_second, rlcard_moves_per_second
from bench_training import PLANES_MLP, planes_mlp_limit, race_to_beat_gold, speed_and_memory, steps_per_second

from coev import evaluate
from coev.bench import run_script, save_measurement


def arena_moves_per_second(agent: str, game: str, games: int, threads: int = 1) -> float:
    grade = evaluate(agent, "gold", game, games, threads=threads)
    return grade.games * grade.mean_length / grade.seconds


CONTENDERS = {
    "RLCard, random moves": lambda: rlcard_moves_per_second(2),
    "OpenSpiel, random moves": lambda: openspiel_moves_per_second(1),
    "arena, gin": lambda: arena_moves_per_second("gold", "gin", 100_000),
    "arena, gin, 2 threads": lambda: arena_moves_per_second("gold", "gin", 100_000, threads=2),
    "arena, gin-standard": lambda: arena_moves_per_second("gold", "gin-standard", 100_000),
    "grading ace": lambda: arena_moves_per_second("ace", "gin", 16_384),
    "grading ace, 2 threads": lambda: arena_moves_per_second("ace", "gin", 16_384, threads=2),
    "MaskablePPO on RLCard": lambda: maskable_ppo_steps_per_second(2048),
    "coev train": lambda: steps_per_second(160_000),
    "coev train, every seat": lambda: steps_per_second(160_000, every_seat=True),
    "coev train, 2 threads": lambda: steps_per_second(160_000, threads=2),
    "planes MLP": lambda: steps_per_second(65_536, **PLANES_MLP),
    "planes MLP, 2 threads": lambda: steps_per_second(65_536, threads=2, **PLANES_MLP),
    "planes MLP's products": planes_mlp_limit,
}
RATIOS = [
    ("arena, gin", "RLCard, random moves"),
    ("arena, gin", "OpenSpiel, random moves"),
    ("arena, gin-standard", "arena, gin"),
    ("coev train", "MaskablePPO on RLCard"),
    ("coev train", "RLCard, random moves"),
    ("coev train, every seat", "RLCard, random moves"),
    ("planes MLP", "planes MLP's products"),
    *((f"{name}, 2 threads", name) for name in ("arena, gin", "grading ace", "coev train", "planes MLP")),
]


def main(rounds: int = 3, out: Path | None = None) -> None:
    """The contenders take turns, and each is given the median of its rounds. One thread, unless a name says two."""
    torch.set_num_threads(1)
    steps_per_second(1)  # Compiles the kernels.
    measured = [{name: measure() for name, measure in CONTENDERS.items()} for _ in range(rounds)]
    rates = {name: median(row[name] for row in measured) for name in CONTENDERS}
    ratios = {f"{ours} / {peer}": rates[ours] / rates[peer] for ours, peer in RATIOS}
    for name, rate in rates.items():
        print(f"{name:<48}{rate:>12,.0f} a second")
    for name, ratio in ratios.items():
        print(f"{name:<48}{ratio:>12,.2f} times")
    races = [race_to_beat_gold(seed) for seed in range(rounds)]
    for race in races:
        print("Seed {seed}: {win_rate:.1%} of {games:,} hands against gold in {core_seconds:.1f} core-s".format(**race))
    lengths = [speed_and_memory(steps, processes) for processes in (1, 2) for steps in (500_000, 5_000_000)]
    for run in lengths:
        print(
            "{steps:>9,} steps in {processes}: {per_second:,.0f} a second, {peak_mb:.0f} MB at the peak".format(**run)
        )
    if out:
        found = {"per_second": rates, "ratios": ratios, "rounds": measured, "races": races, "lengths": lengths}
        save_measurement(out, found)


if __name__ == "__main__":
    run_script(main)
