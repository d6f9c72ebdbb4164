"""A user's network, loss, algorithm, sampler and callbacks, named in a grid that lies in another folder."""

from pathlib import Path

import pytest
from sweep_tools import OWN_CODE, assert_own_code_ran_and_resumed, write_own_code

from coev import CoevConfig
from coev.sweep.grid import read_grid


@pytest.fixture
def grid(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_own_code(tmp_path / "my study")


@pytest.mark.slow
def test_killed_run_of_own_code_resumes_even_from_another_folder(coev, grid, tmp_path, monkeypatch):
    killed = coev("sweep", "run", grid, "--out", tmp_path / "out")
    assert killed.returncode == 1 and "killed by signal 9" in killed.stderr
    monkeypatch.chdir(grid.parent)
    done = coev("sweep", "run", grid.name, "--out", "../out")
    assert done.returncode == 0, done.stderr
    assert_own_code_ran_and_resumed(tmp_path / "out/own_s0")


def test_code_is_found_beside_the_file_that_names_it_and_else_in_the_working_folder(grid):
    for file in ("mine.py", "only_here.py", "my study/recipes/mine.py"):
        Path(file).parent.mkdir(exist_ok=True)
        Path(file).touch()
    Path("my study/recipes/recipe.toml").write_text('game = "tictactoe"\nnetwork = "mine.py:Net"')
    grid.write_text(
        """
        [base]
        recipe = "recipes/recipe.toml"
        product.extra_loss = ["mine.py:pull", "only_here.py:pull"]
        """
    )
    cells = read_grid(grid, {"base": {"algo": "mine.py:Counting"}}).cells
    assert {cell.name: cell.config.extra_loss for cell in cells} == {
        "extra_loss=mine.py-pull": "my study/mine.py:pull",
        "extra_loss=only_here.py-pull": "only_here.py:pull",
    }
    assert (cells[0].config.network.kind, cells[0].config.algo) == ("my study/recipes/mine.py:Net", "mine.py:Counting")
    assert CoevConfig.from_recipe("my study/recipes/recipe.toml").network == cells[0].config.network


def test_arguments_of_own_classes_are_axes_and_keep_their_letter_case(grid):
    grid.write_text(f"{OWN_CODE}\n[product]\nnetwork.options.nHeads = [1, 2]\nalgo_options.T = [0.5]")
    changes = {"base": {"network": {"options": {"Dropout": True}}}}
    first, second = read_grid(grid, changes).cells
    assert second.name == "own_network.options.nHeads=2_algo_options.T=0.5"
    assert first.config.network.options == {"width": 4, "Dropout": True, "nHeads": 1}
    assert first.config.algo_options == {"stride": 3, "T": 0.5}
