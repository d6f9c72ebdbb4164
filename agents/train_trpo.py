"""Train a Gin Rummy agent with masked TRPO. Copy this file and change what you like: docs/config.md has every field."""

from pathlib import Path

import typer

from coev import CoevConfig, train


def main(steps: int = 500_000, seed: int = 0, out: Path | None = None) -> None:
    config = CoevConfig(
        game="gin",
        algo="trpo",
        total_steps=steps,
        seed=seed,
        out_dir=out,
        network={"kind": "scorer", "hidden": [32, 32]},  # {"kind": "mlp"} reads the published planes.
        reward={"win": 1, "loss": -1, "shaping": 0.04},
        target_kl=0.01,  # The size of each step.
        learning_rate=3e-3,  # Of the critic.
    )
    result = train(config)
    print(result.eval["gold"])
    print(f"Saved in {result.out_dir}")


if __name__ == "__main__":
    typer.run(main)
