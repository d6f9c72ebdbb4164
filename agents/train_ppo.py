"""Train a Gin Rummy agent with masked PPO. Copy this file and change what you like: docs/config.md has every field."""

from pathlib import Path

import typer

from coev import CoevConfig, train


def main(steps: int = 1_500_000, seed: int = 0, out: Path | None = None) -> None:
    config = CoevConfig(
        game="gin",
        algo="ppo",
        total_steps=steps,
        seed=seed,
        out_dir=out,
        network={"kind": "scorer", "hidden": [32, 32]},  # {"kind": "mlp"} reads the published planes.
        reward={"win": 1, "loss": -1, "shaping": 0.04},
        learning_rate=3e-3,
        clip_range=0.2,
        ent_coef=0.005,
    )
    result = train(config)
    print(result.eval["gold"])
    print(f"Saved in {result.out_dir}")


if __name__ == "__main__":
    typer.run(main)
