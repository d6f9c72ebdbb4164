"""The bench scripts, at a size that shows only that they work."""

import json
import runpy
import sys

import pytest
from llm_tools import MODEL, REPOSITORY, completion, first_choice, spec

pytestmark = pytest.mark.slow


@pytest.fixture
def run_script(monkeypatch, tmp_path):
    def run(name, *words, folder="llm", status="0"):
        monkeypatch.setattr(sys, "argv", [name, *map(str, words), f"--out={tmp_path / name}.json"])
        with pytest.raises(SystemExit, match=status):
            runpy.run_path(str(REPOSITORY / folder / name), run_name="__main__")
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


def test_a_measurement_stored_under_a_servers_whole_list_goes_on_and_another_models_is_refused(
    run_script, scripted, tmp_path, capsys
):
    def first_in_schema(request):
        schema = request["response_format"]["json_schema"]["schema"]
        return completion(first_choice({"format": schema})["message"]["content"])

    server = scripted(answer=first_in_schema, listed=[MODEL, "other"])
    words = ["--llm", spec(api="hf", host=server.url, cache="off"), "--against=1:gold"]
    stored = run_script("measure.py", *words)

    def store_under(weights):
        (tmp_path / "measure.py.json").write_text(
            json.dumps(stored | {"model": stored["model"] | {"weights": weights}})
        )

    store_under(f"other {MODEL}")
    resumed = run_script("measure.py", *words, "--against=2:gold")
    assert resumed["model"]["weights"] == MODEL and resumed["deals"][:-1] == stored["deals"]
    store_under("other")
    run_script("measure.py", *words, status="2")
    assert "is of another model" in capsys.readouterr().err


def test_the_masters_benchmark_labels_its_workers(run_script):
    measured = run_script("bench_master.py", "--most-workers=2", "--delay=0.02", "--rounds=2", "--requests=20")
    assert [row["workers"] for row in measured["throughput"]] == [1, 2] and "stand-ins" in measured["workers"]
    assert all(0 < row["of_ideal"] < 1 for row in measured["throughput"])


def test_the_cache_benchmark_finds_the_repeats_of_a_small_game(run_script):
    gin, _, tictactoe = run_script("cache_hits.py", "--games=10", folder="coev/tools")["hit_rates"]
    assert tictactoe["hits"] >= 4 and gin["hit_rate"] < 0.1  # Five games begin on the empty board.


def test_the_stand_in_benchmark_runs_on_the_committed_games(run_script):
    games = REPOSITORY / "sweep/results/llm/smollm2-135m-games.safetensors"
    [run] = run_script("bench_stand_in.py", games, "--steps=256", "--repeats=1")["runs"]
    assert run["stand-in"]["stand_in"]["model_labelled"] and run["self-play"]["stand_in"] is None
