"""A stored result comes back only for the code and the weights that made it, and never without a word."""

import argparse
import json
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path
from textwrap import dedent

import numpy as np
import pytest
from training_tools import QUICK, quick

from coev import CoevConfig, CoevError, load_agent, load_game, train
from coev.support.fingerprints import fingerprint

SOURCE = """
import functools, logging, time
from dataclasses import dataclass
import numba
import numpy as np
import rules

PRIZE = 1
TABLE = {"a": [1, 2], "b": np.array([3.0, 4.0])}
UNUSED = 5
LOG, RANDOM, CALLS, COUNT = logging.getLogger(), np.random.default_rng(), [], 0

@dataclass
class Stakes:
    high: float = 6

@functools.cache
def payout():
    return PRIZE

@numba.njit
def doubled(x):
    return x * 2

class Base:
    bonus = 7

class Gift(Base):
    \"""A game.\"""
    stakes = Stakes()

    @property
    def fee(self):
        return 8

    def step(self, scale=9):
        global COUNT
        from late import TAX
        COUNT += 1
        CALLS.append(time.time())
        LOG.debug(RANDOM.random())
        return payout() + TABLE["a"][0] + doubled(1) + rules.limit() + TAX + ("x" in {"x", "y", "z"})

def env():
    return Gift()
"""
FILES = {
    "gift.py": SOURCE,
    "rules.py": "MOST = 10\nOTHER = 11\ndef limit():\n    return MOST\n",
    "late.py": "TAX = 12\n",
}


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def edited(old="", new=""):
        assert any(old in text for text in FILES.values())
        for name, text in FILES.items():
            (tmp_path / name).write_text(text.replace(old, new, 1))
            sys.modules.pop(name.removesuffix(".py"), None)
        return __import__("gift").env

    yield edited
    for name in FILES:
        sys.modules.pop(name.removesuffix(".py"), None)


@pytest.mark.parametrize(
    ("old", "new", "part"),
    [
        ("PRIZE = 1", "PRIZE = 1.0", "PRIZE"),
        ("return PRIZE", "return PRIZE + 4", "payout"),
        ("[3.0, 4.0]", "[3.0, 4.5]", "TABLE"),
        ("x * 2", "x * 3", "doubled"),
        ("bonus = 7", "bonus = 0", "Base"),
        ("return 8", "return 0", "Gift.fee"),
        ("scale=9", "scale=0", "Gift.step"),
        ("high: float = 6", "high: float = 0", "Stakes"),
        ("MOST = 10", "MOST = 0", "MOST"),
        ("TAX = 12", "TAX = 0", "TAX"),
        ("[], 0", "[], 100", "COUNT"),
    ],
)
def test_an_edit_to_anything_that_the_code_reaches_is_seen_and_named(load, old, new, part):
    before, after = fingerprint(load()), fingerprint(load(old, new))
    assert before[part] != after[part]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("UNUSED = 5", "UNUSED = 0"),
        ("OTHER = 11", "OTHER = 0"),
        ("A game.", "Words."),
        ("def env", "# Note\n\ndef env"),
    ],
)
def test_an_edit_that_the_code_cannot_reach_is_not(load, old, new):
    assert fingerprint(load()) == fingerprint(load(old, new))


def test_running_the_code_changes_nothing_and_nor_does_another_process(load, tmp_path):
    before = fingerprint(env := load())
    env().step()
    assert fingerprint(env) == before
    program = "import gift, json; from coev.support.fingerprints import *; print(json.dumps(fingerprint(gift.env)))"
    assert json.loads(subprocess.check_output([sys.executable, "-B", "-c", program], cwd=tmp_path)) == before


class Scaled:
    def __init__(self, factor):
        self.factor, self.calls = factor, 0

    def __call__(self, reward):
        self.calls += 1
        self.last = reward
        return self.factor * reward


def closure(captured):
    return lambda reward: reward * captured[0]


def from_flags(args):
    return lambda reward: reward * args.factor


