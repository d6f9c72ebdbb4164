"""Every shipped agent against every other: a cross-table and ratings for each rule set."""

from itertools import combinations
from pathlib import Path

from coev import Pretrained, evaluate, load_agent, load_game
from coev.bench import run_script, save_measurement
from coev.stats import ratings

REFERENCES = ("gold", "gold:hold_for_gin=true", "simple", "random")


def main(hands: int = 10_000, matches: int = 1000, seed: int = 2, threads: int = 1, out: Path | None = None) -> None:
    """Each pair plays --hands of gin, and --matches to 100 of gin-standard."""
    grades, rated = [], {}
    for game, games, match_to in (("gin", hands, None), ("gin-standard", matches, 100)):
        shipped = [name for name, expert in load_game(game).experts.items() if isinstance(expert, Pretrained)]
        agents = [load_agent(spec, game) for spec in (*shipped, *REFERENCES)]
        played = [
            evaluate(first, second, game, games, seed, threads=threads, match_to=match_to)
            for first, second in combinations(agents, 2)
        ]
        won = {(grade.agent, grade.opponent): grade.win_rate for grade in played}
        won |= {(grade.opponent, grade.agent): grade.loss_rate for grade in played}
        rated[game] = table = ratings(played, anchor="gold")
        print(
            f"\n{game}: the share of {games:,} {'matches' if match_to else 'hands'} that each row won, and its rating"
        )
        print(" " * 30, *(f"{name[:9]:>9}" for name in table))
        for name, rating in table.items():
            rates = (f"{won[name, other]:9.1%}" if other != name else " " * 9 for other in table)
            print(f"{name:<30}", *rates, f"{rating.value:+7.0f} ({rating.low:+.0f} to {rating.high:+.0f})")
        grades += [grade.model_dump() for grade in played]
    if out:
        save_measurement(out, {"ratings": rated, "evaluations": grades})


if __name__ == "__main__":
    run_script(main)
