"""What coev's compiled passes gain over plain torch, for each network that has them: in PPO, in TRPO and in play.

Rates are for each second of processor time, on one thread, so other load matters little. They include the game and its
features, as a user would see them. The two sides take turns, and the gain is the median of the rounds' ratios.
"""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

from coev import Agent, CoevConfig, CoevError, Update, evaluate, load_agent, train
from coev.bench import run_script, save_measurement

SELF_PLAY = Path(__file__).parents[1] / "curriculum" / "self_play.toml"
SIDES = {"compiled": True, "torch": False}


# How many games run at once, in training and in a contest.
GAMES = {"scorer": 2048, "window": 512, "mlp": 512}


def training_rate(kind: str, algo: str, folder: Path, seconds: float, compiled: bool) -> float:
    """Steps a second of self-play, over as many updates as fill `seconds`. The first, which warms up, is left out."""
    marks: list[tuple[int, float]] = []

    def clock(update: Update) -> bool:
        marks.append((update.steps, time.process_time()))
        return marks[-1][1] - marks[0][1] < seconds

    config = CoevConfig(
        network=kind,
        algo=algo,
        compiled=compiled,
        n_envs=GAMES[kind],
        total_steps=10**9,
        curriculum=SELF_PLAY,
        benchmark_agent="random",
        curve_points=1,
        selection_games=2,
        eval_games=2,
        threads=1,
        device="cpu",
        checkpoint_seconds=3600,
        out_dir=folder,
    )
    train(config, progress=False, callbacks=[clock], overwrite=True)
    (first_steps, started), (last_steps, ended) = marks[0], marks[-1]
    return (last_steps - first_steps) / (ended - started)


def playing_rate(kind: str, agents: dict[bool, Agent], seconds: float, compiled: bool) -> float:
    """Games a second of the network against itself. Both sides have the same weights and deals."""
    games, started = 0, time.process_time()
    while (spent := time.process_time() - started) < seconds or not games:
        games += evaluate(agents[compiled], agents[compiled], "gin", GAMES[kind]).games
    return games / spent


def compare(rate: Callable[[float, bool], float], rounds: int, seconds: float) -> dict[str, Any]:
    rate(1e-9, True)  # Loads the kernels.
    measured = [{side: rate(seconds, compiled) for side, compiled in SIDES.items()} for _ in range(rounds)]
    rates = {side: median(row[side] for row in measured) for side in SIDES}
    return rates | {"gain": median(row["compiled"] / row["torch"] for row in measured), "rounds": measured}


def measure(kind: str, rounds: int, seconds: float) -> dict[str, dict[str, Any]]:
    with TemporaryDirectory() as name:
        found = {
            algo: compare(partial(training_rate, kind, algo, Path(name)), rounds, seconds) for algo in ("trpo", "ppo")
        }
        agents = {on: load_agent(f"{name}:compiled={on},sample=true") for on in SIDES.values()}
    return found | {"play": compare(partial(playing_rate, kind, agents), rounds, seconds)}


def main(kind: list[str] | None = None, rounds: int = 3, seconds: float = 0.4, out: Path | None = None) -> None:
    """Training is in steps a second, and play in games a second. Each side runs for at least `seconds` in a round."""
    if unknown := set(kind or ()) - set(GAMES):
        raise CoevError(f"--kind: no case for {', '.join(sorted(unknown))}; choose from {', '.join(GAMES)}")
    if rounds < 1 or seconds <= 0:
        raise CoevError("--rounds and --seconds must be above zero")
    print(f"{'':<16}{'compiled':>10}{'torch':>10}{'gain':>7}")
    kinds = {}
    for name in kind or GAMES:
        found = measure(name, rounds, seconds)
        for task, row in found.items():
            print(f"{name:<11}{task:<5}{row['compiled']:>10,.0f}{row['torch']:>10,.0f}{row['gain']:>7.2f}", flush=True)
        kinds[name] = {"n_envs": GAMES[name]} | found
    if out:
        save_measurement(out, {"seconds": seconds, "kinds": kinds})


if __name__ == "__main__":
    run_script(main)