@pytest.mark.parametrize(
    "make",
    [
        Scaled,
        lambda factor: Scaled(factor).__call__,
        lambda factor: closure([factor]),
        lambda factor: closure(np.array([factor])),
        lambda factor: partial(lambda reward, by: reward * by[0], by={0: factor}),
        lambda factor: from_flags(argparse.Namespace(factor=factor, started=np.random.rand())),
    ],
)
def test_a_run_follows_what_its_function_captures(tmp_path, make):
    first = quick(tmp_path, total_steps=256, reward_transform=(function := make(2)))
    assert quick(tmp_path, total_steps=256, reward_transform=function) == first
    assert quick(tmp_path, total_steps=256, reward_transform=make(2)) == first
    with pytest.raises(CoevError, match="its reward_transform has changed"):
        quick(tmp_path, total_steps=256, reward_transform=make(3))


@pytest.mark.slow
def test_an_edited_game_is_refused_until_it_is_overwritten(tmp_path, start_coev):
    game = dedent("""
        from gymnasium import spaces
        from pettingzoo import ParallelEnv
        PRIZE = 1
        class Gift(ParallelEnv):
            possible_agents = ["solo"]
            def observation_space(self, agent): return spaces.Discrete(1)
            def action_space(self, agent): return spaces.Discrete(2)
            def reset(self, seed=None, options=None):
                self.agents = ["solo"]
                return {"solo": 0}, {"solo": {}}
            def step(self, actions):
                self.agents = []
                return {"solo": 0}, {"solo": PRIZE}, {"solo": True}, {"solo": False}, {"solo": {}}
    """)

    def run(source, *more):
        (tmp_path / "gift.py").write_text(source)
        words = "train --game gift.py:Gift --steps 128 --set eval_games=4 --set selection_games=4 --out run"
        process = start_coev(*words.split(), *more, cwd=tmp_path)
        return *process.communicate(), process.returncode

    assert "mean return of +1.000" in run(game)[0]
    (tmp_path / "run/notes.txt").write_text("mine")
    _, errors, status = run(edited := game.replace("PRIZE = 1", "PRIZE = 5.0"))
    assert (status, errors.count("\n")) == (2, 1) and "its game has changed, in PRIZE" in errors
    assert "mean return of +5.000" in run(edited, "--overwrite")[0]
    assert (tmp_path / "run/notes.txt").read_text() == "mine"


def test_a_stored_result_is_announced(tmp_path, capsys):
    quick(tmp_path, total_steps=256)
    assert not capsys.readouterr().err
    quick(tmp_path, total_steps=256)
    assert "this is its stored result" in capsys.readouterr().err


def test_a_search_is_another_agent_once_its_network_has_changed(tmp_path):
    def searcher(name):
        shutil.copy(load_game("gin").experts[name].path, file)
        return fingerprint(load_agent(f"ismcts:prior={file}"))

    file = tmp_path / "prior.safetensors"
    assert searcher("ace") == searcher("ace") != searcher("champion")


@pytest.mark.parametrize("released", [False, True], ids=["with a digest", "without"])
@pytest.mark.parametrize("damage", ["cut short", "swapped", "gone"])
def test_a_result_is_not_given_without_the_model_that_it_grades(tmp_path, damage, released):
    first, model = quick(tmp_path / "a", total_steps=256), tmp_path / "a/model.safetensors"
    if released:
        (tmp_path / "a/result.json").write_text(first.model_dump_json(exclude={"digests"}))
        assert quick(tmp_path / "a", total_steps=256).eval == first.eval
    if damage == "swapped":
        shutil.copy(quick(tmp_path / "b", total_steps=256, seed=1).out_dir / model.name, model)
    elif damage == "gone":
        model.unlink()
    else:
        model.write_bytes(model.read_bytes()[:-100])
    with pytest.raises(CoevError, match=r"model\.safetensors (is damaged|that it grades is gone)"):
        quick(tmp_path / "a", total_steps=256)
    config = CoevConfig(**QUICK | {"total_steps": 256}, out_dir=tmp_path / "a")
    assert train(config, progress=False, overwrite=True).digests == first.digests


def test_a_folder_that_recorded_no_code_says_so(tmp_path, capsys):
    quick(tmp_path, total_steps=256, reward_transform=Scaled(2))
    manifest = Path(tmp_path, "run.json")
    manifest.write_text(
        json.dumps({key: json.loads(manifest.read_text())[key] for key in ("format", "config", "weights")})
    )
    quick(tmp_path, total_steps=256, reward_transform=Scaled(2))
    assert "edits to your code cannot be seen" in capsys.readouterr().err
