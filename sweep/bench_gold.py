"""Play gold against every shipped agent, under both rule sets."""

from pathlib import Path

from coev import evaluate
from coev.cli.script import run_script
from coev.games.registry import load_game
from coev.roster.loading import shipped_agents
from coev.support.provenance import save_measurement


def main(games: int = 100_000, seed: int = 1, threads: int = 1, out: Path | None = None) -> None:
    """Rates are from each agent's side. Seed 0 grades training runs, so the default here is other deals."""
    grades = []
    for game in ("gin", "gin-standard"):
        for agent in ("random", "simple", "gold", *shipped_agents(load_game(game))):
            grade = evaluate(agent, "gold", game, games, seed, threads=threads)
            print(f"{game:<13} {grade}, mean return {grade.mean_return:+.3f}", flush=True)
            grades.append(grade.model_dump())
    if out:
        save_measurement(out, {"evaluations": grades})


if __name__ == "__main__":
    run_script(main)
