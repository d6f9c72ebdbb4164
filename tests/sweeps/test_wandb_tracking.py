"""The real W&B client, offline. Its server address is a closed port on loopback, so nothing can leave."""

import json
import os
import signal
import socket

import pytest
from sweep_tools import freeze, read

from coev import CoevConfig, train
from coev.training.reporting import wandb_client
from coev.training.reporting.metrics import read_metrics

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def isolated_wandb(tmp_path, monkeypatch):
    pytest.importorskip("wandb")
    for name in [name for name in os.environ if name.startswith("WANDB_")]:
        monkeypatch.delenv(name)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        settings = {
            "MODE": "offline",
            "ERROR_REPORTING": "false",
            "BASE_URL": f"http://127.0.0.1:{closed.getsockname()[1]}",
        }
        for name, value in (settings | dict.fromkeys(("CONFIG_DIR", "CACHE_DIR", "DATA_DIR"), tmp_path)).items():
            monkeypatch.setenv(f"WANDB_{name}", str(value))
        monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
        yield


@pytest.fixture
def sweep(tmp_path):
    return freeze(tmp_path, "", 'wandb = "team/games"\n[cells.a]')


def config_of(sweep):
    return CoevConfig.parse(sweep.runs[0].config | {"out_dir": sweep.runs[0].folder.path})


def records(file):
    """W&B's own log of a session: a 7-byte header, and then LevelDB's blocks of 32 KB."""
    from wandb.proto.wandb_internal_pb2 import Record

    data, at, payload = file.read_bytes(), 7, b""
    while at + 7 <= len(data):
        if (room := -at % 32768) < 7:
            at += room
        length, kind = int.from_bytes(data[at + 4 : at + 6], "little"), data[at + 6]
        payload, at = payload + data[at + 7 : at + 7 + length], at + 7 + length
        if kind in (1, 4):  # A whole record, or the last part of one.
            yield Record.FromString(payload)
            payload = b""


def table(items):
    return {item.key or ".".join(item.nested_key): json.loads(item.value_json) for item in items}


def test_config_curve_and_grades_are_logged_under_one_id_across_a_resume(sweep, start_coev):
    with pytest.raises(KeyboardInterrupt):
        train(config_of(sweep), progress=False, on_update=lambda _: signal.raise_signal(signal.SIGUSR1))
    assert start_coev("sweep", "task", sweep.path, 0).wait() == 0

    folder = sweep.runs[0].folder
    first, second = (list(records(file)) for file in sorted(folder.path.glob("wandb/offline-run-*/*.wandb")))
    before, run = (next(record.run for record in session if record.HasField("run")) for session in (first, second))
    assert run.run_id == before.run_id
    assert (run.entity, run.project, run.run_group, run.display_name) == ("team", "games", "my sweep", "a_s0")
    assert table(run.config.update)["total_steps"] == 256
    result = read(folder.result)
    rows = [table(record.history.item) for record in (*first, *second) if record.HasField("history")]
    updates = read_metrics(folder.metrics)
    assert [(row["_step"], row["train/entropy"]) for row in rows] == [(one["steps"], one["entropy"]) for one in updates]
    curve = [row for row in rows if "curve/mean_return" in row]
    assert [(point["_step"], point["curve/mean_return"]) for point in curve] == [
        (point["steps"], point["mean_return"]) for point in result["curve"]
    ]
    summary = table(item for record in second for item in record.summary.update)
    assert summary["final/gold/mean_return"] == result["eval"]["gold"]["mean_return"]
    assert summary["final/random/games"] == 20


def test_missing_key_neither_prompts_in_a_terminal_nor_costs_the_run(sweep, start_coev, monkeypatch):
    monkeypatch.delenv("WANDB_MODE")
    keyboard, terminal = os.openpty()
    try:
        assert start_coev("sweep", "task", sweep.path, 0, stdin=terminal).wait(240) == 0
    finally:
        os.close(keyboard)
        os.close(terminal)
    assert sweep.runs[0].folder.result.exists()
    assert "training goes on without W&B" in (sweep.path / "a_s0/log.txt").read_text()


@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGSTOP])
def test_wandb_that_dies_or_hangs_does_not_cost_the_run(sweep, monkeypatch, fate):
    monkeypatch.setattr(wandb_client, "_UPLOAD_SECONDS", 0.1)
    started, popen = [], wandb_client.subprocess.Popen

    def start_and_break(command, **options):
        process = popen(command, **options)
        if "coev.training.reporting.wandb_process" in command:
            process.send_signal(fate)
            started.append(process)
        return process

    monkeypatch.setattr(wandb_client.subprocess, "Popen", start_and_break)
    assert train(config_of(sweep), progress=False).steps == 256
    assert [process.returncode for process in started] == [-signal.SIGKILL]
