"""The bench scripts, at a size that shows only that they work."""

import json
import runpy
import sys

import pytest
from llm_tools import REPOSITORY, spec

pytestmark = pytest.mark.slow


@pytest.fixture
def run_script(monkeypatch, tmp_path):
    def run(name, *words):
        monkeypatch.setattr(sys, "argv", [name, *map(str, words), f"--out={tmp_path / name}.json"])
        with pytest.raises(SystemExit, match="0"):
            runpy.run_path(str(REPOSITORY / "llm" / name), run_name="__main__")
        return json.loads((tmp_path / f"{name}.json").read_text())

    return run


def test_a_model_that_always_takes_the_first_move_is_measured_so_and_no_deal_is_played_twice(run_script, scripted):
    server = scripted()
    words = ["--llm", spec(host=server.url, cache="off"), "--against=2:gold"]
    assert len(run_script("measure.py", *words, "--seconds=0")["deals"]) == 1
    measured = run_script("measure.py", *words)
    summary = measured["summary"]
    assert summary["win rate against gold"]["of"] == 4 and summary["fallback rate"]["value"] == 0
    assert summary["first listed move chosen"]["value"] == 1 and summary["first listed move by chance"]["value"] < 0.5
    assert sum(deal["calls"] for deal in measured["deals"]) == len(server.requests)


def test_the_masters_benchmark_labels_its_workers(run_script):
    measured = run_script("bench_master.py", "--most-workers=2", "--delay=0.02", "--rounds=2", "--requests=20")
    assert [row["workers"] for row in measured["throughput"]] == [1, 2] and "stand-ins" in measured["workers"]
    assert all(0 < row["of_ideal"] < 1 for row in measured["throughput"])


def test_the_cache_benchmark_finds_the_repeats_of_a_small_game(run_script):
    gin, _, tictactoe = run_script("bench_cache.py", "--games=10")["hit_rates"]
    assert tictactoe["hits"] >= 4 and gin["hit_rate"] < 0.1  # Five games begin on the empty board.


def test_the_stand_in_benchmark_runs_on_the_committed_games(run_script):
    games = REPOSITORY / "sweep/results/llm/smollm2-135m-games.safetensors"
    [run] = run_script("bench_stand_in.py", games, "--steps=256", "--repeats=1")["runs"]
    assert run["stand-in"]["stand_in"]["model_labelled"] and run["self-play"]["stand_in"] is None
