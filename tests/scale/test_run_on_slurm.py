"""One run in several tasks of a real SLURM job."""

import os
import shutil
import signal
import sys
from pathlib import Path

import psutil
import pytest
from loopback_slurm import PROGRAMS, jobs, loopback_cluster, say
from sweep_tools import read, wait_for

SCRIPT = Path(__file__).parents[2] / "slurm/train.slurm"

pytestmark = [
    pytest.mark.slow,
    pytest.mark.long,
    pytest.mark.skipif(not all(map(shutil.which, PROGRAMS)), reason="needs slurmctld, slurmd, slurm-client and munge"),
    pytest.mark.skipif(os.name != "posix" or os.geteuid() != 0, reason="only root can start slurmd"),
]


def test_a_warning_saves_and_requeues_a_job_and_a_killed_task_ends_it(tmp_path, monkeypatch, coev):
    monkeypatch.chdir(tmp_path)
    for name, value in {"PYTHON": sys.executable, "MASTER_ADDR": "127.0.0.1", "GLOO_SOCKET_IFNAME": "lo"}.items():
        monkeypatch.setenv(name, value)
    out = tmp_path / "it's a $run"
    Path("enough.py").write_text("def stop(update):\n    return not __import__('os').path.exists('enough')\n")
    words = [
        "--game=tictactoe",
        "--steps=1e9",
        "--set=callbacks=['enough.py:stop']",
        "--set=eval_games=20",
        "--out",
        out,
    ]

    def updates():
        return (out / "metrics.jsonl").read_text().count("\n") if (out / "metrics.jsonl").exists() else 0

    with loopback_cluster(monkeypatch.setenv) as cluster:
        job = say("sbatch", "--parsable", "--ntasks=2", SCRIPT, *words)
        wait_for(updates)
        say("scancel", "--signal=USR1", f"{job}.0")
        wait_for(lambda: jobs(states="PENDING"), seconds=30)
        before = updates()
        assert read(out / "progress.json")["steps"] == 4096 * before
        wait_for(lambda: updates() > before)  # SLURM may lose a requeued job that is made to start at once.
        processes = psutil.process_iter(["cmdline"], ad_value=[])  # A zombie has no command line.
        tasks = [one for one in processes if one.info["cmdline"][:1] == [sys.executable]]
        tasks = [one for one in tasks if one.info["cmdline"][-1] == str(out)]
        assert {one.environ()["SLURM_CONF"] for one in tasks} == {str(cluster.conf)}
        next(one for one in tasks if one.environ()["RANK"] == "1").send_signal(signal.SIGKILL)
        wait_for(lambda: jobs(states="FAILED") == [job], seconds=30)

    assert "Resuming a saved run" in Path(f"slurm-{job}.out").read_text()
    saved = read(out / "progress.json")["steps"]  # The warning's save, if the kill came in the middle of an update.
    Path("enough").touch()
    assert "Resumed, and trained" in coev("train", *words).stdout
    resumed_at = read(out / "result.json")["resumed_at"]
    assert (resumed_at[0], resumed_at[-1]) == (4096 * before, saved)
