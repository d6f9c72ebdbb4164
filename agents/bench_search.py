"""Play the searching agents against gold, at a range of budgets. docs/search.md reports the results."""

import time
from enum import StrEnum
from pathlib import Path

from coev import evaluate
from coev.bench import run_script, save_measurement


def curve(spec: str, games_by_rollouts: dict[int, int]) -> dict[str, int]:
    return {spec.format(rollouts): games for rollouts, games in games_by_rollouts.items()}


# Each table's game, and the games that each of its agents plays. Dear agents play fewer.
TABLES = {
    "ismcts": (
        "gin",
        curve("ismcts:rollouts={}", {1: 2000, 10: 1500, 30: 1000, 60: 1000, 120: 2000, 500: 600, 2000: 500}),
    ),
    "flat": ("gin", curve("flat:rollouts={}", {10: 600, 30: 500, 60: 400, 120: 400, 500: 60, 2000: 20})),
    "oracle": (
        "gin",
        curve("oracle:kind=flat,rollouts={}", {10: 200, 30: 200, 60: 200, 120: 200, 500: 40, 2000: 20})
        | curve("oracle:rollouts={}", {10: 200, 30: 200, 60: 200, 120: 200, 500: 100, 2000: 50}),
    ),
    "options": (
        "gin",
        {
            "ismcts:belief=uniform": 2000,
            "ismcts:policy=random": 100,
            "flat:policy=greedy,goal=win": 400,
            "ismcts:prior=ace": 400,
            "ismcts:prior=ace,value=ace": 200,
        },
    ),
    "standard": ("gin-standard", {"ismcts": 800, "ismcts:belief=uniform": 800, "oracle": 100}),
}
Table = StrEnum("Table", list(TABLES))


def main(table: Table, games: int | None = None, seed: int = 1, threads: int = 1, out: Path | None = None) -> None:
    """--games gives every agent that many games, in place of the table's own numbers."""
    game, entrants = TABLES[table]
    grades = []
    for spec, usual_games in entrants.items():
        started = time.process_time()
        grade = evaluate(spec, "gold", game, games or usual_games, seed, threads=threads)
        cpu_seconds = time.process_time() - started
        print(f"{grade}, {cpu_seconds:.0f} s of CPU", flush=True)
        grades.append(grade.model_dump() | {"cpu_seconds": cpu_seconds})
    if out:
        save_measurement(out, {"evaluations": grades})


if __name__ == "__main__":
    run_script(main)
