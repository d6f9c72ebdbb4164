"""A sweep never passes off an old result as new, nor compares results that one name only seems to unite."""

import csv
import json
import shutil
import sys
from contextlib import closing
from pathlib import Path

import pytest
from llm_tools import Scripted, spec
from sweep_tools import forget_own_code, freeze, land, read, statuses

from coev import CoevConfig, CoevError, train
from coev.sweep.cluster.launch import adopt
from coev.sweep.frozen import Sweep
from coev.sweep.grid import read_grid
from coev.training import setup

MINE = """
import numpy as np
import torch
from stable_baselines3 import A2C

from coev.classics.in_a_row import TicTacToe

PULL, PICK, LIMIT, SCALE, BIAS = 0.01, 0, 9, 1.0, 1.0

class Board(TicTacToe):
    def limit(self):
        return LIMIT

class Net(torch.nn.Module):
    def __init__(self, observation_size, num_actions):
        super().__init__()
        self.layer = torch.nn.Linear(observation_size, num_actions + 1)

    def forward(self, observations):
        outputs = SCALE * self.layer(observations)
        return outputs[:, :-1], outputs[:, -1]

class Mine(A2C):
    pass

def pull(batch):
    return PULL * batch.log_probs.exp().square().mean()

def newest(snapshots):
    return [snapshot.steps + BIAS for snapshot in snapshots]

def rival(observation):
    return np.flatnonzero(observation["action_mask"])[PICK]

def halt(update):
    return False
"""
GRID = """
[base]
game = "tictactoe"
total_steps = 64
n_envs = 4
n_steps = 8
curve_points = 1
selection_games = 4
eval_games = 20
"""


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)  # Python misses an edit made within a second.
    Path("mine.py").write_text(MINE)
    return tmp_path


def trained(cells, top=""):
    """In this process, which is quicker than the sweep's own."""
    Path("grid.toml").write_text(f"{top}\n{GRID}\n{cells}")
    sweep = Sweep.freeze(Path("out"), read_grid(Path("grid.toml")))
    for run in sweep.runs:
        if not run.folder.result.exists():
            train(CoevConfig.parse(run.config | {"out_dir": run.folder.path}), progress=False)
    return sweep


def edit(before, after):
    assert before in MINE
    Path("mine.py").write_text(MINE.replace(before, after))
    forget_own_code()


def launch(coev, *flags):
    return coev("sweep", "run", "grid.toml", "--out", "out", *flags)


def rows(folder, opponent):
    with (folder / "report.csv").open(newline="") as text:
        return [row for row in csv.DictReader(text) if row["opponent"] == opponent]


@pytest.mark.parametrize(
    ("field", "constants", "cause"),
    [
        ('game = "mine.py:Board"', "0.01, 0, 8, 1.0, 1.0", "its game has changed, in LIMIT"),
        ('network = "mine.py:Net"', "0.01, 0, 9, 2.0, 1.0", "its network has changed, in SCALE"),
        ('extra_loss = "mine.py:pull"', "0.02, 0, 9, 1.0, 1.0", "its extra_loss has changed, in PULL"),
        ('benchmark_agent = "mine.py:rival"', "0.01, -1, 9, 1.0, 1.0", "its benchmark_agent has changed, in PICK"),
        ('curriculum.pool.sampling = "mine.py:newest"', "0.01, 0, 9, 1.0, 2.0", "pool sampling has changed, in BIAS"),
    ],
)
def test_run_of_edited_code_is_refused_with_the_cause(coev, here, field, constants, cause):
    trained(f"[cells.plain]\n[cells.own]\n{field}")
    edit("import torch", "import torch  # A comment is no change.")
    assert "0 to do" in launch(coev, "--dry-run").stdout
    edit("0.01, 0, 9, 1.0, 1.0", constants)
    for flags in ([], ["--slurm"], ["--dry-run"]):
        done = launch(coev, *flags)
        assert done.returncode == 2 and len(done.stderr.splitlines()) == 1
        assert (
            "own_s0 holds a run of other code" in done.stderr and cause in done.stderr and "--overwrite" in done.stderr
        )
    plain, own, total = done.stdout.splitlines()
    assert "has a result" in plain and cause in own and "1 to do" in total
    assert cause in coev("sweep", "task", "out", 1).stderr
    assert coev("sweep", "task", "out", 0).returncode == 0
    with pytest.raises(CoevError, match=cause):
        adopt(Path("out"), Path("grid.toml"), {}, "1")


