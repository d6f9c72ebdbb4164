"""agents/gpu.toml on a GPU, beside a default run on one core of the same machine."""

from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from bench_training import steps_per_second

from coev import CoevConfig, train
from coev.bench import run_script, save_measurement

RECIPE = Path(__file__).parents[1] / "agents/gpu.toml"


def main(steps: int = 100_000_000, out: Path | None = None) -> None:
    """The GPU's seconds include the curve's grades, and the compiling of its kernels."""
    with TemporaryDirectory() as folder:
        result = train(CoevConfig.from_recipe(RECIPE, total_steps=steps, out_dir=folder))
    rates = {"GPU": result.steps / result.train_seconds, "one core": steps_per_second(160_000)}
    print(
        f"{rates['GPU']:,.0f} steps a second on {result.device}, {rates['GPU'] / rates['one core']:.1f} times one core"
    )
    print(f"After {result.train_seconds:.0f} s, the {result.eval['gold']}.")
    if out:
        gpu = torch.cuda.get_device_name() if torch.cuda.is_available() else result.device
        save_measurement(out, {"gpu": gpu, "per_second": rates, "result": result.model_dump(mode="json")})


if __name__ == "__main__":
    run_script(main)
