"""Time `coev sweep status` and `coev report` on sweeps of growing size, and take their peak memory.

Each sweep is filled with copies of one real result, since the cost of reading one does not depend on its scores.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from coev.bench import run_script, save_measurement

SIZES = (250, 500, 1000, 2000, 4000)
SEEDS = 5
GRID = """
seeds = [0]
cells.one = { total_steps = 2560, network.kind = "mlp", selection_games = 20, eval_games = 100 }
"""


def measure(*words: object) -> dict[str, float]:
    started = time.perf_counter()
    command = subprocess.Popen([sys.executable, "-m", "coev", *map(str, words)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(command.pid, 0)
    if status:
        sys.exit(f"coev {words[0]} failed")
    return {
        "seconds": time.perf_counter() - started,
        "cpu_seconds": usage.ru_utime + usage.ru_stime,
        "peak_mb": usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10),
    }


def filled_sweep(folder: Path, size: int, frozen: dict, result: dict) -> Path:
    """`frozen` and `result` are the sweep.json and the result.json of a real sweep of one run."""
    [cell], cells, runs = frozen["cells"].values(), {}, []
    for number in range(size // SEEDS):
        name, change = f"rate-{number}", {"learning_rate": (number + 1) / 1e5}
        cells[name] = cell | {"config": cell["config"] | change}
        for seed in range(SEEDS):
            runs.append((name, seed))
            (run := folder / f"{name}_s{seed}").mkdir(parents=True)
            config = result["config"] | change | {"seed": seed}
            (run / "result.json").write_text(json.dumps(result | {"config": config}, indent=1))
    (folder / "sweep.json").write_text(json.dumps(frozen | {"baseline": "rate-0", "cells": cells, "runs": runs}))
    return folder


def main(most_results: int = 4000, out: Path | None = None) -> None:
    """Times are of the whole command, start-up included."""
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "grid.toml").write_text(GRID)
        measure("sweep", "run", folder / "grid.toml", "--out", folder / "real")
        real = [json.loads((folder / "real" / name).read_text()) for name in ("sweep.json", "one_s0/result.json")]
        for size in (size for size in SIZES if size <= most_results):
            sweep = filled_sweep(folder / str(size), size, *real)
            for command in ("sweep status", "report"):
                cost = measure(*command.split(), sweep)
                rows.append({"command": command, "results": size, **cost})
                print(
                    f"{command:<13}{size:>6,} results {cost['seconds']:6.1f} s "
                    f"{cost['cpu_seconds']:6.1f} s of CPU {cost['peak_mb']:5.0f} MB",
                    flush=True,
                )
    if out:
        save_measurement(out, {"costs": rows})


if __name__ == "__main__":
    run_script(main)
