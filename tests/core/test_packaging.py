"""The project as users meet it: an installed wheel, and the scripts beside the library."""

import json
import os
import runpy
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
pytestmark = [pytest.mark.slow, pytest.mark.long]


def test_the_wheel_holds_only_coev_and_trains_beside_a_users_own_folders(tmp_path):
    source, site, project = tmp_path / "source", tmp_path / "site", tmp_path / "my project"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "runs", "build", "*.egg-info", "__pycache__"))
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path, source], check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        packed = {name for name in wheel.namelist() if ".dist-info/" not in name}
        wheel.extractall(site)
    assert packed == {str(path.relative_to(source)) for path in (source / "coev").rglob("*") if path.is_file()}
    for name in ("envs", "agents"):
        (project / name).mkdir(parents=True)
        (project / name / "__init__.py").write_text("raise ImportError('this is the user\\'s own')")

    def run(*words):
        environment = os.environ | {"PYTHONPATH": str(site), "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        environment |= {"NUMBA_DEBUG_CACHE": "1", "PYTHONDONTWRITEBYTECODE": "1"}
        command = [sys.executable, "-m", "coev", *words]
        return subprocess.check_output(command, cwd=project, env=environment, text=True, stderr=subprocess.STDOUT)

    installed = set(site.rglob("*"))
    small = ["--steps=500", "--set=init_model=ace", "--set=eval_games=20", "--set=selection_games=20", "--out=run"]
    assert "data saved" in run("train", *small)
    again = run("eval", "run", "gold", "--games=20")
    assert "data loaded" in again and not [line for line in again.splitlines() if "data saved" in line]
    assert set(site.rglob("*")) == installed  # Nothing is written into the install, so it may be read-only.
    assert json.loads((project / "run/result.json").read_text())["commit"] is None


@pytest.mark.parametrize(
    ("script", "words", "printed"),
    [
        ("agents/train_ppo.py", "--steps 100", "games against gold"),
        ("agents/train_trpo.py", "--steps 100", "games against gold"),
        ("coev/examples/gin_rummy.py", "--steps 100", "player_0: "),
        ("agents/bench_gold.py", "--games 100", "gin-standard  ace has a mean return of"),
        ("agents/bench_matches.py", "--matches 20", "20 matches against simple"),
        ("agents/bench_score.py", "--games 4", "At 95-60 it knocks in"),
        ("agents/bench_round_robin.py", "--hands 4 --matches 2", "hunter (trained against gold)"),
        ("agents/bench_duels.py", "mastermind --games 2", "2 games against ace"),
        ("coev/tools/referee.py", "rlcard --games 4", "RLCard gin-rummy"),
        ("coev/tools/referee.py", "openspiel --games 4", "against SimpleGinRummyBot"),
    ],
)
def test_a_script_runs_and_saves_its_result(script, words, printed, tmp_path, monkeypatch, capsys):
    from coev.gin_rummy.game import Gin

    monkeypatch.setitem(Gin.defaults, "eval_games", 20)
    monkeypatch.setitem(Gin.defaults, "selection_games", 20)
    monkeypatch.setattr(sys, "argv", [script, *words.split(), "--out", str(tmp_path / "out")])
    with pytest.raises(SystemExit, match="0"):
        runpy.run_path(str(ROOT / script), run_name="__main__")
    assert printed in capsys.readouterr().out
    saved = tmp_path / "out"
    assert json.loads((saved / "result.json" if saved.is_dir() else saved).read_text())["format"].startswith("coev-")


def test_a_script_names_a_mistake_in_one_line(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["agents/bench_duels.py", "full-budget"])
    with pytest.raises(SystemExit, match="2"):
        runpy.run_path(str(ROOT / "agents/bench_duels.py"), run_name="__main__")
    [line] = capsys.readouterr().err.splitlines()
    assert line.startswith("bench_duels.py: runs/study/reproduction/trpo_s0: no such run folder")
