import subprocess
import sys
from pathlib import Path

import pytest

from coev import CoevConfig, CoevError

ROOT = Path(__file__).parents[2]


def test_a_recipe_as_people_type_it_equals_a_clean_one(tmp_path):
    typed = '\ufeffAlgo = "TRPO"\r\nTotal_Steps = 2e6\r\neval_games = "1e3"\r\n[Network]\r\nKind = "MLP"\r\n'
    (tmp_path / "recipe.toml").write_bytes(typed.encode())
    clean = CoevConfig(algo="trpo", total_steps=2_000_000, eval_games=1000, network={"kind": "mlp"})
    assert CoevConfig.from_recipe(tmp_path / "recipe.toml") == clean


def test_a_table_changes_only_the_fields_that_it_names():
    config = CoevConfig(reward={"gin": 3}, curriculum={"pool": {"sampling": "pfsp"}})
    assert (config.reward.gin, config.reward.loss, config.curriculum.pool.sampling) == (3, -1, "pfsp")
    assert config.curriculum.stages == CoevConfig().curriculum.stages


def test_a_stored_config_reads_back_the_same():
    config = CoevConfig.from_recipe(ROOT / "agents/published.toml", algo="trpo")
    assert CoevConfig(**config.model_dump(mode="json")) == config


def test_a_short_run_still_gets_many_updates():
    config = CoevConfig(total_steps=20_000)
    assert config.total_steps / (config.n_envs * config.n_steps) >= 50


@pytest.mark.parametrize("recipe", sorted((ROOT / "agents").glob("*.toml")), ids=lambda path: path.name)
def test_no_recipe_in_the_repository_trains_against_gold(recipe):
    assert "gold" not in CoevConfig.from_recipe(recipe).curriculum.named_opponents()


def test_a_misspelt_field_is_named_in_python_too():
    with pytest.raises(ValueError, match='did you mean "total_steps"'):
        CoevConfig(total_step=5)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("total_step = 5", 'recipe.toml: unknown field "total_step"; did you mean "total_steps"'),
        ("[reward]\ngim = 1", 'reward: unknown field "gim"; did you mean "gin"'),
        ("gamma = 1.5", "gamma: input should be less than or equal to 1, not 1.5"),
        ("total_steps = 2.5", "total_steps: input should be a valid integer"),
        ("total_steps = true", "total_steps: expected a number, not true"),
        ("learning_rate = nan", "learning_rate: input should be a finite number"),
        ('algo = "dqn"', "algo: expected 'ppo', 'trpo', 'mmd', or your own as file.py:Name, not 'dqn'"),
        ("n_envs = 1e6", "n_envs x n_steps is 8,000,000"),
        ("seed = 1\nSeed = 2", '"seed" is given twice'),
        ('reward = { win = "lots" }', 'reward.win: expected a number or "game"'),
        ('network = { features = "observation" }', "the card scorer needs"),
        ('curriculum = "missing.toml"', "missing.toml: No such file"),
        ("", "recipe.toml: sets no field"),
        ("seed = ", "not valid TOML"),
    ],
)
def test_a_bad_recipe_gets_a_line_that_names_the_cause(tmp_path, text, cause):
    (tmp_path / "recipe.toml").write_text(text)
    with pytest.raises(CoevError, match=cause) as error:
        CoevConfig.from_recipe(tmp_path / "recipe.toml")
    assert "\n" not in str(error.value)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("eval gould random", 'unknown agent "gould"; did you mean "gold"?'),
        ("eval gold:knock=3 random", 'unknown field "knock"'),
        ("eval gold:knock_threshold=11 random", "less than or equal to 10"),
        ("eval runs/none gold", "no such run folder"),
        ("eval . gold", "holds no model.safetensors"),
        ("eval gold random --game gni", "unknown game"),
        ("eval gold random --games 0", "games: input should be greater than or equal to 1"),
        ("eval gold random --games 1e12", "games: input should be less than or equal to"),
        ("eval gold random --seed -1", "seed: input should be greater than or equal to 0"),
        ("eval gold random --match-to 100", "use gin-standard"),
        ("eval gold", "Missing argument"),
        ("train --steps many", "total_steps"),
        ("train --set gamma", "FIELD=VALUE"),
        ("train missing.toml", "missing.toml: No such file"),
        ("train --stpes 5", "No such option"),
        ("trian", "No such command"),
    ],
)
def test_a_mistake_exits_with_2_and_one_line(coev, command, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    done = coev(*command.split())
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert cause in done.stderr


def test_help_loads_none_of_the_heavy_libraries():
    done = subprocess.run([sys.executable, "-X", "importtime", "-m", "coev", "--help"], capture_output=True, text=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "eval" in done.stdout
    assert "typer" in imported
    assert not imported & {"torch", "numba", "numpy", "pydantic"}
