"""Single pairings that the study and the docs report: mostly search against the trained agents."""

from enum import StrEnum
from pathlib import Path

from coev import evaluate
from coev.bench import run_script, save_measurement

MATCHES = "gin-standard:match_to=100"
EARLIER_ACE = "coev/gin_rummy/shipped/gin-standard/earlier/ace.2.safetensors"


def against_their_agent(run: str) -> list[tuple[str, str, str, int]]:
    """`run` is one of the published recipe, as sweep/study.py trains it."""
    return [
        ("gin", "gold", run, 10_000),
        ("gin", "gold:hold_for_gin=true", run, 10_000),
        ("gin", run, "flat:rollouts=60", 600),
    ]


# The game, the agent, its opponent and the number of games, which is fixed before they are played.
TABLES = {
    "trained": [
        ("gin", "flat:rollouts=60", "champion", 400),
        ("gin", "flat:rollouts=60", "planes", 400),
        ("gin", "flat:rollouts=60", "ace", 400),
        ("gin", "ismcts:rollouts=120", "ace", 2000),
        ("gin", "oracle:kind=flat,rollouts=60", "ace", 200),
        ("gin", "oracle:rollouts=30", "ace", 200),
    ],
    "reproduced": against_their_agent("runs/study/stacked/with-deadwood_s0"),
    "full-budget": against_their_agent("runs/study/reproduction/trpo_s0"),
    "confirmatory": [("gin", "runs/study/confirmatory_full/stacked_s100", "flat:rollouts=60", 4000)],
    "mastermind": [("gin", "mastermind", "ace", 4000)],
    "mastermind-standard": [(MATCHES, "mastermind:seconds=0.1", "ace", 2000)],
    "earlier-ace": [(MATCHES, "ace", EARLIER_ACE, 12_000), ("gin-standard", "ace", EARLIER_ACE, 40_000)],
}
Table = StrEnum("Table", list(TABLES))


def main(table: Table, games: int | None = None, seed: int = 3, threads: int = 1, out: Path | None = None) -> None:
    """--games gives every duel that many games, in place of the table's own numbers."""
    grades = []
    for game, agent, opponent, usual_games in TABLES[table]:
        grade = evaluate(agent, opponent, game, games or usual_games, seed, threads=threads)
        print(f"{grade}: it {grade.verdict()} {opponent}", flush=True)
        grades.append(grade.model_dump())
    if out:
        save_measurement(out, {"evaluations": grades})


if __name__ == "__main__":
    run_script(main)
