"""Train a Gin Rummy agent, then seat it in a PettingZoo env and watch it play one hand against gold."""

from pathlib import Path

import typer

from coev import CoevConfig, make_player, train
from coev.envs import gin_rummy


def main(steps: int = 500_000, seed: int = 0, out: Path | None = None) -> None:
    result = train(CoevConfig(game="gin", total_steps=steps, seed=seed, out_dir=out))
    print(result.eval["gold"])

    players = {"player_0": make_player(result.out_dir), "player_1": make_player("gold")}
    env = gin_rummy.env(render_mode="ansi")
    env.reset(seed=seed)
    for name in env.agent_iter():
        observation, _, terminated, truncated, _ = env.last()
        env.step(None if terminated or truncated else players[name].act(observation))
    print(f"\nThe end of one hand, with the new agent as player_0:\n{env.render()}")


if __name__ == "__main__":
    typer.run(main)
