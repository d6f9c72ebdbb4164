"""The learner for equilibria."""

import json
import runpy
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import torch
from training_tools import advance, new_run

from coev import OVER, ArrayGame, CoevConfig, CoevError, exploit, load_agent, make_player, train
from coev.sweep.grid import read_grid
from coev.training.mmd.distinct import DistinctRows
from coev.training.state import restore_state, save_state

pytest.importorskip("pyspiel")
KUHN = "openspiel:kuhn_poker"
BRIEF = {"selection_games": 2, "eval_games": 2, "curve_points": 1, "threads": 1}


class Relay(ArrayGame):
    """Seats move in the order 0, 1, 1, 0, 1. Move n pays n to the first seat and -10 n to the second."""

    name, num_seats, num_actions, observation_size = "relay", 2, 1, 5

    def __init__(self, cut=False):
        self.state, self.cut = [("turn", np.int64)], cut

    def start(self, states, rows, seeds):
        pass

    def play(self, states, rows, actions):
        states["turn"][rows] += 1
        states["returns"][rows] += states["turn"][rows, None] * [1, -10]
        states["mover"][rows] = np.array([0, 1, 1, 0, 1, OVER])[states["turn"][rows]]
        states["truncated"][rows] = self.cut & (states["turn"][rows] == 5)

    def observe(self, states, rows, seats, observations, masks):
        observations[:], masks[:] = states["turn"][rows, None] == np.arange(5), True


@pytest.mark.parametrize("cut", [False, True])
def test_each_seat_is_paid_up_to_its_own_next_move_and_no_decision_is_lost(cut):
    run = new_run(game=Relay(cut), algo="mmd", n_envs=4, n_steps=3, gae_lambda=0, gamma=0.5)
    collector, critic = run.learner._collector, run.learner._network.value_net[-1]
    with torch.no_grad():
        critic.weight[:], critic.bias[:] = 0, 8
    run.matchmaker.begin_rollout(0, 1)
    collector.start()
    counts, returns = np.zeros(5), {}
    for _ in range(5):  # Three games, which rollouts cut at every point.
        rollout = collector.collect(0, lambda: True)
        turns = rollout.inputs[:, :5].argmax(dim=1).tolist()
        counts[turns] += rollout.counts.numpy()
        returns |= dict(zip(turns, rollout.returns.tolist(), strict=True))
    left = 4 * cut
    assert returns == {0: 1 + 2 + 3 + 4, 1: -10 - 20 + 4, 2: -30 - 40 + 4, 3: 4 + 5 + left, 4: -50 + left}
    assert counts.tolist() == [12] * 5


def test_distinct_rows_are_numbered_as_they_first_come():
    rows = np.random.default_rng(0).integers(0, 3, (2000, 5)).astype(np.float32)
    table, first = DistinctRows(len(rows), 5), {}
    numbers = np.concatenate([table.add(part) for part in np.split(rows, 4)])
    assert numbers.tolist() == [first.setdefault(row.tobytes(), len(first)) for row in rows]
    assert (table.rows[numbers] == rows).all()


@pytest.mark.slow
def test_it_nears_kuhns_equilibrium_and_its_agent_samples(tmp_path, coev):
    flags = [f"--set={name}={value}" for name, value in BRIEF.items()]
    done = coev("train", "--game", KUHN, "--steps", "1e6", "--out", tmp_path, *flags)
    found = exploit(tmp_path, KUHN).exploitability
    assert found < 0.04 and f"exploitability is {found:.3f}" in done.stdout
    assert exploit(f"{tmp_path}:sample=false", KUHN).exploitability > 0.1
    # In every equilibrium the second seat calls a bet with the queen a third of the time.
    state = pytest.importorskip("pyspiel").load_game("kuhn_poker").new_initial_state().child(0).child(1).child(1)
    shown = {"observation": np.array(state.information_state_tensor()), "action_mask": [1, 1]}
    assert make_player(tmp_path, KUHN).probabilities(shown)[1] == pytest.approx(1 / 3, abs=0.15)
    update = json.loads((tmp_path / "metrics.jsonl").read_text().splitlines()[-1])
    assert all(update[name] > 0 for name in ("entropy", "approx_kl", "value_loss", "magnet_kl"))


def test_an_agent_that_was_graded_by_its_best_move_plays_it(tmp_path):
    result = train(CoevConfig(game=KUHN, total_steps=64, eval_sample=False, out_dir=tmp_path, **BRIEF), progress=False)
    assert exploit(tmp_path, KUHN).exploitability == pytest.approx(result.curve[-1].exploitability)


