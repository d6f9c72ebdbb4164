"""The stand-in, with `simple` as a teacher whose every move can be checked."""

import json
import runpy
import signal
import sys

import pytest
from llm_tools import REPOSITORY, SMALL_RUN, said, spec, wait_for

from coev import CoevConfig, CoevError, load_agent, train
from coev.arena.contest import ContestSettings
from coev.games.registry import load_game
from coev.offline.recording import record

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def datasets(tmp_path_factory):
    folder = tmp_path_factory.mktemp("datasets")
    for name in ("simple", "random"):
        record(load_game("gin"), load_agent(name), load_agent("simple"), ContestSettings(games=100)).save(folder / name)
    return folder


def config(out, **stand_in):
    schedule = {"stages": [{"opponents": {"Stand-In": 1}}], "stand_in": stand_in}
    return CoevConfig(total_steps=6144, n_envs=64, n_steps=8, curriculum=schedule, out_dir=out, **SMALL_RUN)


def test_the_three_stage_script_seats_a_stand_in_and_reports_its_agreement(datasets, tmp_path, monkeypatch, capsys):
    changes = [f"--set={name}={value}" for name, value in (SMALL_RUN | {"n_envs": 16}).items()]
    words = [f"--dataset={datasets / 'simple'}", "--steps=8e3", f"--out={tmp_path}", *changes]
    monkeypatch.setattr(sys, "argv", ["three_stage.py", *words])
    with pytest.raises(SystemExit, match="0"):
        runpy.run_path(str(REPOSITORY / "curriculum/three_stage.py"), run_name="__main__")
    result = json.loads((tmp_path / "result.json").read_text())
    report = result["stand_in"]
    assert [stage["name"] for stage in result["stages"]] == ["random", "self-play", "llm"]
    assert result["stages"][2]["opponents"]["stand-in"]["games"] > 10
    assert report["held_out_games"] == 10 and report["agreement_ci95"][0] > report["chance_agreement"] + 0.2
    assert f"agreed with {report['agreement']:.1%}" in capsys.readouterr().out


def test_live_moves_correct_it_and_a_resumed_run_keeps_them(datasets, tmp_path):
    live = {"dataset": datasets / "random", "teacher": "simple", "refresh_every": 0.01, "wait": True}

    def stop_half_way(progress):
        if progress.steps == 4096:
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        train(config(tmp_path, **live), progress=False, on_update=stop_half_way)
    result = train(config(tmp_path, **live), progress=False)
    first, *_, last = refreshes = result.stand_in["refreshes"]
    resumed = next(refresh for refresh in refreshes if refresh["steps"] > result.resumed_at[0])
    assert first["steps"] < result.resumed_at[0] and first["moves"] == 256
    assert first["agreement_ci95"][1] < min(resumed["agreement_ci95"][0], last["agreement_ci95"][0])
    assert result.stand_in["teachers"] == ["random", "simple"]


def test_training_does_not_wait_for_a_slow_teacher_and_learns_when_it_answers(datasets, scripted, tmp_path):
    server = scripted(shut=True)

    def answer_late(progress):
        if progress.steps == 3072:
            wait_for(lambda: len(server.requests) == 8)
            server.gate.set()
            wait_for(lambda: (tmp_path / "moves.jsonl").read_text().count("\n") == 8)

    teacher = spec(host=server.url, transcript=tmp_path / "moves.jsonl")
    settings = config(tmp_path / "run", dataset=datasets / "simple", teacher=teacher, live_moves=8, refresh_every=1)
    report = train(settings, progress=False, on_update=answer_late).stand_in
    [refresh] = report["refreshes"]
    assert refresh["steps"] >= 3072 and refresh["moves"] == report["llm"]["calls"] == 8


def test_a_teacher_that_fails_stops_the_run(datasets, scripted, tmp_path):
    teacher = spec(host=scripted(answer=lambda request: said("No.")).url)
    with pytest.raises(CoevError, match="past max_fallback_rate"):
        train(config(tmp_path, dataset=datasets / "simple", teacher=teacher, wait=True), progress=False)


def test_a_pair_with_no_score_is_left_out_and_asked_for_again(datasets, scripted, coev, tmp_path):
    server = scripted(answer=lambda request: said("No." if len(server.requests) == 3 else '{"score": 7}'))
    words = ["llm", "pairs", spec(host=server.url, retries=0, concurrency=1), datasets / "simple", "--pairs=6"]
    out = tmp_path / "pairs.jsonl"
    assert "holds 5 model-labelled pairs; 1 got no usable score" in coev(*words, "--out", out).stdout
    assert "holds 6 model-labelled pairs; 0 got" in coev(*words, "--out", out).stdout and len(server.requests) == 7
    assert server.requests[0]["messages"][1]["content"].count("Deadwood") == 2
    pairs = [json.loads(line) for line in out.read_text().splitlines()]
    assert all(pair["score"] == 0.7 and pair["a"] != pair["b"] for pair in pairs)
    assert "another model, dataset, template or seed" in coev(*words, "--out", out, "--seed=1").stderr
    assert "not a language model" in coev("llm", "collect", "simple", "--out", tmp_path / "data").stderr


@pytest.mark.parametrize(
    ("schedule", "cause"),
    [
        ({"stages": [{"opponents": {"stand-in": 1}}]}, "go together"),
        ({"stand_in": {"dataset": "x"}}, "go together"),
        ({"stand_in": {"dataset": "x", "network": {"kind": "lstm"}}}, "no memory"),
    ],
)
def test_a_schedule_that_cannot_work_is_refused(schedule, cause):
    with pytest.raises(CoevError, match=cause):
        CoevConfig.parse({"curriculum": schedule})
