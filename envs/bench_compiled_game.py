"""How much faster the compiled Nim of compiled_game.py trains than its PettingZoo twin in own_game.py.

Rates are the learner's decisions for each second of processor time, on one thread, so other load matters little.
"""

from pathlib import Path
from statistics import median
from typing import Any

from bench_training import short_run

from coev import CoevConfig, load_game
from coev.bench import run_script, save_measurement

COMPILED = f"{Path(__file__).with_name('compiled_game.py')}:Nim"
TWIN = f"{Path(__file__).with_name('own_game.py')}:env"
TUNED = ("network", "n_envs", "n_steps", "batch_size", "n_epochs", "learning_rate")
OURS, SAME = "compiled", "PettingZoo, same config"


def steps_per_second(game: str, steps: int, settings: dict[str, Any]) -> float:
    """With the usual curriculum: random play at first, and then a league of its own snapshots."""
    result = short_run(steps, game=game, curriculum={}, benchmark_agent="random", **settings)
    return result.steps / result.core_seconds


def main(rounds: int = 3, steps: int = 1_000_000, twin_steps: int = 32_768, out: Path | None = None) -> None:
    """The contenders take turns, and each is given the median of its rounds."""
    same = {field: load_game(COMPILED).defaults[field] for field in TUNED}
    contenders = {
        OURS: (COMPILED, steps, same),
        SAME: (TWIN, twin_steps, same),
        # So many envs may not suit the twin, so it is also tried with fewer.
        "PettingZoo, 512 envs": (TWIN, twin_steps, same | {"n_envs": 512, "n_steps": 32}),
        "PettingZoo, 128 envs": (TWIN, twin_steps, same | {"n_envs": 128, "n_steps": 128}),
        "PettingZoo, its defaults": (TWIN, twin_steps, {"n_envs": CoevConfig(game=TWIN).n_envs}),
    }
    for game in (COMPILED, TWIN):
        steps_per_second(game, 1, same | {"n_envs": 8})  # Compiles the kernels.
    measured = [{name: steps_per_second(*run) for name, run in contenders.items()} for _ in range(rounds)]
    rates = {name: median(row[name] for row in measured) for name in contenders}
    best = max(rate for name, rate in rates.items() if name != OURS)
    ratios = {f"{OURS} / {SAME}": rates[OURS] / rates[SAME], f"{OURS} / PettingZoo at its best": rates[OURS] / best}
    for table, style in ((rates, "{:<40}{:>9,.0f} steps a second"), (ratios, "{:<40}{:>9.1f} times")):
        print(*(style.format(*row) for row in table.items()), sep="\n")
    if out:
        settings = {name: {"total_steps": budget, **fields} for name, (_, budget, fields) in contenders.items()}
        save_measurement(out, {"per_second": rates, "ratios": ratios, "settings": settings, "rounds": measured})


if __name__ == "__main__":
    run_script(main)