def test_run_against_an_edited_prompt_template_is_refused(coev, here):
    Path("move.txt").write_text("Choose a move.")
    with closing(Scripted()) as server:
        model = spec(host=server.url, template="move.txt", cache="off")
        Path("grid.toml").write_text(f'{GRID}benchmark_agent = "{model}"')
        [run] = Sweep.freeze(Path("out"), read_grid(Path("grid.toml"))).runs
        config = CoevConfig.parse(run.config)
        with run.folder.claim(setup.load_setup(config).identity(config)):
            assert launch(coev, "--dry-run").returncode == 0
        Path("move.txt").write_text("Choose the best move.")
        assert "its benchmark_agent has changed" in launch(coev, "--dry-run").stderr


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda model, other: model.unlink(), "is gone"),
        (lambda model, other: model.write_bytes(model.read_bytes()[:-8]), "not the one that was graded"),
        (lambda model, other: shutil.copy(other, model), "not the one that was graded"),
    ],
)
def test_run_that_lost_its_model_is_not_done(coev, here, damage, cause):
    sweep = trained("[cells.a]", "seeds = [0, 1]")
    damage(sweep.runs[1].folder.model, sweep.runs[0].folder.model)
    found = statuses(coev, "out")
    assert (found["a_s0"]["state"], found["a_s1"]["state"]) == ("done", "invalid") and cause in found["a_s1"]["detail"]
    assert cause in launch(coev).stderr
    for _ in ("as a sweep", "as a folder of runs"):
        assert cause in coev("report", "out").stderr
        assert [row["seeds"] for row in rows(sweep.path, "random")] == ["1"]
        (sweep.path / "sweep.json").unlink(missing_ok=True)


@pytest.mark.slow
def test_overwrite_trains_the_stale_runs_again_and_no_other(coev, here):
    sweep = trained('[cells.plain]\n[cells.own]\nnetwork = "mine.py:Net"\nextra_loss = "mine.py:pull"')
    plain, own = (run.folder.result for run in sweep.runs)
    before = plain.read_bytes(), read(own)["digests"]
    edit("0.01, 0, 9", "0.02, 0, 9")
    assert launch(coev, "--overwrite", "--dry-run").returncode == 0 and own.exists()
    with sweep.runs[1].folder.lock():
        assert "another process is training" in launch(coev, "--overwrite").stderr and own.exists()
    done = launch(coev, "--overwrite")
    assert done.returncode == 0 and "starting own_s0 again" in done.stderr
    assert plain.read_bytes() == before[0]
    assert read(own)["digests"]["code of extra_loss"] != before[1]["code of extra_loss"]
    assert "0 to do" in launch(coev, "--dry-run").stdout  # The launcher sees the code as the run's own process did.


def test_overwrite_freezes_a_changed_cell_anew(coev, here, monkeypatch):
    sweep = trained("[cells.a]\n[cells.b]")
    Path("grid.toml").write_text(f"{GRID}\n[cells.a]\n[cells.b]\ngamma = 0.5")
    assert "gamma was 1.0, now 0.5" in launch(coev).stderr
    monkeypatch.setattr("coev.sweep.local.runner.run_locally", lambda *_: None)
    launch(coev, "--overwrite")
    assert [run.config["gamma"] for run in Sweep.open(sweep.path).runs] == [1.0, 0.5]
    assert [run.folder.result.exists() for run in sweep.runs] == [True, False]


@pytest.mark.parametrize("of_first_release", [False, True])
def test_results_against_an_overwritten_benchmark_share_no_table(coev, here, of_first_release):
    rivals = trained("[cells.rival]", "seeds = [0, 1]").path.rename("rivals")
    benchmark = f'benchmark_agent = "{here}/rival.safetensors"\n'
    shutil.copy(rivals / "rival_s0/model.safetensors", "rival.safetensors")
    trained(f"{benchmark}[cells.first]")
    shutil.copy(rivals / "rival_s1/model.safetensors", "rival.safetensors")
    assert f"the digest of {here}/rival.safetensors was" in launch(coev).stderr
    sweep = trained(f"{benchmark}[cells.first]\n[cells.second]")
    for run in sweep.runs * of_first_release:  # Its results had no digests.
        run.folder.result.write_text(json.dumps(read(run.folder.result) | {"digests": {}}))

    assert "in separate tables" in coev("report", "out", "--export", "results").stderr
    assert "differ in the weights of" in (sweep.path / "report.html").read_text()
    assert str(here) not in Path("results/first_s0.json").read_text()
    coev("report", "results")
    for folder, name in (
        (sweep.path, f"{here}/rival.safetensors"),
        (Path("results"), f".../{here.name}/rival.safetensors"),
    ):
        assert [(row["rank"], row["verdict"]) for row in rows(folder, name)] == [
            ("1", "baseline"),
            ("1", "not compared"),
        ]
        assert {row["verdict"] for row in rows(folder, "random")} == {"baseline", "no difference shown"}


