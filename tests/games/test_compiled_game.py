"""The compiled Nim of envs/, beside its PettingZoo twin, and what `ArrayGame` says to a game's mistakes."""

import json
import re
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

from coev import OVER, ArrayGame, CoevConfig, CoevError, check_game, evaluate, load_agent, load_game, train
from coev.bench import run_command

ENVS = Path(__file__).parents[2] / "envs"
COMPILED, TWIN = f"{ENVS}/compiled_game.py:Nim", f"{ENVS}/own_game.py:env"


def test_the_twins_agree_move_for_move():
    ours, theirs, rows = load_game(COMPILED), load_game(TWIN), np.arange(200)
    experts = load_agent("perfect", ours), load_agent(f"{ENVS}/own_game.py:expert", theirs)
    rng = np.random.default_rng(0)
    seeds = rng.integers(2**64, size=200, dtype=np.uint64)
    with ours.batch(200) as compiled, theirs.batch(200) as twin:
        # Each draws its pile from the seed in its own way, so find the seeds that give ours the twin's piles.
        for batch in (compiled, twin):
            batch.reset(rows, seeds, seeds)
        our_piles, piles = (batch.view(rows).observation().argmax(axis=1) for batch in (compiled, twin))
        assert set(our_piles) == set(piles) == set(range(2, 22))
        compiled.reset(rows, seeds[(piles[:, None] == our_piles).argmax(axis=1)], seeds)
        while len(live := np.flatnonzero(twin.mover != OVER)):
            mine, its = compiled.view(live), twin.view(live)
            assert np.array_equal(mine.observation(), its.observation()) and np.array_equal(mine.mask(), its.mask())
            assert np.array_equal(experts[0].act(mine), experts[1].act(its))
            actions = (rng.random(its.mask().shape) * its.mask()).argmax(axis=1)
            for batch in (compiled, twin):
                batch.step(live, actions)
            for name in ("mover", "returns", "outcomes", "moves"):
                assert np.array_equal(getattr(compiled, name), getattr(twin, name)), name


def test_it_trains_on_its_own_defaults_to_beat_random_and_plays_its_twin(tmp_path):
    config = CoevConfig(game=COMPILED, total_steps=100_000, threads=1, curve_points=2, out_dir=tmp_path)
    result = train(config, progress=False)
    assert result.benchmark == "perfect" and result.eval["random"].win_rate > 0.85
    assert evaluate(tmp_path, "random", TWIN, 200).win_rate > 0.8


def test_it_passes_the_check_and_brings_a_statistic_and_words(capsys):
    check_game(f"{COMPILED}:most_stones=30")
    # From two or three stones, the first to move takes them all.
    grade = evaluate("perfect", "perfect", f"{COMPILED}:most_stones=3", 2000)
    assert grade.full_take_rate == pytest.approx(1 / 4, abs=0.03) and grade.rules == {"most_stones": 3}
    run_command("replay", "perfect", "random", "--game", f"{COMPILED}:most_stones=2")
    assert "Stones in the pile: 2\n   and plays: take 2" in capsys.readouterr().out


def test_the_benchmark_compares_with_the_twins_best_setting(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ENVS)
    script = runpy.run_path(str(ENVS / "bench_compiled_game.py"))
    rates = iter([1, 1, 900, 30, 45, 20, 10])  # Two runs that compile, and then one round.
    monkeypatch.setitem(script["main"].__globals__, "steps_per_second", lambda *_: next(rates))
    monkeypatch.setattr(sys, "argv", ["bench_compiled_game.py"])
    script["main"](rounds=1, out=tmp_path / "speed.json")
    assert list(json.loads((tmp_path / "speed.json").read_text())["ratios"].values()) == [30, 20]


@pytest.mark.parametrize(
    ("name", "fields", "least"), [("FullRace", {"reward": {"exact": 2, "climb": 0.1}}, 0.5), ("Coin", {}, 0.99)]
)
def test_the_guides_games_pass_the_check_and_are_learned(name, fields, least, tmp_path):
    blocks = re.findall(r"```python\n(.*?)```", (ENVS.parent / "docs/compiled-game.md").read_text(), re.DOTALL)
    (tmp_path / "guide.py").write_text("\n".join(blocks))
    check_game(game := f"{tmp_path}/guide.py:{name}")
    small = {"total_steps": 2048, "threads": 1, "curve_points": 1, "learning_rate": 0.01}
    result = train(CoevConfig(game=game, out_dir=tmp_path / "run", **small, **fields), progress=False)
    assert result.eval["random"].win_rate > least


class OneMove(ArrayGame):
    name, num_seats, num_actions, observation_size = "one move", 2, 2, 1
    state = np.dtype([("coin", np.int64)])

    def start(self, states, rows, seeds):
        states["coin"][rows] = seeds % 2

    def play(self, states, rows, actions):
        states["mover"][rows] = OVER

    def observe(self, states, rows, seats, observations, masks):
        assert len(rows)
        observations[:, 0], masks[:] = states["coin"][rows], True


def test_a_game_is_never_asked_to_observe_no_rows():
    assert evaluate("random", "random", OneMove, 4).mean_length == 1


@pytest.mark.parametrize(
    ("members", "cause"),
    [
        ({"state": np.int64}, "`state` must be a structured dtype"),
        ({"state": {"coin": int}}, "`state` must be a structured dtype"),
        ({"state": [("mover", np.int64)]}, 'coev adds the field "mover" itself'),
        ({"play": lambda self, states, *_: states["mover"].fill(2)}, "`mover` must be a seat or OVER, not 2"),
        ({"play": lambda self, states, *_: states["truncated"].fill(True)}, "also set its `mover` to OVER"),
    ],
)
def test_a_games_mistake_is_named(members, cause):
    with pytest.raises(CoevError, match=f"^one move: .*{cause}"):
        evaluate("random", "random", type("Broken", (OneMove,), members), 4)
