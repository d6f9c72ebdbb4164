"""A fault gets its own name, in one line, and loses nothing."""

import errno
import os
import signal
import time
import weakref
from contextlib import suppress

import pytest
from training_tools import quick

from coev import CoevError
from coev.support import signals
from coev.support.errors import TrainingInterrupted
from coev.training.curve import Curve


@pytest.mark.parametrize("fields", [{}, {"game": "gin"}, {"algo": "trpo", "learning_rate": 1e30}])
def test_a_run_that_diverges_says_so(tmp_path, fields):
    with pytest.raises(CoevError, match=r"training diverged after .* lower learning_rate"):
        quick(tmp_path, **{"learning_rate": 1e6} | fields)


def test_ctrl_c_in_the_final_grade_says_that_the_training_is_kept(tmp_path, monkeypatch, capsys):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Curve, "final_grades", lambda _: signal.raise_signal(signal.SIGINT))
        quick(tmp_path)
    assert f"the training saved in {tmp_path}" in capsys.readouterr().err
    result = quick(tmp_path)
    assert result.resumed_at == [result.steps]


def test_a_failed_write_names_its_file_and_keeps_the_last_save(tmp_path, monkeypatch):
    def full_disk(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    def fill_the_disk(update):
        if update.steps == 512:
            monkeypatch.setattr(os, "fsync", full_disk)

    with pytest.raises(CoevError, match=r"state\.safetensors: cannot be written \(No space left on device\)$"):
        quick(tmp_path, [fill_the_disk], checkpoint_seconds=0)
    monkeypatch.undo()
    assert quick(tmp_path).resumed_at == [256]


HANG = []


def hangs_when_told(observation):
    if HANG:
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(600)
    return int(observation["action_mask"].argmax())


def test_a_signal_ends_a_run_that_hangs_and_its_updates_are_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(signals, "GRACE_SECONDS", 1.0)
    curriculum = {"stages": [{"opponents": {"test_faults:hangs_when_told": 1}}]}
    with pytest.raises(TrainingInterrupted, match=r"still busy .* 256 steps saved"):
        quick(tmp_path, [HANG.append], curriculum=curriculum)
    HANG.clear()
    assert quick(tmp_path, curriculum=curriculum).resumed_at == [256]


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_a_signal_that_lands_in_a_finalizer_still_stops_the_work():
    with pytest.raises(TrainingInterrupted) as stop, signals.StopAtOnce():
        garbage = set()
        watcher = weakref.ref(garbage, lambda _: signal.raise_signal(signal.SIGUSR1))
        del garbage
        time.sleep(60)
    assert watcher() is None and stop.value.signal_number == signal.SIGUSR1


def test_a_signal_that_a_library_drops_reaches_a_request_that_is_entered_later():
    with signals.StopAtOnce():
        with suppress(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)
        with signals.StopRequest() as later:
            time.sleep(2)  # A second Ctrl-C would raise here.
    assert later.received == signal.SIGINT


def test_a_second_signal_lets_the_tidying_finish():
    tidied = False
    with pytest.raises(TrainingInterrupted) as stop, signals.StopAtOnce():
        try:
            signal.raise_signal(signal.SIGUSR1)
        finally:
            try:
                os.close(-1)  # Tidying often catches errors of its own.
            except OSError:
                signal.raise_signal(signal.SIGTERM)
            tidied = True
    assert tidied and stop.value.signal_number == signal.SIGUSR1


def test_an_agent_that_exits_is_no_success(coev, tmp_path):
    (tmp_path / "quits.py").write_text("import sys\ndef agent(observation):\n    sys.exit(0)\n")
    done = coev("eval", f"{tmp_path}/quits.py:agent", "random", "--game", "tictactoe")
    assert done.returncode == 2 and "quits.py" in done.stderr and "sys.exit" in done.stderr


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"network = {{ kind = 'mlp', hidden = {[8192] * 16} }}", "weights, and the limit is 200,000,000"),
        ("n_epochs = 1e12", "n_epochs: input should be less than or equal to 10000"),
        ("imitation = { teacher = 'gold', epochs = 1e12 }", "less than or equal to 10000"),
        ("seed = " + "[" * 5000 + "]" * 5000, "nested 32 deep at most"),
        ("[" + ".".join("a" * 500) + "]", "nested 32 deep at most"),
        ("total_steps = " + "9" * 5000, "100 digits at most"),
        ("total_steps = 0x" + "f" * 5000, "100 digits at most"),
        ("total_steps = 1e30", "total_steps"),
        ('game = "gin."\nreward.knock = 1', 'unknown game "gin."; did you mean "gin"?'),
        ('game = "gin."\nnetwork.kind = "scorer"', 'unknown game "gin."'),
    ],
    ids=lambda value: value[:24],
)
def test_input_past_a_limit_is_refused_in_one_short_line(coev, tmp_path, text, cause):
    (tmp_path / "recipe.toml").write_text(text)
    done = coev("train", tmp_path / "recipe.toml", "--out", tmp_path / "run")
    assert (done.returncode, done.stderr.count("\n")) == (2, 1) and cause in done.stderr and len(done.stderr) < 400
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("words", ["--steps " + "9" * 5000, "--set seed=" + "[" * 5000], ids=["digits", "brackets"])
def test_a_flag_past_a_limit_is_refused_in_one_short_line(coev, words):
    done = coev("train", *words.split())
    assert (done.returncode, done.stderr.count("\n")) == (2, 1) and len(done.stderr) < 400


@pytest.mark.parametrize("path", ["~no-such-user/x", "a" * 300], ids=["unknown home", "too long"])
@pytest.mark.parametrize("command", ["eval {} gold", "eval mix:{} gold", "tournament {} gold --out cup", "report {}"])
def test_a_path_that_cannot_exist_is_named(coev, tmp_path, monkeypatch, command, path):
    monkeypatch.chdir(tmp_path)
    done = coev(*command.format(path).split())
    assert done.returncode == 2 and path[:15] in done.stderr