def test_seeds_of_other_code_are_not_pooled_and_older_results_are_welcome(coev, tmp_path):
    sweep = freeze(tmp_path, "seeds = [0, 1, 2]", "[cells.mixed]\n[cells.older]\n[cells.edited]\n[cells.elsewhere]")
    for run in sweep.runs:
        network = "b" if run.name == "mixed_s0" or run.cell == "edited" else "a"
        land(run, 0.9 if run.seed == 0 else 0.3, digests={"code of network": network})
    (tmp_path / "results").mkdir()
    for run in sweep.runs:
        result = read(run.folder.result)
        if run.name in ("older_s0", "older_s1"):
            del result["digests"]
        if run.cell != "elsewhere":
            (tmp_path / f"results/{run.name}.json").write_text(json.dumps(result))
    done = coev("report", tmp_path / "results", "--baseline", "mixed")
    assert "mixed_s0.json: made with other code of network than mixed_s1" in done.stderr
    found = {row["cell"]: (row["seeds"], row["mean"], row["digests"]) for row in rows(tmp_path / "results", "gold")}
    assert found == {"mixed": ("2", "0.3", ""), "older": ("3", "0.5", ""), "edited": ("3", "0.5", "")}
    assert "<small>other code of network</small>" in (tmp_path / "results/report.html").read_text()

    for run in sweep.runs[3::4]:
        land(run, 0.1, digests={"code of game": "c"})
    assert "differ in the code of the game" in coev("report", sweep.path).stderr
    assert [row["rank"] for row in rows(sweep.path, "random") if row["cell"] == "elsewhere"] == ["1"]


def test_seeds_of_a_cell_are_checked_with_one_loading(coev, tmp_path, monkeypatch):
    sweep = freeze(tmp_path, f"seeds = {list(range(10))}", "[cells.a]\n[cells.b]")
    for run in sweep.runs:
        land(run, 0.5)
    loaded, load_setup = [], setup.load_setup
    monkeypatch.setattr(setup, "load_setup", lambda *given: loaded.append(given) or load_setup(*given))
    assert "0 to do" in coev("sweep", "run", tmp_path / "grid.toml", "--out", sweep.path, "--dry-run").stdout
    assert len(loaded) == 2


def test_each_seed_is_checked_against_its_own_warm_start(coev, here):
    trained("[cells.start]", "seeds = [1, 2]").path.rename("starts")
    trained('[cells.warm]\ninit_model = "starts/start_s{seed}"\nnetwork.kind = "mlp"', "seeds = [1, 2]")
    shutil.copy("starts/start_s1/model.safetensors", "starts/start_s2")
    first, second, _ = launch(coev, "--dry-run").stdout.splitlines()
    assert "has a result" in first and "the digest of starts/start_s2 was" in second


def test_own_parts_can_be_the_factors_of_a_product(coev, here):
    factors = """
    [product]
    network = ["mine.py:Net"]
    algo = ["mine.py:Mine"]
    extra_loss = ["mine.py:pull"]
    curriculum.pool.sampling = ["mine.py:newest"]
    teams = [[[0], [1]]]
    callbacks = [[], ["mine.py:halt"]]
    """
    sweep = trained(factors)
    whole, halted = statuses(coev, "out").values()
    assert whole["run"].endswith("teams=0-1_callbacks=none_s0") and halted["run"].endswith("callbacks=mine.py-halt_s0")
    assert [(run["state"], run["stopped_early"]) for run in (whole, halted)] == [("done", False), ("done", True)]
    assert "ended early by a callback, at 32 steps" in halted["detail"] and "early" not in whole["detail"]
    assert launch(coev).returncode == 0
    assert {row["cell"][-4:]: row["stopped_early"] for row in rows(sweep.path, "random")} == {"none": "0", "halt": "1"}
    assert (sweep.path / "report.html").read_text().count("1 of 1 run ended early") == 2  # In both tables.


@pytest.mark.parametrize(
    "fields",
    [
        {"extra_loss": "mine.py:pull"},
        {"callbacks": ["mine.py:halt"]},
        {"teams": [[0], [1]]},
        {"algo_options": {"normalize_advantage": False}},
        {"network": {"options": {"width": 2}}},
    ],
    ids=lambda fields: next(iter(fields)),
)
def test_result_with_a_field_that_its_cell_leaves_unset_is_another_runs(coev, tmp_path, fields):
    sweep = freeze(tmp_path, "seeds = [0, 1, 2]", "[cells.a]")
    for run in sweep.runs:
        land(run, 0.5)
    result = read(file := sweep.runs[2].folder.result)
    [(field, value)] = fields.items()
    result["config"][field] = result["config"]["network"] | value if field == "network" else value
    file.write_text(json.dumps(result))
    assert statuses(coev, sweep.path)["a_s2"]["state"] == "invalid"
    (sweep.path / "sweep.json").unlink()
    assert f"not the config of the rest of its cell ({field}" in coev("report", sweep.path).stderr


def test_tensorboard_can_be_turned_off_again(tmp_path):
    assert freeze(tmp_path, "", "[cells.a]\ntensorboard = true").runs[0].config["tensorboard"]
    assert not CoevConfig.parse(freeze(tmp_path, "", "[cells.a]").runs[0].config).tensorboard
