"""The speed of training against a stand-in, as a share of self-play's."""

import statistics
import tempfile
from pathlib import Path
from typing import Annotated, Any

import typer

from coev import CoevConfig, Update, train
from coev.bench import run_script, save_measurement


def timed(curriculum: dict[str, Any], steps: int, seed: int) -> dict[str, Any]:
    """From the first update to the last but one, which leaves out distilling and grading."""
    updates: list[Update] = []
    with tempfile.TemporaryDirectory() as folder:
        grading = {"curve_points": 1, "selection_games": 2, "eval_games": 2}
        config = CoevConfig(
            curriculum=curriculum,
            total_steps=steps,
            seed=seed,
            init_model="tactician",
            threads=1,
            out_dir=folder,
            **grading,
        )
        result = train(config, progress=False, callbacks=[updates.append])
    first, last = updates[0], updates[-2]
    speed = (last.steps - first.steps) / (last.metrics["seconds"] - first.metrics["seconds"])
    return {"steps_per_second": speed, "opponents": result.opponents, "stand_in": result.stand_in}


def main(
    dataset: Annotated[Path, typer.Argument(help="From `coev llm collect`.")],
    teacher: Annotated[str | None, typer.Option(help="Also time a stand-in that this agent refreshes.")] = None,
    live_moves: int = 256,
    steps: int = 300_000,
    repeats: int = 3,
    out: Path | None = None,
) -> None:
    """Each run starts from a trained network, as stage three does, and the kinds take turns."""
    stages = [{"opponents": {"stand-in": 1}}]
    kinds: dict[str, Any] = {
        "self-play": {"stages": [{"opponents": {"self": 1}}]},
        "stand-in": {"stages": stages, "stand_in": {"dataset": dataset}},
    }
    if teacher:
        live = {"dataset": dataset, "teacher": teacher, "live_moves": live_moves}
        kinds["refreshed stand-in"] = {"stages": stages, "stand_in": live}
    runs = [{name: timed(schedule, steps, seed) for name, schedule in kinds.items()} for seed in range(repeats)]
    shares = {
        name: sorted(run[name]["steps_per_second"] / run["self-play"]["steps_per_second"] for run in runs)
        for name in list(kinds)[1:]
    }
    for name, its in shares.items():
        print(f"{name}: {statistics.median(its):.0%} of self-play's speed ({its[0]:.0%} to {its[-1]:.0%})")
    if out:
        save_measurement(out, {"share_of_self_play": shares, "runs": runs})


if __name__ == "__main__":
    run_script(main)
