"""Grids, results and waiting, for the tests of sweeps."""

import copy
import json
import os
import tempfile
import time
from functools import cache
from pathlib import Path

from coev import CoevConfig, train
from coev.sweep.frozen import Sweep
from coev.sweep.grid import read_grid

TINY = """
[base]
total_steps = 256
n_envs = 8
network = { kind = "mlp", hidden = [8] }
curve_points = 2
selection_games = 4
eval_games = 20
checkpoint_seconds = 0
"""
LONG_ENOUGH_TO_CATCH = "total_steps = 16384"
ALWAYS_FAILS = 'device = "cuda:99"'  # Only the node that runs it can tell.


def write_grid(folder, top="", cells="", name="grid.toml"):
    (folder / name).write_text(f"{top}\n{TINY}\n{cells}", encoding="utf-8")
    return folder / name


def freeze(folder, top, cells):
    return Sweep.freeze(folder / "my sweep", read_grid(write_grid(folder, top, cells)))


def wait_for(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"still waiting for line {condition.__code__.co_firstlineno}"
        time.sleep(0.05)
    return found


def read(path):
    return json.loads(Path(path).read_text())


def attempts_at(folder):
    return read(folder / "attempts.json")["attempts"]


def statuses(coev, folder):
    done = coev("sweep", "status", folder, "--json")
    assert done.returncode == 0, done.stderr
    return {run["run"]: run for run in json.loads(done.stdout)["runs"]}


def process_with(*words):
    """The id of the process whose command has these words in a row."""
    wanted = b"\0" + b"\0".join(os.fsencode(str(word)) for word in words) + b"\0"
    for folder in Path("/proc").glob("[0-9]*"):
        try:
            if wanted in (folder / "cmdline").read_bytes():
                return int(folder.name)
        except OSError:
            continue
    return None


@cache
def real_result():
    with tempfile.TemporaryDirectory() as folder:
        recipe = Path(folder, "recipe.toml")
        recipe.write_text(TINY.replace("[base]", ""))
        train(CoevConfig.from_recipe(recipe, out_dir=folder, threads=1), progress=False)
        return read(Path(folder, "result.json"))


def land(run, win_rate, margin=0.001, **grade_fields):
    """Give a planned run a real result's file, with its own config and the chosen score."""
    result = copy.deepcopy(real_result())
    result["config"] = run.config | {"out_dir": str(run.folder.path)}
    for grade in result["eval"].values():
        grade["ci95"] = grade["intervals"]["win_rate"] = [max(0, win_rate - margin), min(1, win_rate + margin)]
        grade.update(win_rate=win_rate, seed=run.config["eval_seed"], **grade_fields)
    for number, point in enumerate(result["curve"], start=1):
        point["win_rate"] = win_rate * number / len(result["curve"])
        point["ci95"] = [point["win_rate"]] * 2
    run.folder.path.mkdir(exist_ok=True)
    run.folder.result.write_text(json.dumps(result))
