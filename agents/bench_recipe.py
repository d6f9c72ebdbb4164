"""Train a recipe for a large game, and judge it and random play by a trained best response to each."""

from pathlib import Path

from coev import CoevConfig, exploit, train
from coev.bench import run_script, save_measurement


def main(recipe: Path, out: Path, response_steps: float = 1e6, runs: Path = Path("runs")) -> None:
    config = CoevConfig.from_recipe(recipe, threads=1, out_dir=runs / recipe.stem / "agent")
    result = train(config)
    print(result.eval["random"])
    measured = {"result": result.model_dump(mode="json")}
    for name, agent in (("agent", result.out_dir), ("random", "random")):
        training = config.model_dump(include={"threads", "curve_points", "selection_games", "eval_games"})
        training |= {"total_steps": response_steps, "out_dir": runs / recipe.stem / f"against-{name}"}
        print(found := exploit(agent, config.game, teams=config.teams, training=training))
        measured[f"against {name}"] = found.model_dump(mode="json")
    save_measurement(out, measured)


if __name__ == "__main__":
    run_script(main)
