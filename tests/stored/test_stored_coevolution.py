"""A stored co-evolution still names its agents, and resumes. make_coevolution.py wrote the folders beside it."""

import json
import shutil
from pathlib import Path

import pytest

from coev import coevolve, evaluate

pytest.importorskip("peft")
RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/coevolution.toml"))


@pytest.mark.slow
@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_its_model_plays_as_it_did_and_it_resumes_in_another_place(release, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(release, tmp_path / "stored"))
    recorded = json.loads(Path("run/result.json").read_text())["rounds"]
    grade = evaluate("run/llm:model=model,cache=off", "minimax", "tictactoe", games=4)
    assert grade.mean_length == recorded[1]["llm"]["mean_length"]
    rounds = coevolve("coevolution.toml", out="run", progress=False).rounds
    assert [one.model_dump(mode="json") for one in rounds[:2]] == recorded and rounds[2].lesson["updates"] == 2
