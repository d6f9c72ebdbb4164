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

from coev.cli.script import run_script
from coev.support.provenance import save_measurement
from coev.sweep.frozen import Sweep
from coev.sweep.grid import read_grid

SIZES = (250, 500, 1000, 2000, 4000)
SEEDS = 5
BASE = "total_steps = 2560\nnetwork.kind = 'mlp'\nselection_games = 20\neval_games = 100\n"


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


def filled_sweep(folder: Path, size: int, result: dict) -> Path:
    rates = [(cell + 1) / 1e5 for cell in range(size // SEEDS)]
    grid = folder / "grid.toml"
    grid.write_text(f"seeds = {list(range(SEEDS))}\nproduct.learning_rate = {rates}\n[base]\n{BASE}")
    sweep = Sweep.freeze(folder / str(size), read_grid(grid))
    for run in sweep.runs:
        run.folder.path.mkdir()
        run.folder.result.write_text(json.dumps(result | {"config": run.config}, indent=1))
    return sweep.path


def main(out: Path | None = None) -> None:
    """Times are of the whole command, start-up included."""
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "recipe.toml").write_text(BASE)
        measure("train", folder / "recipe.toml", "--threads", 1, "--out", folder / "real")
        result = json.loads((folder / "real/result.json").read_text())
        for size in SIZES:
            sweep = filled_sweep(folder, size, result)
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
