"""The examples that users copy to start a method of their own."""

import re
import runpy
from pathlib import Path

import pytest

AGENTS = Path(__file__).parents[2] / "agents"


def test_a_loop_of_ones_own_learns_on_the_vector_env(capsys):
    runpy.run_path(str(AGENTS / "own_loop.py"))["main"](steps=40_000)
    # Random play wins 44% of games against itself, over both seats.
    assert float(re.search(r"Greedy wins ([\d.]+)%", capsys.readouterr().out)[1]) > 70


def test_an_optuna_study_prunes_a_trial_in_25_lines(tmp_path, monkeypatch):
    optuna = pytest.importorskip("optuna")
    from coev.gin_rummy.game import Gin

    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(Gin.defaults, "eval_games", 20)
    monkeypatch.setitem(Gin.defaults, "selection_games", 20)
    objective = runpy.run_path(str(AGENTS / "tune_optuna.py"))["objective"]
    states = []
    for least in (0, 1):
        pruner = optuna.pruners.ThresholdPruner(lower=least)
        study = optuna.create_study(pruner=pruner, sampler=optuna.samplers.RandomSampler(least))
        study.optimize(lambda trial: objective(trial, steps=500), n_trials=1)
        states.append(study.trials[0].state.name)
    assert states == ["COMPLETE", "PRUNED"]
    assert len(list(tmp_path.glob("runs/*/result.json"))) == 1
    assert len((AGENTS / "tune_optuna.py").read_text().splitlines()) <= 25
