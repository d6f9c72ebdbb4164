"""Does a last stage against a language model that can play make a better network than more self-play does?

The two arms share a seed, a budget and their first half. The test is Student's, on the differences by seed.
"""

from pathlib import Path
from typing import Annotated, Any

import typer

from coev import CoevConfig, exploit, train
from coev.bench import read_measurement, run_script, save_measurement
from coev.stats import mean

GAMES = Path(__file__).parents[1] / "sweep/results/llm/smollm-games.safetensors"
SELF_PLAY = {"self": 0.5, "pool": 0.5}
ARMS = {"self-play": SELF_PLAY, "llm": {"stand-in": 1}}
FIELDS = {
    # The game's own rewards, in which gin pays twice a knock, so that there is a balance to strike.
    "reward": {"win": "game", "loss": "game", "draw": "game"},
    "keep_best": False,  # Or it might keep weights from before the third stage.
    "curve_points": 1,
    "selection_games": 1000,
    "eval_seed": 2,
    "threads": 1,
}
RESPONSE = {"learning_rate": 2e-3, "keep_best": False, "curve_points": 1, "selection_games": 1000, "threads": 1}


def run_arm(arm: str, seed: int, steps: int, games: int, dataset: Path, runs: Path) -> dict[str, Any]:
    stages = [
        {"name": "random", "until": 0.1, "win_rate": 0.9, "opponents": {"random": 1}},
        {"name": "self-play", "until": 0.5, "opponents": SELF_PLAY},
        {"name": "third", "opponents": ARMS[arm]},
    ]
    schedule: dict[str, Any] = {"stages": stages, "pool": {"sampling": "uniform", "active": 1}}
    if arm == "llm":
        schedule["stand_in"] = {"dataset": str(dataset), "epochs": 20, "sample": False}
    budget = {"seed": seed, "total_steps": steps, "eval_games": games}
    result = train(CoevConfig(curriculum=schedule, out_dir=runs / f"{arm}_s{seed}", **FIELDS, **budget), progress=False)
    # From the agent's own weights, since so short a response from nothing would not even draw level.
    response = RESPONSE | budget | {"total_steps": steps // 2, "init_model": result.out_dir}
    beaten = exploit(result.out_dir, training=response, progress=False).grade
    gold, random = result.eval["gold"], result.eval["random"]
    return {
        "win_rate": gold.win_rate,
        "knock_rate": gold.knock_rate,
        "gin_rate": gold.gin_rate,
        "gin_rate_against_random": random.gin_rate,
        "response_margin": beaten.win_margin,
    } | ({"stand_in_agreement": result.stand_in["agreement"]} if result.stand_in else {})


def main(
    out: Annotated[Path, typer.Option()],
    seeds: Annotated[int, typer.Option(min=2)] = 12,
    steps: int = 1_000_000,
    games: Annotated[int, typer.Option(help="In each grade.")] = 40_000,
    dataset: Annotated[Path, typer.Option(help="The model's games.", show_default=False)] = GAMES,
    runs: Path = Path("runs/third-stage"),
) -> None:
    """It saves after each run, and goes on from there when run again."""
    plan = {"seeds": seeds, "steps": steps, "games": games}
    earlier = read_measurement(out) if out.exists() else {"arms": {arm: [] for arm in ARMS}} | plan
    if any(earlier.get(name) != value for name, value in plan.items()):
        raise typer.BadParameter(f"{out} holds another comparison")
    arms = earlier["arms"]
    for arm, done in arms.items():
        for seed in range(len(done), seeds):
            done.append(run_arm(arm, seed, steps, games, dataset, runs))
            save_measurement(out, plan | {"arms": arms})
            print(f"{arm}, seed {seed}: {done[-1]['win_rate']:.1%} against gold", flush=True)
    for name in arms["self-play"][0]:
        gain = mean([ours[name] - other[name] for ours, other in zip(arms["llm"], arms["self-play"], strict=True)])
        print(f"{name:<24} with the model, less without: {gain.value:+.4f} ({gain.low:+.4f} to {gain.high:+.4f})")


if __name__ == "__main__":
    run_script(main)
