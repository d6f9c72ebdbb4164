"""Play gold against every shipped agent, under both rule sets."""

from pathlib import Path

from coev import Pretrained, evaluate, load_game
from coev.bench import run_script, save_measurement


def main(games: int = 100_000, seed: int = 1, threads: int = 1, out: Path | None = None) -> None:
    """Rates are from each agent's side. Seed 0 grades training runs, so the default here is other deals."""
    grades = []
    for game in ("gin", "gin-standard"):
        shipped = [name for name, expert in load_game(game).experts.items() if isinstance(expert, Pretrained)]
        for agent in ("random", "simple", "gold", *shipped):
            grade = evaluate(agent, "gold", game, games, seed, threads=threads)
            print(f"{game:<13} {grade}", flush=True)
            grades.append(grade.model_dump())
    if out:
        save_measurement(out, {"evaluations": grades})


if __name__ == "__main__":
    run_script(main)
