"""Grids, results and waiting, for the tests of sweeps."""

import copy
import hashlib
import json
import os
import shutil
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

from coev import CoevConfig, train
from coev.sweep.frozen import Sweep
from coev.sweep.grid import read_grid
from coev.training.config import essentials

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
OWN_CODE = """
[base]
game = "tictactoe"
total_steps = 1024
n_envs = 8
n_steps = 32
curve_points = 1
selection_games = 4
eval_games = 20
checkpoint_seconds = 0
network = { kind = "mine.py:Net", options = { width = 4 } }
algo = "mine.py:Counting"
algo_options = { stride = 3 }
teams = [[0], [1]]
tensorboard = true

[cells.own]
extra_loss = "mine.py:pull"
curriculum.pool.sampling = "mine.py:newest"
callbacks = ["mine.py:die_once"]
"""


def write_own_code(folder, more=""):
    """A grid beside the code that it names. Its one run is killed once, in the third of four updates."""
    folder.mkdir()
    shutil.copy(Path(__file__).parents[1] / "extending/mine.py", folder)
    (folder / "grid.toml").write_text(OWN_CODE + more)
    return folder / "grid.toml"


def forget_own_code():
    """So that mine.py is read again, as the next process would."""
    for name in [name for name in sys.modules if name.startswith("mine_")]:
        del sys.modules[name]


def assert_own_code_ran_and_resumed(folder):
    result = read(folder / "result.json")
    updates = [json.loads(line) for line in (folder / "metrics.jsonl").read_text().splitlines()]
    assert result["resumed_at"] == [512] and result["eval"]["random"]["teams"] == [[0], [1]]
    assert [(update["steps"], update["count"]) for update in updates] == [(256, 3), (512, 6), (768, 9), (1024, 12)]
    assert all(update["extra_loss"] > 0 for update in updates)
    assert len(list((folder / "tensorboard").iterdir())) == 2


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


def land(run, win_rate, margin=0.001, digests=None, **grade_fields):
    """Give a planned run the files of a finished one: a real result, with its own config and the chosen score."""
    result, model = copy.deepcopy(real_result()), run.name.encode()
    result["digests"] |= {"model.safetensors": hashlib.sha256(model).hexdigest()[:16]} | (digests or {})
    result["config"] = run.config | {"out_dir": str(run.folder.path)}
    for grade in result["eval"].values():
        grade["ci95"] = grade["intervals"]["win_rate"] = [max(0, win_rate - margin), min(1, win_rate + margin)]
        grade.update(win_rate=win_rate, seed=run.config["eval_seed"], **grade_fields)
    for number, point in enumerate(result["curve"], start=1):
        point["win_rate"] = win_rate * number / len(result["curve"])
        point["ci95"] = [point["win_rate"]] * 2
    run.folder.path.mkdir(exist_ok=True)
    began = {"format": "coev-run/1", "config": essentials(CoevConfig.parse(run.config))}
    run.folder.manifest.write_text(json.dumps(began))
    run.folder.model.write_bytes(model)
    run.folder.result.write_text(json.dumps(result))
