"""Train a board game's recipe over several seeds, and grade each agent against the opponents named."""

from pathlib import Path

from coev import CoevConfig, evaluate, train
from coev.bench import run_script, save_measurement


def main(
    recipe: Path,
    against: list[str] | None = None,
    seeds: int = 3,
    games: int = 1000,
    threads: int = 1,
    out: Path | None = None,
) -> None:
    """Each run brings its own grades, against its benchmark and `random`. `--against` adds an opponent."""
    runs = []
    for seed in range(seeds):
        config = CoevConfig.from_recipe(recipe, seed=seed, threads=threads)
        result = train(config)
        further = [
            evaluate(result.out_dir, opponent, config.game, games, threads=threads) for opponent in against or []
        ]
        for grade in (*result.eval.values(), *further):
            print(f"seed {seed}: {grade}, and loses {grade.loss_rate:.1%}", flush=True)
        runs.append({"result": result.model_dump(mode="json"), "further": [grade.model_dump() for grade in further]})
    if out:
        save_measurement(out, {"runs": runs})


if __name__ == "__main__":
    run_script(main)
