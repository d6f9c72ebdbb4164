import os
import signal
import subprocess
import sys
import time
import traceback
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file
from shaped_games import Cues, Knockout

from coev import CoevError
from coev.games.registry import load_game

pytestmark = pytest.mark.slow
ROWS = np.arange(4)


def recording_pids(folder, step):
    """An env function whose envs each leave their process's id in `folder`, and call `step` to move."""
    folder.mkdir()

    def env_fn():
        (folder / str(os.getpid())).touch()
        return type("Recorded", (Cues,), {"step": step})()

    return env_fn


def workers_in(folder, parent=None):
    return {int(path.name) for path in folder.iterdir()} - {parent or os.getpid()}


def is_running(pid):
    try:
        os.kill(pid, 0)
        stat = Path(f"/proc/{pid}/stat")
        return not (stat.exists() and stat.read_text().rpartition(")")[2].split()[0] == "Z")
    except (ProcessLookupError, FileNotFoundError):
        return False


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_the_number_of_workers_changes_no_weight(quick_train):
    def noisy():
        print("an env may print")
        return Knockout()

    alone, shared = (quick_train(f"with{workers}", env_fn=noisy, workers=workers) for workers in (0, 3))
    assert alone.opponents == shared.opponents
    np.testing.assert_equal(*(load_file(result.out_dir / "last.safetensors") for result in (alone, shared)))


def test_an_error_in_a_worker_keeps_its_type_and_traceback_and_leaves_no_process(quick_train, tmp_path):
    def fumbling_step(self, action):
        raise ZeroDivisionError("the rules divide by zero")

    with pytest.raises(ZeroDivisionError, match="the rules divide by zero") as caught:
        quick_train(env_fn=recording_pids(tmp_path / "pids", fumbling_step), workers=2)
    assert "in fumbling_step" in "".join(traceback.format_exception(caught.value))
    workers = workers_in(tmp_path / "pids")
    assert len(workers) == 2 and not any(map(is_running, workers))


def test_a_worker_that_dies_is_reported_with_its_status(quick_train, tmp_path):
    with pytest.raises(RuntimeError, match="died with status 7"):
        quick_train(env_fn=recording_pids(tmp_path / "pids", lambda *_: os._exit(7)), workers=1)


def test_an_env_that_exits_in_a_worker_is_an_error(quick_train, tmp_path):
    with pytest.raises(CoevError, match=r"called sys.exit\(0\)"):
        quick_train(env_fn=recording_pids(tmp_path / "pids", lambda *_: sys.exit(0)), workers=1)


def test_workers_outlast_a_schedulers_warning_and_end_with_their_batch(tmp_path):
    with load_game(recording_pids(tmp_path / "pids", Cues.step)).batch(4, workers=1) as batch:
        (worker,) = workers_in(tmp_path / "pids")
        for warning in (signal.SIGTERM, signal.SIGUSR1):
            os.kill(worker, warning)
        batch.reset(ROWS, ROWS.astype(np.uint64), ROWS.astype(np.uint64))
        assert (batch.mover == 0).all()
    assert not is_running(worker)


def test_a_stuck_worker_ends_when_its_parent_is_killed(tmp_path):
    """The script has no `__main__` guard, and its env is a class of its own."""
    (tmp_path / "pids").mkdir()
    script = tmp_path / "script.py"
    script.write_text(f"""
import os, pathlib, sys, time
import numpy as np
sys.path.append({str(Path(__file__).parent)!r})
from shaped_games import NoMask
from coev.games.registry import load_game

class Stuck(NoMask):
    def step(self, action):
        pathlib.Path({str(tmp_path / "pids")!r}, str(os.getpid())).touch()
        time.sleep(120)

batch, rows = load_game(Stuck).batch(2, workers=2), np.arange(2)
batch.reset(rows, rows.astype(np.uint64), rows.astype(np.uint64))
batch.step(rows, rows)
""")
    with subprocess.Popen([sys.executable, script]) as parent:
        try:
            wait_until(lambda: len(workers_in(tmp_path / "pids")) == 2)
        finally:
            parent.kill()
    wait_until(lambda: not any(map(is_running, workers_in(tmp_path / "pids"))))


def test_an_env_function_that_cannot_be_sent_is_refused_with_the_way_out():
    unsendable = (number for number in range(3))
    with pytest.raises(CoevError, match="set workers = 0"):
        load_game(lambda: unsendable and Cues()).batch(2, workers=1)
