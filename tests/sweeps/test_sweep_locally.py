"""Sweeps on this machine, with real processes and real signals."""

import os
import signal

import pytest
from sweep_tools import (
    ALWAYS_FAILS,
    LONG_ENOUGH_TO_CATCH,
    attempts_at,
    freeze,
    land,
    process_with,
    read,
    statuses,
    wait_for,
    write_grid,
)

from coev import CoevConfig, train
from coev.sweep.attempts import Attempts

pytestmark = [pytest.mark.slow, pytest.mark.long]


def test_killing_the_whole_sweep_loses_no_finished_run(coev, start_coev, tmp_path):
    out = tmp_path / "my sweep"
    grid = write_grid(tmp_path, cells=f"[cells.short]\n[cells.long]\n{LONG_ENOUGH_TO_CATCH}", name="my grid.toml")
    command = ("sweep", "run", grid, "--out", out, "--jobs", 1)
    sweep = start_coev(*command, start_new_session=True)
    wait_for((out / "long_s0/progress.json").exists)
    os.killpg(sweep.pid, signal.SIGKILL)
    wait_for(lambda: statuses(coev, out)["long_s0"]["state"] == "stopped")
    assert 0 < statuses(coev, out)["long_s0"]["progress"] < 1
    finished = (out / "short_s0/result.json").read_bytes()

    done = coev(*command)
    assert done.returncode == 0 and "2 runs: 2 done" in done.stdout
    assert (out / "short_s0/result.json").read_bytes() == finished
    assert [run["attempts"] for run in statuses(coev, out).values()] == [1, 2]
    result = read(out / "long_s0/result.json")
    assert result["resumed_at"][0] > 0 and result["threads"] == 1
    assert not os.path.isabs(result["config"]["out_dir"])  # noqa: PTH117
    assert "2 finished runs" in (out / "report.html").read_text()


def test_a_cell_may_ask_for_processes(coev, tmp_path):
    grid, out = write_grid(tmp_path, cells="[cells.pair]\nprocesses = 2"), tmp_path / "out"
    assert coev("sweep", "run", grid, "--out", out).returncode == 0
    result = read(out / "pair_s0/result.json")
    assert (result["processes"], result["threads"]) == (2, 1)


def test_interrupt_saves_the_runs_in_progress_and_starts_no_more(coev, start_coev, tmp_path):
    out = tmp_path / "out"
    grid = write_grid(tmp_path, "seeds = [0, 1]", "[cells.a]\ntotal_steps = 1e9")
    sweep = start_coev("sweep", "run", grid, "--out", out, "--jobs", 1, start_new_session=True)
    wait_for((out / "a_s0/progress.json").exists)
    assert statuses(coev, out)["a_s0"]["state"] == "running"
    os.killpg(sweep.pid, signal.SIGINT)  # As Ctrl-C does.
    assert "same command again" in sweep.communicate()[1] and sweep.returncode == 130
    assert [run["state"] for run in statuses(coev, out).values()] == ["stopped", "waiting"]
    assert attempts_at(out / "a_s0")[0]["outcome"] == "stopped"


def test_failures_are_named_with_their_causes_and_do_not_stop_the_rest(coev, start_coev, tmp_path):
    cells = f"[cells.killed]\ntotal_steps = 1e9\n[cells.bad]\n{ALWAYS_FAILS}\n[cells.good]"
    frozen = freeze(tmp_path, "", cells)
    land(frozen.runs[2], 0.5)
    sweep = start_coev("sweep", "run", tmp_path / "grid.toml", "--out", frozen.path, "--jobs", 1, "--publish", "exit 3")
    wait_for((frozen.path / "killed_s0/attempts.json").exists)
    os.kill(process_with("task", frozen.path, 0), signal.SIGKILL)
    said, complained = sweep.communicate()
    assert sweep.returncode == 1 and "publish command failed with status 3" in said
    table = coev("sweep", "status", frozen.path).stdout
    for text in (complained, table, (frozen.path / "report.html").read_text()):
        assert "killed by signal 9" in text and "torch finds no GPU" in text
    assert "3 runs: 2 failed, 1 done" in table


def test_sweep_waits_for_a_run_that_another_process_has(coev, start_coev, tmp_path):
    frozen = freeze(tmp_path, "", "[cells.a]")
    run = frozen.runs[0]
    run.folder.path.mkdir()
    with Attempts(run.folder).lock():
        sweep = start_coev("sweep", "run", tmp_path / "grid.toml", "--out", frozen.path)
        wait_for(lambda: process_with("task", frozen.path, 0))
        land(run, 0.5)
    assert sweep.wait() == 0
    assert statuses(coev, frozen.path)["a_s0"]["attempts"] == 0


def test_task_finds_relative_paths_from_any_folder(start_coev, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first = freeze(tmp_path, "", "[cells.a]").runs[0]
    train(CoevConfig.parse(first.config | {"out_dir": "warm"}), progress=False)
    frozen = freeze(tmp_path, "", '[cells.b]\ninit_model = "warm"')
    assert start_coev("sweep", "task", frozen.path, 1, cwd="/").wait() == 0
    assert read(frozen.path / "b_s0/result.json")["curve"][0]["steps"] == 0  # Only a warm start has that point.


def test_signal_before_the_learning_loop_is_a_clean_stop(start_coev, tmp_path):
    frozen = freeze(tmp_path, "", "[cells.a]\ntotal_steps = 1e9")
    task = start_coev("sweep", "task", frozen.path, 0)
    wait_for((frozen.path / "a_s0/attempts.json").exists)  # It is now importing torch.
    task.send_signal(signal.SIGUSR1)
    assert task.wait() == 128 + signal.SIGUSR1
    assert attempts_at(frozen.path / "a_s0")[0]["cause"] == "stopped by SIGUSR1"
