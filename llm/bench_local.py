"""Moves a second of one model on one core: in the process, and through Ollama. Run it on a quiet machine.

Start Ollama on that core alone, as in `taskset -c 0 ollama serve`, and this script with the same `taskset`.
"""

import time
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from coev import View, load_agent, load_game
from coev.bench import run_script, save_measurement

THROUGH_OLLAMA = {
    "Ollama, default options": "",
    "Ollama, reasoning=60": ",reasoning=60",
    "Ollama, reasoning=0": ",reasoning=0",
    "Ollama, compact prompt": ",prompt=compact",
}


def positions(count: int, seed: int) -> View:
    """From `champion`'s games, each after 0 to 11 moves in turn."""
    game, rows = load_game("gin"), np.arange(4 * count)
    batch, player = game.batch(len(rows)), load_agent("champion", game)
    batch.reset(rows, (rows + seed * 10**6).astype(np.uint64), rows.astype(np.uint64))
    for move in range(12):
        if len(going := rows[((rows + seed) % 12 > move) & (batch.mover >= 0)]):
            batch.step(going, player.act(batch.view(going)))
    return batch.view(rows[batch.mover >= 0][:count])


def speed(spec: str, count: int, at_once: int) -> dict[str, float]:
    agent, views = load_agent(spec), [positions(at_once, seed) for seed in range(count // at_once)]
    agent.act(positions(1, seed=10**6))  # Loads the weights, and the prefix that all prompts share.
    started, before = time.perf_counter(), agent.usage()
    for view in views:
        agent.act(view)
    seconds, used = time.perf_counter() - started, {name: n - before[name] for name, n in agent.usage().items()}
    return used | {"seconds": seconds, "moves_per_second": count / seconds}


def main(
    out: Annotated[Path, typer.Option()],
    served: Annotated[str, typer.Option(help="The model in Ollama.")] = "llm:model=smollm2:135m-q8",
    local: str = "llm:api=local",
    moves: Annotated[int, typer.Option(min=12, help="Through Ollama. In the process it makes 20 times as many.")] = 24,
) -> None:
    own = f"{local},cache=off,threads=1"
    speeds = {"local": speed(own, 20 * moves, 20 * moves), "local, one move at a time": speed(own, moves, 1)}
    speeds["local, bfloat16"] = speed(f"{own},dtype=bfloat16", 20 * moves, 20 * moves)
    speeds["local, full prompt"] = speed(f"{own},prompt=full", moves, moves)
    for name, options in THROUGH_OLLAMA.items():
        speeds[name] = speed(f"{served},cache=off,concurrency=1{options}", moves, moves)
    ratios = {name: speeds["local"]["moves_per_second"] / one["moves_per_second"] for name, one in speeds.items()}
    save_measurement(out, {"speeds": speeds, "local_is_faster_by": ratios})
    for name, one in speeds.items():
        print(f"{name:<28}{one['moves_per_second']:8.2f} moves a second; local is {ratios[name]:.1f} times that")


if __name__ == "__main__":
    run_script(main)
