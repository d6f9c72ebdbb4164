"""Train against random play, then against itself, then against a language model or its stand-in."""

import json
import tomllib
from pathlib import Path
from typing import Annotated, Any

import typer

from coev.bench import run_command, run_script

SCHEDULE = Path(__file__).with_suffix(".toml")
# Stage three makes about one call for each of the learner's steps, and a run is saved only between rollouts.
LIVE = {"total_steps": 100_000, "n_envs": 64}


def as_toml(value: Any) -> str:
    """JSON with `=` in place of `:` is an inline TOML value."""
    return json.dumps(value, separators=(", ", " = "), ensure_ascii=False, default=str)


def main(
    llm: Annotated[str | None, typer.Option(help="The model, such as llm:model=qwen2.5:7b.")] = None,
    dataset: Annotated[
        Path | None, typer.Option(help="From `coev llm collect`. A stand-in then plays, and any --llm refreshes it.")
    ] = None,
    steps: str | None = None,
    seed: int = 0,
    out: Path | None = None,
    changes: Annotated[
        list[str] | None, typer.Option("--set", metavar="FIELD=VALUE", help="As for `coev train`. Repeatable.")
    ] = None,
) -> None:
    schedule = tomllib.loads(SCHEDULE.read_text())
    schedule["stages"][-1]["opponents"] = {"stand-in" if dataset else llm or "llm": 1}
    if dataset:
        schedule["stand_in"] = {"dataset": dataset} | ({"teacher": llm} if llm else {})
    given = {"curriculum": schedule, "total_steps": steps, "seed": seed, "out_dir": out}
    fields = ({} if dataset else LIVE) | {name: value for name, value in given.items() if value is not None}
    settings = [*(f"{name}={as_toml(value)}" for name, value in fields.items()), *(changes or [])]
    run_command("train", *(f"--set={setting}" for setting in settings))


if __name__ == "__main__":
    run_script(main)
