"""Our engine and trainer beside RLCard, OpenSpiel and MaskablePPO, on one thread. Run it on a quiet machine."""

from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import torch
import typer
from bench_peers import maskable_ppo_steps_per_second, openspiel_moves_per_second, rlcard_moves_per_second

from coev import CoevConfig, evaluate, train
from coev.support.provenance import save_measurement

SELF_PLAY = Path(__file__).parents[1] / "curriculum" / "self_play.toml"


def arena_moves_per_second(game: str, games: int) -> float:
    grade = evaluate("gold", "gold", game, games)
    return grade.games * grade.mean_length / grade.seconds


def training_steps_per_second(steps: int) -> float:
    """The default config against itself. The curve is cut to one short point, since the peer draws none."""
    with TemporaryDirectory() as folder:
        config = CoevConfig(
            total_steps=steps,
            n_envs=CoevConfig().n_envs,
            curriculum=SELF_PLAY,
            curve_points=1,
            selection_games=2,
            eval_games=2,
            threads=1,
            device="cpu",
            out_dir=folder,
        )
        result = train(config, progress=False)
    return result.steps / result.train_seconds


CONTENDERS = {
    "RLCard, random moves": lambda: rlcard_moves_per_second(2),
    "OpenSpiel, random moves": lambda: openspiel_moves_per_second(1),
    "arena, gin": lambda: arena_moves_per_second("gin", 100_000),
    "arena, gin-standard": lambda: arena_moves_per_second("gin-standard", 100_000),
    "MaskablePPO on RLCard": lambda: maskable_ppo_steps_per_second(2048),
    "coev train": lambda: training_steps_per_second(100_000),
}
RATIOS = [
    ("arena, gin", "RLCard, random moves"),
    ("arena, gin", "OpenSpiel, random moves"),
    ("arena, gin-standard", "arena, gin"),
    ("coev train", "MaskablePPO on RLCard"),
    ("coev train", "RLCard, random moves"),
]


def main(rounds: int = 3, out: Path | None = None) -> None:
    """The contenders take turns, and each is given the median of its rounds."""
    torch.set_num_threads(1)
    training_steps_per_second(1)  # Compiles the kernels.
    measured = [{name: measure() for name, measure in CONTENDERS.items()} for _ in range(rounds)]
    rates = {name: median(row[name] for row in measured) for name in CONTENDERS}
    ratios = {f"{ours} / {peer}": rates[ours] / rates[peer] for ours, peer in RATIOS}
    for name, rate in rates.items():
        print(f"{name:<48}{rate:>12,.0f} a second")
    for name, ratio in ratios.items():
        print(f"{name:<48}{ratio:>12,.2f} times")
    if out:
        save_measurement(out, {"per_second": rates, "ratios": ratios, "rounds": measured})


if __name__ == "__main__":
    typer.run(main)
