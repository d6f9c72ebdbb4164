"""Three processes, among which 32 games do not divide evenly. One launch serves every test."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from coev import evaluate

HERE = Path(__file__).parent
RUNS = ["ppo", "every seat", "trpo", "mmd", "lstm", "imitation", "stopped"]

pytestmark = [pytest.mark.slow, pytest.mark.long]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("torchrun")


@pytest.fixture(scope="module")
def notes(folder):
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
    variables = {"PYTHONPATH": os.pathsep.join(sys.path), "GLOO_SOCKET_IFNAME": "lo"}
    command = [*torchrun, "--nproc-per-node=3", HERE / "every_process.py", folder]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr[-4000:]
    return [json.loads((folder / f"{rank}.json").read_text()) for rank in range(3)]


@pytest.mark.parametrize("name", RUNS)
def test_all_have_the_same_weights_stage_and_pool_after_every_update_and_the_same_result(notes, name):
    leader, *followers = (one[name] for one in notes)
    assert all(one["updates"] == leader["updates"] and one["result"] == leader["result"] for one in followers)
    assert len({tuple(update[:2]) for update in leader["updates"]}) == len(leader["updates"]) > 0
    assert leader["result"]["steps"] == 32 * 8 * len(leader["updates"])
    assert leader["result"]["processes"] == 3


@pytest.mark.parametrize("name", RUNS)
def test_no_deal_is_played_twice_and_every_game_is_counted(notes, name):
    deals = [deal for one in notes for deal in one[name]["deals"]]
    assert len(set(deals)) == len(deals)
    counted = sum(record["games"] for record in notes[0][name]["result"]["opponents"].values())
    assert counted == len(deals) - 32  # Those were still in play.


def test_a_stage_ends_by_the_wins_of_all(notes):
    assert [stage["start_step"] for stage in notes[0]["ppo"]["result"]["stages"]] == [0, 256]


def test_a_shared_grade_is_that_of_one_process(notes, folder):
    shared = notes[0]["ppo"]["result"]["eval"]["random"]
    alone = evaluate(folder / "ppo", "random", "tictactoe", games=40).model_dump(mode="json")
    assert all(shared[name] == alone[name] for name in ("games", "win_rate", "mean_length", "intervals"))


def test_shared_steps_are_those_of_one_large_batch_even_if_some_stop_first(notes):
    assert all(one["shared"] == pytest.approx(one["whole"], abs=1e-6) for one in notes)
    assert notes[0]["shared"][-1] == 1  # With no gradient, it is not decayed.


def test_a_callback_ends_the_run_for_all_and_a_start_is_graded(notes):
    assert notes[2]["stopped"]["result"]["stopped_early"]
    assert notes[2]["imitation"]["result"]["curve"][0]["steps"] == 0
    assert all(one["again"] for one in notes)


def test_processes_train_apart_unless_the_config_says_otherwise(notes):
    assert [one["apart"] for one in notes] == [1, 1, 1]
    assert all("process 1 has another seed" in one["unlike"] for one in notes)
