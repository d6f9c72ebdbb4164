"""Measure the web game's rungs against gold. The ladder is sorted by the file that this writes."""

import shlex
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from coev import evaluate, load_game
from coev.bench import run_script
from coev.support.files import write_json
from coev.support.provenance import provenance
from coev.support.stored import read_stored
from coev.web.rungs import MEASURES, RUNGS, STRENGTHS_FILE, YARDSTICK, Strength, Strengths

GAMES = 20_000
FEWER_GAMES = {"mastermind": 1000, "oracle": 1000, "smollm": 2000}  # Their moves are dear.
RungName = StrEnum("RungName", list(RUNGS))  # type: ignore[misc]
GameName = StrEnum("GameName", list(MEASURES))  # type: ignore[misc]


def main(
    rungs: Annotated[list[RungName] | None, typer.Argument(help="By default, all.")] = None,
    game: Annotated[GameName | None, typer.Option(help="By default, both.")] = None,
    games: Annotated[int | None, typer.Option(min=4, help="For each rung, in place of its usual number.")] = None,
    seed: int = 1,
    threads: int = 1,
    out: Annotated[Path, typer.Option(show_default=False, help="By default, the packaged file.")] = STRENGTHS_FILE,
) -> None:
    """Each rung is saved as it ends, and the rest of the file is left as it was."""
    command = shlex.join(["python", "-m", "coev.tools.measure_ladder", *sys.argv[1:]])
    source = provenance()  # Before the first save makes the checkout an edited one.
    for name in map(str, [game] if game else MEASURES):
        for rung in (str(one) for one in rungs or RUNGS if RUNGS[one].plays(name)):
            count = games or FEWER_GAMES.get(rung, GAMES)
            grade = evaluate(RUNGS[rung].load(rung, load_game(name)), YARDSTICK, name, count, seed, threads=threads)
            print(f"{name:<13} {grade}, {grade.seconds:.0f} s", flush=True)
            weights = RUNGS[rung].weights_digest(load_game(name))
            strengths = read_stored(out, Strengths) if out.exists() else Strengths()
            measured = Strength(evaluation=grade, weights=weights, command=command, provenance=source)
            strengths.games.setdefault(name, {})[rung] = measured
            write_json(out, strengths.model_dump())


if __name__ == "__main__":
    run_script(main)
