"""Leduc Hold'em, graded exactly: our recipe over several seeds, beside CFR, tabular Q-learning and NFSP."""

from enum import StrEnum
from pathlib import Path
from typing import Any

import numpy as np

from coev import Agent, CoevConfig, Game, load_agent, load_game, train
from coev.arena.exact import expected_return, exploitability
from coev.arena.intervals import mean_interval
from coev.bench import run_script, save_measurement
from coev.support.threads import torch_threads
from coev.tools.peers import Nfsp, QLearning

RECIPE = Path("agents/leduc.toml")


class Method(StrEnum):
    coev = "coev"
    q_learning = "q-learning"
    nfsp = "nfsp"
    fixed = "fixed"


def main(method: Method, seeds: int = 3, episodes: int = 200_000, out: Path | None = None, first_seed: int = 0) -> None:
    """`fixed` grades `cfr` and `random`. `--episodes` is the budget of Q-learning and NFSP."""
    game = load_game("leduc")
    cfr = load_agent("cfr", game)
    numbers = range(first_seed, first_seed + seeds)
    measured: dict[str, Any] = {"grades": {}}
    if method == Method.coev:
        results = [train(CoevConfig.from_recipe(RECIPE, seed=seed, threads=1)) for seed in numbers]
        measured["results"] = [result.model_dump(mode="json") for result in results]
        styles = {"coev, best move": "", "coev, sampled": ":sample=true"}
        agents = {name: [load_agent(f"{run.out_dir}{how}", game) for run in results] for name, how in styles.items()}
    elif method == Method.fixed:
        agents = {name: [load_agent(name, game)] for name in ("cfr", "random")}
    else:
        measured["episodes"] = episodes
        agents = {method.value: [_learn(method, game, episodes, seed) for seed in numbers]}

    for name, group in agents.items():
        figures = {
            "return_against_cfr": [expected_return(game, agent, cfr) for agent in group],
            "exploitability": [exploitability(game, agent) for agent in group],
        }
        for figure, values in figures.items():
            mean, interval = mean_interval(np.array(values), np.ones(len(values)))
            measured["grades"].setdefault(name, {})[figure] = {"by_seed": values, "mean": mean, "ci95": interval}
            spread = f"95% interval over {seeds} seeds {interval[0]:.3f} to {interval[1]:.3f}" if interval else ""
            print(f"{name:<17}{figure:<20}{mean:>8.4f}  {spread}")
    if out:
        save_measurement(out, measured)


def _learn(method: Method, game: Game, episodes: int, seed: int) -> Agent:
    peer = Nfsp(game, seed, epsilon_decay_duration=episodes) if method == Method.nfsp else QLearning(game, seed)
    with torch_threads(1):
        for _ in range(episodes):
            peer.advance()
        return peer.agent()


if __name__ == "__main__":
    run_script(main)
