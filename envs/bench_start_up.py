"""What a command's first start costs: its seconds with no kernel compiled, less its seconds when run again."""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from coev.bench import run_script, save_measurement

TRAIN = ["train", "--steps=16384", "--set=eval_games=200", "--set=selection_games=200"]
COMMANDS = {
    "coev eval gold random": ["eval", "gold", "random", "--games=200"],
    "coev train": TRAIN,
    "coev train --processes 2": [*TRAIN, "--processes=2"],
    "coev play": ["play", "--port=0", "--data=games.sqlite"],
}


def seconds(words: list[str], cache: str) -> float:
    """Until it ends, or a server says that it is ready."""
    command, variables = [sys.executable, "-m", "coev", *words], os.environ | {"NUMBA_CACHE_DIR": cache}
    with TemporaryDirectory() as folder:
        started = time.perf_counter()
        with subprocess.Popen(command, cwd=folder, env=variables, stdout=subprocess.PIPE, text=True) as process:
            if any(line.startswith("Ready") for line in process.stdout):
                process.terminate()
            elif process.wait():
                raise subprocess.CalledProcessError(process.returncode, command)
            return time.perf_counter() - started


def main(commands: list[str] = list(COMMANDS), out: Path | None = None) -> None:  # noqa: B006
    measured = {}
    for name in commands:
        with TemporaryDirectory() as cache:
            first, again = seconds(COMMANDS[name], cache), seconds(COMMANDS[name], cache)
        measured[name] = {"first": first, "again": again}
        print(f"{name:<28}{first - again:5.1f} s to compile, and {again:.1f} s besides", flush=True)
    if out:
        save_measurement(out, {"seconds": measured})


if __name__ == "__main__":
    run_script(main)
