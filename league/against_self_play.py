"""What does a league do that plain self-play does not? Each gets the same steps in all, on each of several seeds."""

import json
from pathlib import Path

from coev import CoevConfig, evaluate, exploit, train
from coev.bench import run_command, run_script, save_measurement
from coev.stats import mean

LEAGUE = Path(__file__).with_name("alphastar.toml")
SELF_PLAY = {"stages": [{"name": "self-play", "opponents": {"self": 1}}]}
GAMES = 20_000


def main(out: Path, runs: Path = Path("runs/league"), seeds: int = 3, jobs: int = 1) -> None:
    """Every figure is hands won less hands lost, as a share of the hands."""
    measured = [one_seed(runs / f"s{seed}", seed, jobs) for seed in range(seeds)]
    summary = {name: mean([seed["margins"][name] for seed in measured]) for name in measured[0]["margins"]}
    for name, estimate in summary.items():
        print(f"{name:<36}", *(f"{number:+.3f}" for number in estimate if number is not None))
    save_measurement(out, {"games": GAMES, "seeds": measured, "means": summary})


def one_seed(folder: Path, seed: int, jobs: int) -> dict:
    run_command("league", LEAGUE, "--out", folder / "league", "--seed", seed, "--jobs", jobs)
    rounds = json.loads((folder / "league/league.json").read_text())["rounds"]
    quiet = {"seed": seed, "threads": 1, "keep_best": False, "curve_points": 1, "selection_games": 200}
    train(CoevConfig(total_steps=rounds[-1]["steps"], curriculum=SELF_PLAY, out_dir=folder / "self-play", **quiet))
    margins = {"league against self-play": evaluate(folder / "league", folder / "self-play", games=GAMES).win_margin}
    fresh = quiet | {"seed": 100 + seed, "total_steps": 1_000_000}
    for name in ("league", "self-play"):
        margins[f"{name} against gold"] = evaluate(folder / name, "gold", games=GAMES).win_margin
        response = exploit(folder / name, training=fresh | {"out_dir": folder / f"against-{name}"})
        margins[f"response against {name}"] = response.grade.win_margin
    margins["difference against gold"] = margins["league against gold"] - margins["self-play against gold"]
    margins["difference of responses"] = margins["response against league"] - margins["response against self-play"]
    return {"rounds": rounds, "margins": margins}


if __name__ == "__main__":
    run_script(main)
