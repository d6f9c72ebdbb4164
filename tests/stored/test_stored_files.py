"""What each release stored still opens, and still means the same. make.py wrote the folders beside this file."""

import json
import shutil
from pathlib import Path

import pytest
from fingerprints import fingerprint

from coev import CoevConfig, train

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/logits.json"))


@pytest.fixture(autouse=True, params=RELEASES, ids=lambda path: path.name)
def in_a_copy(request, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(request.param, tmp_path / "stored"))


def test_checkpoints_score_moves_as_they_did():
    for name, (game, logits) in json.loads(Path("logits.json").read_text()).items():
        assert fingerprint(f"sweep/{name}_s0", game) == pytest.approx(logits, rel=1e-3, abs=1e-5), name


def test_an_unfinished_run_resumes():
    result = train(CoevConfig.from_recipe("recipe.toml", out_dir="unfinished"), progress=False)
    assert (result.resumed_at, result.steps) == ([64], 256)


def test_a_finished_sweep_is_reported_and_not_run_again(coev):
    results = {path: path.read_bytes() for path in Path("sweep").glob("*/result.json")}
    assert coev("sweep", "run", "grid.toml", "--out", "sweep").returncode == 0
    assert all(path.read_bytes() == before for path, before in results.items())
    assert f"{len(results)} finished runs" in Path("sweep/report.html").read_text()


def test_a_dataset_and_an_embedding_feed_a_new_run():
    network = {"kind": "mlp", "hidden": [4], "embedding": {"file": "embedding.safetensors"}}
    imitation = {"method": "clone", "dataset": "dataset.safetensors", "epochs": 1}
    config = CoevConfig.from_recipe("recipe.toml", total_steps=0, network=network, imitation=imitation, out_dir="new")
    assert "simple" in json.dumps(train(config, progress=False).imitation)
