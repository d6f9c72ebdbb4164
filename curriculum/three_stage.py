"""Train against random play, then against itself, then against a language model or its stand-in."""

from pathlib import Path
from typing import Annotated

import typer

from coev import CoevConfig
from coev.cli.options import Changes, read_changes
from coev.cli.script import run_script
from coev.cli.train import train_and_report
from coev.support.files import read_toml
from coev.support.settings import overlay

SCHEDULE = Path(__file__).with_suffix(".toml")
# Stage three makes about one call for each of the learner's steps, and a run is saved only between rollouts.
LIVE = {"total_steps": 100_000, "n_envs": 64}


def main(
    llm: Annotated[str | None, typer.Option(help="The model, such as llm:model=qwen2.5:7b.")] = None,
    dataset: Annotated[
        Path | None, typer.Option(help="From `coev llm collect`. A stand-in then plays, and any --llm refreshes it.")
    ] = None,
    steps: str | None = None,
    seed: int = 0,
    out: Path | None = None,
    changes: Changes = None,
) -> None:
    schedule = read_toml(SCHEDULE)
    schedule["stages"][-1]["opponents"] = {"stand-in" if dataset else llm or "llm": 1}
    if dataset:
        schedule["stand_in"] = {"dataset": dataset, "teacher": llm}
    fields = ({} if dataset else LIVE) | {"curriculum": schedule, "seed": seed, "out_dir": out}
    train_and_report(
        CoevConfig.parse(overlay(fields | ({"total_steps": steps} if steps else {}), read_changes(changes)))
    )


if __name__ == "__main__":
    run_script(main)
