"""What each release stored still opens, and still means the same. The make scripts wrote the folders beside it."""

import json
import shutil
from contextlib import closing
from pathlib import Path

import pytest
from fingerprints import belief_fingerprint, fingerprint
from llm_tools import Scripted, spec

from coev import CoevConfig, evaluate, train

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/logits.json"))


@pytest.fixture(autouse=True, params=RELEASES, ids=lambda path: path.name)
def in_a_copy(request, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(request.param, tmp_path / "stored"))


def expected(name):
    return json.loads(Path("services.json").read_text())[name]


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


def test_cached_replies_answer_for_the_model():
    with closing(Scripted(lambda request: 500)) as server:
        grade = evaluate(spec(host=server.url, cache="llm-cache"), "simple", games=2)
    assert not server.requests
    assert grade.mean_length == expected("llm_mean_length")


def test_scored_pairs_make_an_embedding(coev):
    assert coev("embed", "pairs.jsonl", "--set", "epochs=1", "--out", "new.safetensors").returncode == 0


def test_a_belief_gives_the_probabilities_that_it_did():
    assert belief_fingerprint("belief.safetensors") == pytest.approx(expected("belief"), abs=1e-4)


def test_what_slurm_did_with_a_sweep_is_still_known(coev):
    [run] = json.loads(coev("sweep", "status", "cluster", "--json").stdout)["runs"]
    assert (run["state"], run["detail"]) == ("cancelled", "job 2_0 was cancelled")
