"""Reading a grid, and freezing it."""

import json
from pathlib import Path

import pytest
from sweep_tools import freeze, land, read, write_grid

from coev import CoevConfig, CoevError
from coev.gin_rummy.game import Gin
from coev.sweep.frozen import Sweep
from coev.sweep.grid import read_grid
from coev.sweep.status import status_of
from coev.training.config import essentials
from coev.training.identity import differences

REPOSITORY = Path(__file__).parents[2]


def cells_of(tmp_path, top="", cells="", **changes):
    return {cell.name: cell for cell in read_grid(write_grid(tmp_path, top, cells), changes).cells}


def test_cell_overrides_base_field_by_field_and_gets_its_own_defaults(tmp_path):
    cells = cells_of(tmp_path, "seeds = [3, 4]", '[cells.A]\n[cells.b]\nALGO = "TRPO"\nnetwork.activation = "relu"')
    assert (cells["A"].config.algo, cells["A"].config.target_kl, cells["A"].config.threads) == ("ppo", None, 1)
    assert (cells["b"].config.algo, cells["b"].config.target_kl) == ("trpo", 0.01)
    assert (cells["b"].config.network.hidden, cells["b"].config.network.activation) == ((8,), "relu")
    assert cells["A"].seeds == cells["b"].seeds == (3, 4)


def test_product_crosses_listed_values_with_every_cell(tmp_path):
    cells = cells_of(
        tmp_path,
        cells="""
        [cells.a]
        [cells.b]
        product.network.hidden = [[4], [4, 2]]
        [product]
        reward.gin = [1.0, 2.5]
        """,
    )
    assert {name: (cell.config.reward.gin, cell.config.network.hidden) for name, cell in cells.items()} == {
        "a_reward.gin=1": (1, (8,)),
        "a_reward.gin=2.5": (2.5, (8,)),
        "b_reward.gin=1_network.hidden=4": (1, (4,)),
        "b_reward.gin=1_network.hidden=4-2": (1, (4, 2)),
        "b_reward.gin=2.5_network.hidden=4": (2.5, (4,)),
        "b_reward.gin=2.5_network.hidden=4-2": (2.5, (4, 2)),
    }


def test_the_most_specific_seeds_win(tmp_path):
    cells = cells_of(tmp_path, "seeds = [0, 1]", "seed = 9\n[cells.a]\n[cells.b]\nseed = 5\n[cells.c]\nseeds = [7, 8]")
    assert [cell.seeds for cell in cells.values()] == [(0, 1), (5,), (7, 8)]
    assert cells_of(tmp_path, cells="seed = 9")["base"].seeds == (9,)
    assert cells_of(tmp_path, "seeds = [0, 1]", base={"seed": 4})["base"].seeds == (4,)


def test_scale_multiplies_every_budget_and_set_changes_the_base(tmp_path):
    cells = cells_of(tmp_path, "", "[cells.a]\n[cells.b]\ntotal_steps = 1e3\ngamma = 0.5", scale=6, base={"gamma": 0.9})
    assert [(cell.config.total_steps, cell.config.gamma) for cell in cells.values()] == [(1536, 0.9), (6000, 0.5)]


