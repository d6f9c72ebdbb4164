"""A stored league and a stored run of mmd still open. make_populations.py wrote the folders beside it."""

import json
import shutil
from pathlib import Path

import pytest

from coev import CoevConfig, exploit, train

pytest.importorskip("pyspiel")
RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/league.toml"))


@pytest.fixture(autouse=True, params=RELEASES, ids=lambda path: path.name)
def in_a_copy(request, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(request.param, tmp_path / "stored"))


def test_an_unfinished_run_of_mmd_resumes():
    result = train(CoevConfig.from_recipe("recipe.toml", out_dir="unfinished"), progress=False)
    assert (result.resumed_at, result.steps) == ([64], 256)


def test_a_league_names_the_same_agent_and_is_not_played_again(coev):
    recorded, pairs = json.loads(Path("league/league.json").read_text())["rounds"], set(Path("league/pairs").iterdir())
    assert exploit("league", "openspiel:kuhn_poker").exploitability == pytest.approx(recorded[-1]["exploitability"])
    assert coev("league", "league.toml", "--out", "league").returncode == 0
    assert set(Path("league/pairs").iterdir()) == pairs and Path("league/league.html").exists()
