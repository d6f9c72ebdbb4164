"""Run the study's grids in order, and export their results. The same command again does only what is left."""

import subprocess
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from coev.bench import run_script

BENCH = Path(__file__).parent
RUNS = Path("runs/study")  # The grids name files in it.
# In order, since a warm start needs a run of the grid before it.
EXPLORATORY = ["curriculum", "stacked", "balance", "bribe", "path", "networks", "negatives", "reproduction"]
CONFIRMATORY = ["confirmatory", "confirmatory_warm", "confirmatory_full", "confirmatory_second"]
Grid = StrEnum("Grid", [*EXPLORATORY, *CONFIRMATORY])


def coev(*words: object) -> None:
    if status := subprocess.run([sys.executable, "-m", "coev", *map(str, words)]).returncode:
        raise typer.Exit(status)


def make_embedding() -> None:
    games, embedding = RUNS / "champion-games.safetensors", RUNS / "embedding.safetensors"
    if not embedding.exists():
        coev("record", "champion", "champion", "--games", 4000, "--out", games)
        coev("embed", games, "--out", embedding)


def main(
    grids: Annotated[list[Grid] | None, typer.Argument(help="By default, all.")] = None,
    jobs: Annotated[int | None, typer.Option(help="Runs at once. By default, the cores.")] = None,
    scale: Annotated[float, typer.Option(help="Multiplies every run's steps.")] = 1.0,
    results: Annotated[Path, typer.Option(show_default=False, help="By default, sweep/results.")] = BENCH / "results",
) -> None:
    for grid in (grid for grid in Grid if not grids or grid in grids):
        if grid in (Grid.negatives, Grid.confirmatory):
            make_embedding()
        at_once = ["--jobs", jobs] if jobs else []
        coev("sweep", "run", BENCH / f"{grid}.toml", "--out", RUNS / grid, "--scale", scale, *at_once)
        coev("report", RUNS / grid, "--export", results / grid)


if __name__ == "__main__":
    run_script(main)