def test_shipped_grid_changes_one_factor_of_the_published_recipe_in_each_cell(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # Its recipe and schedules are found from the grid's own folder.
    grid = read_grid(REPOSITORY / "sweep/curriculum.toml", {"scale": 12})
    published = essentials(CoevConfig.from_recipe(REPOSITORY / "agents/published.toml"))
    baseline = essentials(grid.cells[0].config)
    batching_and_grading = {"n_envs", "n_steps", "curriculum.pool.active", "selection_games", "eval_games", "eval_seed"}
    assert {field for field, _, _ in differences(published, baseline)} == batching_and_grading
    changed = [
        {field.partition(".")[0] for field, _, _ in differences(baseline, essentials(cell.config))}
        for cell in grid.cells
    ]
    assert len(grid.runs()) == 30
    assert changed[:2] == [set(), {"algo", "ent_coef", "target_kl"}]
    assert all(len(fields) == 1 for fields in changed[2:])
    assert set().union(*changed[2:]) == {"reward", "curriculum", "gamma", "learning_rate", "ent_coef"}


def test_grid_saved_on_windows_reads_the_same(tmp_path):
    clean = write_grid(tmp_path, "seeds = [0, 1]", "[cells.a]\n[slurm]\ntime = 04:00:00")
    saved = tmp_path / "windows.toml"
    saved.write_bytes(clean.read_text().replace("[base]", "[Base]").replace("\n", "\r\n").encode("utf-8-sig"))
    assert read_grid(saved).cells == read_grid(clean).cells
    assert read_grid(saved).slurm.time == "04:00:00"


@pytest.mark.parametrize(
    ("top", "cells", "complaint"),
    [
        ("", "[cells.a]\n[cells.z]\ntotal_step = 5", 'cell "z": unknown field "total_step"; did you mean'),
        ("", '[cells.a]\n[cells.z]\nbenchmark_agent = "glod"', 'cell "z": benchmark_agent: unknown agent "glod"'),
        ("", '[cells.z]\ninit_model = "no/such"', "no such run folder"),
        ("", '[cells.z]\nrecipe = "none.toml"', "none.toml: No such file"),
        ("seed = [0, 1]", "", 'did you mean "seeds"'),
        ("seeds = [1, 1]", "", "each only once"),
        ("seeds = []", "", "at least one seed"),
        ('baseline = "b"', "[cells.a]", 'unknown baseline cell "b"'),
        ("scale = 0", "", "scale"),
        ("", '[cells."../up"]', "cannot name a folder"),
        ("", '[cells.""]', "cannot name a folder"),
        ("", "[cells.a]\n[cells.A]", 'both named "A"'),
        ("", '[cells]\nalgo = "ppo"', "cells.algo"),
        ("", '[cells.a]\nout_dir = "x"', "no out_dir"),
        ("", "[cells.a]\ngamma = [0.9, 0.99]", "gamma"),
        ("", "[product]\ngamma = 0.9", "expected a list"),
        ("", "[product]\nseed = [0, 1]", "list seeds at the top"),
        ("", "[cells.a]\ngamma = 1\n[product]\ngamma = [0.9]", "both set here and listed"),
        ("", "[product]\n" + "".join(f"f{n} = {list(range(50))}\n" for n in range(9)), "more than 10,000 runs"),
        ("", '[slurm]\ntime = "4:00"', "H:MM:SS"),
        ("", "[slurm]\nmemory = 4", "a unit"),
    ],
)
def test_any_fault_stops_the_whole_grid_before_anything_is_written(coev, tmp_path, top, cells, complaint):
    done = coev("sweep", "run", write_grid(tmp_path, top, cells), "--out", tmp_path / "out")
    assert done.returncode == 2
    assert complaint in done.stderr and "grid.toml" in done.stderr and len(done.stderr.splitlines()) == 1
    assert not (tmp_path / "out").exists()


def test_dry_run_lists_the_runs_and_writes_nothing(coev, tmp_path):
    sweep = freeze(tmp_path, "seeds = [0]", "[cells.a]")
    land(sweep.runs[0], 0.5)
    before = (sweep.path / "sweep.json").read_bytes()
    grid = write_grid(tmp_path, "seeds = [0, 1]", "[cells.a]")
    lines = coev("sweep", "run", grid, "--out", sweep.path, "--dry-run").stdout.splitlines()
    assert "a_s0" in lines[0] and "has a result" in lines[0]
    assert lines[1].split() == ["1", "a_s1", "gin", "ppo", "256", "steps"]
    assert "1 to do" in lines[2]
    assert (sweep.path / "sweep.json").read_bytes() == before


def test_edits_to_a_grid_never_move_an_index(tmp_path):
    freeze(tmp_path, "seeds = [0]", "[cells.b]\n[cells.gone]")
    sweep = freeze(tmp_path, "seeds = [1, 0]", "[cells.a]\n[cells.b]\ndevice = 'cpu'")
    assert [run.name for run in sweep.runs] == ["b_s0", "gone_s0", "a_s1", "b_s1", "a_s0"]
    assert [run.index for run in sweep.runs_of(read_grid(tmp_path / "grid.toml"))] == [0, 2, 3, 4]


@pytest.mark.parametrize("recipe", sorted(REPOSITORY.glob("agents/*.toml")), ids=lambda path: path.stem)
def test_frozen_config_is_the_recipe_that_was_named(tmp_path, recipe):
    (tmp_path / "grid.toml").write_text(f"[cells.a]\nrecipe = '{recipe}'")
    (run,) = Sweep.freeze(tmp_path, read_grid(tmp_path / "grid.toml")).runs
    assert essentials(CoevConfig.parse(run.config)) == essentials(CoevConfig.from_recipe(recipe))


def test_frozen_cell_cannot_be_changed(tmp_path):
    before = freeze(tmp_path, "", "[cells.a]")
    with pytest.raises(CoevError, match=r'cell "a" with another config \(gamma was 1.0, now 0.5\)'):
        freeze(tmp_path, "", "[cells.new]\n[cells.a]\ngamma = 0.5")
    assert Sweep.open(before.path).frozen == before.frozen


def test_frozen_grid_outlasts_new_fields_and_new_defaults(tmp_path, monkeypatch):
    file = freeze(tmp_path, "", "[cells.a]").path / "sweep.json"
    older = read(file)
    del older["cells"]["a"]["config"]["eval_sample"]
    del older["cells"]["a"]["config"]["curriculum"]["stages"][0]["window"]
    file.write_text(json.dumps(older))
    land(Sweep.open(file.parent).runs[0], 0.5)
    assert [status_of(run).state for run in freeze(tmp_path, "seeds = [0, 1]", "[cells.a]").runs] == ["done", "waiting"]

    monkeypatch.setitem(Gin.defaults, "gamma", 0.5)
    assert CoevConfig.parse(Sweep.open(file.parent).runs[0].config).gamma == 1


def test_slurm_flags_need_slurm_and_slurm_needs_a_cluster(coev, tmp_path, monkeypatch):
    words = ("sweep", "run", write_grid(tmp_path), "--out", tmp_path / "out")
    assert "add --slurm" in coev(*words, "--partition", "long").stderr
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "scontrol is not on PATH" in coev(*words, "--slurm").stderr
    assert not (tmp_path / "out").exists()
