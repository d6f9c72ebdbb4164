"""Runs that start their own followers."""

import json
import signal
import threading

import psutil
import pytest
import torch
from sweep_tools import wait_for
from training_tools import QUICK, quick

from coev import CoevConfig, CoevError
from coev.support.tensors import read_tensors
from coev.training.distributed import local

ENDLESS = ["--game=tictactoe", "--steps=1e9", "--set=checkpoint_seconds=0", "--set=benchmark_agent=random"]


def saved(folder):
    return read_tensors(folder / "state.safetensors", "coev-state/1")[1]


def logged_steps(folder):
    path = folder / "metrics.jsonl"
    return [json.loads(line)["steps"] for line in path.read_text().split("\n")[:-1]] if path.exists() else []


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.slow
@pytest.mark.long
def test_whichever_process_is_ended_the_rest_follow_and_the_run_resumes_with_any_number(start_coev, tmp_path):
    places = []
    for count, victim, number, status, message in [
        (3, 2, signal.SIGKILL, 2, "process 2 of the run was ended by SIGKILL; run it again to resume"),
        (2, 0, signal.SIGKILL, -9, ""),
        (2, 1, signal.SIGTERM, 2, "process 1 of the run was ended by SIGTERM"),
        (2, 0, signal.SIGINT, 130, "run it again to resume"),
    ]:
        before = len(logged_steps(tmp_path))
        leader = start_coev("train", *ENDLESS, "--processes", count, "--out", tmp_path)
        wait_for(lambda before=before: len(logged_steps(tmp_path)) > before + 2)
        everyone = [psutil.Process(leader.pid), *sorted(psutil.Process(leader.pid).children(), key=lambda p: p.pid)]
        assert len(everyone) == count
        everyone[victim].send_signal(number)
        wait_for(lambda everyone=everyone: all(map(has_ended, everyone)), seconds=20)
        errors = leader.communicate()[1]
        assert (leader.returncode, message in errors, "Traceback" in errors) == (status, True, False), errors
        places.append(saved(tmp_path)["deals"])
    steps = logged_steps(tmp_path)
    assert steps == list(range(steps[0], steps[-1] + 1, steps[0]))
    assert places == sorted(set(places))
    assert len(saved(tmp_path)["resumed_at"]) == 3


@pytest.mark.slow
def test_a_followers_fault_is_raised_by_the_leader_and_leaves_it_able_to_train_again(tmp_path):
    def fails_in_a_follower(minibatch):
        return minibatch.log_probs.sum() * (0 / (1 - torch.distributed.get_rank()))

    with pytest.raises(CoevError, match=r"(?s)in process 1: .*fails_in_a_follower.*ZeroDivisionError"):
        quick(tmp_path / "bad", processes=2, extra_loss=fails_in_a_follower)
    seen = []
    result = quick(tmp_path / "good", [lambda update: seen.append(update.steps)], processes=2)
    assert (result.processes, seen[-1]) == (2, 1024)
    assert not [child for child in psutil.Process().children() if "distributed" in " ".join(child.cmdline())]
    assert quick(tmp_path / "good") == result


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"processes": 33}, "33 processes need a game each, and n_envs is 32"),
        (
            {"processes": 2, "device": "cuda:0"},
            '2 processes need "cpu", or "cuda" with a GPU for each, and torch finds',
        ),
        ({"processes": "Auto"}, "use the flag `coev train --processes auto`"),
        ({"processes": 2, "reward_transform": lambda reward, lock=threading.Lock(): reward}, "cannot be sent"),  # noqa: B008
    ],
)
def test_what_cannot_be_shared_is_refused(tmp_path, fields, message):
    with pytest.raises((CoevError, ValueError), match=message):
        quick(tmp_path, **fields)


def test_a_launcher_of_another_size_is_refused(tmp_path, monkeypatch):
    for name, value in {"RANK": "0", "WORLD_SIZE": "3", "MASTER_ADDR": "127.0.0.1"}.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(CoevError, match="processes is 2, but the launcher started 3"):
        quick(tmp_path, processes=2)


@pytest.mark.parametrize(("cores", "threads", "count"), [(1, None, 1), (4, None, 4), (4, 2, 2), (96, None, 8)])
def test_auto_takes_the_cores_that_the_minibatch_has_work_for(monkeypatch, cores, threads, count):
    monkeypatch.setattr(local, "available_cores", lambda: cores)
    config = CoevConfig(**QUICK | {"batch_size": 1024, "threads": threads, "device": "cpu"})
    assert local.processes_for_machine(config) == count