def test_it_is_the_default_only_where_it_suits_and_nothing_stored_changes(tmp_path):
    def algo(**fields):
        return CoevConfig(**fields).algo

    assert [algo(game=game) for game in ("leduc", KUHN, "openspiel:matrix_rps")] == ["mmd"] * 3
    others = ("gin", "openspiel:tic_tac_toe", "openspiel:kuhn_poker(players=3)", "openspiel:tiny_hanabi")
    assert {algo(game=game) for game in others} == {"ppo"}
    meant_for_ppo = [{"network": "lstm"}, {"curriculum": {"sample": False}}, {"algo_options": {"verbose": 0}}]
    assert {algo(game="leduc", **fields) for fields in meant_for_ppo} == {"ppo"}
    assert algo(game="leduc", algo_options={"Magnet": 0.1}) == "mmd"
    with pytest.raises(ValueError, match='did you mean "magnet"'):
        algo(game="leduc", algo_options={"magnett": 0.1})

    (tmp_path / "recipe.toml").write_text('game = "leduc"')
    (tmp_path / "grid.toml").write_text('[base]\ngame = "leduc"')
    stored = CoevConfig.from_recipe(tmp_path / "recipe.toml")
    assert (stored.algo, stored.total_steps, stored.network.hidden, stored.ent_coef) == ("ppo", 1e6, (64, 64), 0.1)
    assert read_grid(tmp_path / "grid.toml").cells[0].config.algo == "ppo"
    fields = BRIEF | {"game": KUHN, "total_steps": 256, "out_dir": tmp_path / "run"}
    assert train(CoevConfig(algo="ppo", **fields), progress=False) == train(CoevConfig(**fields), progress=False)


def test_a_resumed_run_has_the_learner_the_magnet_and_the_average(tmp_path):
    first, second = (new_run(game=KUHN) for _ in range(2))
    advance(first, 3)
    save_state(first, tmp_path / "state")
    restore_state(second, tmp_path / "state")
    parts = ("_network", "_magnet", "_average")
    before, after = ([getattr(run.learner, part).actor[0].weight for part in parts] for run in (first, second))
    assert all(map(torch.equal, before, after)) and len({weight.sum().item() for weight in before}) == 3
    advance(second)
    assert second.learner.state_dict()["updates"] == 4


def test_it_takes_a_users_network_and_loss(tmp_path):
    mine = runpy.run_path(str(Path(__file__).parents[1] / "extending/mine.py"))
    fields = {"network": mine["Net"], "extra_loss": mine["pull"], "total_steps": 8192, "n_envs": 32}
    train(CoevConfig(game=KUHN, algo="mmd", learning_rate=0.03, out_dir=tmp_path, **BRIEF, **fields), progress=False)
    player = make_player(load_agent(tmp_path, KUHN, network=mine["Net"]), KUHN)
    king_is_called = {"observation": np.array([0, 1, 0, 0, 1, 0, 1, 0, 0, 0, 0]), "action_mask": [1, 1]}
    assert player.probabilities(king_is_called)[0] > 0.5  # Only the loss could make it fold the king.


@pytest.mark.parametrize(
    "fields",
    [
        {"game": "gin", "network": {"hidden": [4], "privileged_critic": True}},
        {"game": "openspiel:tiny_bridge_4p", "teams": [[0, 2], [1, 3]]},
        {"game": "tictactoe", "curriculum": {"stages": [{"opponents": {"self": 1, "pool": 1, "random": 1}}]}},
    ],
    ids=lambda fields: fields["game"],
)
def test_it_trains_in_other_games_and_against_other_opponents(tmp_path, fields):
    result = train(CoevConfig(algo="mmd", total_steps=1024, out_dir=tmp_path, **BRIEF, **fields), progress=False)
    assert result.steps == 1024
    assert set(result.opponents) <= {"self", "pool", "random"} and ("pool" in result.opponents) == (
        "curriculum" in fields
    )


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"network": "lstm"}, "an lstm needs"),
        ({"algo_options": {"magnett": 1}}, 'did you mean "magnet"'),
        ({"n_steps": 2}, "give 3 or more"),
    ],
)
def test_what_it_cannot_do_is_refused(tmp_path, fields, cause):
    with pytest.raises(CoevError, match=cause):
        train(CoevConfig.parse({"game": KUHN, "algo": "mmd", "out_dir": tmp_path} | fields))


def test_a_run_keeps_a_snapshot_for_each_point_of_its_curve(tmp_path):
    def stop(update):
        if update.steps == 640:
            raise InterruptedError

    config = CoevConfig(
        game=KUHN, total_steps=1024, keep_snapshots=True, out_dir=tmp_path, **BRIEF | {"curve_points": 4}
    )
    with suppress(InterruptedError):
        train(config, callbacks=[stop], progress=False)
    result = train(config, progress=False)
    assert result.resumed_at == [640] and len(list((tmp_path / "snapshots").iterdir())) == 4
    for point in result.curve:
        assert exploit(tmp_path / f"snapshots/{point.steps}.safetensors", KUHN).exploitability == point.exploitability
