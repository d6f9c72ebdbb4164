"""Train a Connect Four agent, then seat it in PettingZoo's env and watch it play one game against tree search."""

from pathlib import Path

import numpy as np
import typer

from coev import CoevConfig, CoevError, make_player, train
from coev.support.optional import require


def main(steps: int | None = None, seed: int = 0, out: Path | None = None) -> None:
    env = require("pettingzoo.classic.connect_four.connect_four", "this example").env()
    budget = {} if steps is None else {"total_steps": steps}
    result = train(CoevConfig.parse({"game": "connect_four", "seed": seed, "out_dir": out, **budget}))
    print(*result.eval.values(), sep="\n")

    players = {
        "player_0": make_player(result.out_dir, "connect_four"),
        "player_1": make_player("mcts", "connect_four", seed),
    }
    env.reset(seed=seed)
    for name in env.agent_iter():
        observation, _, terminated, truncated, _ = env.last()
        env.step(None if terminated or truncated else players[name].act(observation))
    print("\nThe end of one game, with the new agent as X:")
    for row in np.array(list(".XO"))[env.observe("player_0")["observation"] @ (1, 2)]:
        print(*row)


if __name__ == "__main__":
    try:
        typer.run(main)
    except CoevError as error:
        typer.echo(f"coev: {error}", err=True)
        raise SystemExit(2) from None
