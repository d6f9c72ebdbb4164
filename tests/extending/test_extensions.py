"""A user's own network, loss, algorithm, sampler and callbacks."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from mine import Counting, Net, SameTRPO, newest, pull
from safetensors.torch import load_file
from training_tools import QUICK, quick

from coev import CoevConfig, CoevError, evaluate, load_agent, make_player, train
from coev.training.reporting.tensorboard import tensorboard_log

MINE = Path(__file__).with_name("mine.py")
EMPTY_BOARD = {"observation": np.zeros((3, 3, 2), np.int8), "action_mask": np.ones(9, np.int8)}


def metrics_of(folder):
    return [json.loads(line) for line in (folder / "metrics.jsonl").read_text().splitlines()]


def weights_of(folder):
    return torch.cat([tensor.flatten().float() for tensor in load_file(folder / "last.safetensors").values()])


@pytest.mark.parametrize("algo", ["ppo", "trpo"])
def test_a_users_module_learns_and_reloads_as_it_was_graded(tmp_path, algo):
    result = quick(tmp_path, network=Net, algo=algo, total_steps=12_000, n_envs=64, learning_rate=0.01, eval_games=1000)
    assert result.eval["random"].win_rate > 0.6  # Random play wins 0.44.
    again = evaluate(load_agent(tmp_path, "tictactoe", network=Net), "random", "tictactoe", 1000)
    assert again.mean_length == result.eval["random"].mean_length
    assert metrics_of(tmp_path)[-1]["explained_variance"] > 0


def test_a_checkpoint_names_its_class_and_runs_none_of_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("net.py").write_text(MINE.read_text())
    quick(Path("run"), network={"kind": "net.py:Net", "options": {"width": 8}})
    Path("net.py").write_text("raise SystemExit('it ran')")
    with pytest.raises(CoevError, match=r"the class net\.py:Net.*add :network=net\.py:Net"):
        load_agent("run", "tictactoe")
    assert load_agent(f"run:network={MINE}:Net,sample=true", "tictactoe").network.module.pi.in_features == 8
    with pytest.raises(CoevError, match="do not fit the class"):
        load_agent("run", "tictactoe", network=lambda size, actions, width: Net(size, actions, width + 1))


def test_a_run_of_a_users_module_starts_from_and_plays_against_another(tmp_path):
    quick(tmp_path / "a", network=Net)
    child = quick(tmp_path / "b", network=Net, init_model=tmp_path / "a", benchmark_agent=tmp_path / "a")
    assert child.curve[0].mean_return == 0  # The same weights in both seats.
    named = CoevConfig(game="tictactoe", init_model=f"{tmp_path}/a:network={MINE}:Net")
    assert named.network.kind == f"{MINE}:Net"


class OnlyLogits(torch.nn.Linear):
    pass


class OneLayer(torch.nn.Module):
    def __init__(self, observation_size, num_actions):
        super().__init__()
        self.layer = torch.nn.Linear(observation_size, num_actions + 1)

    def forward(self, observations):
        outputs = self.layer(observations)
        return outputs[:, 1:], outputs[:, 0]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"network": OnlyLogits}, r"must return logits of shape \(3, 9\) and values of shape \(3,\)"),
        ({"network": Net(18, 9)}, "give the class Net, not an instance"),
        ({"network": f"{MINE}:Nett"}, 'did you mean "Net"'),
        ({"network": {"kind": Net, "options": {"depth": 2}}}, "unexpected keyword argument 'depth'"),
        ({"network": {"kind": Net, "hidden": [4]}}, "your own module takes no network.hidden"),
        ({"network": "mpl"}, "unknown network.kind"),
        ({"network": OneLayer, "algo": "trpo"}, "give them a layer of their own"),
        ({"extra_loss": lambda batch: batch.log_probs}, "one number, not a tensor of shape"),
        ({"extra_loss": lambda batch: batch.advantages.std()}, "no gradient"),
        ({"extra_loss": lambda batch: batch.log_probs.sum() * torch.nan}, "returned nan"),
        ({"extra_loss": lambda: 0}, "a function of one argument"),
        ({"extra_loss": lambda batch: next(batch.network.parameters()).sum(), "algo": "trpo"}, "log_probs alone"),
        ({"algo": "stable_baselines3:DQN"}, "not an on-policy class"),
        ({"algo": "sb3_contrib:MaskablePPO"}, "should subclass PPO"),
        ({"algo": Counting, "algo_options": {"strides": 2}}, 'did you mean "stride"'),
        ({"algo": Counting, "network": {"kind": "lstm"}}, "subclass of RecurrentPPO"),
        ({"curriculum": {"pool": {"sampling": lambda snapshots: [0] * len(snapshots)}}}, "and not all 0"),
        ({"curriculum": {"pool": {"sampling": lambda snapshots: [1, 1]}}}, "each of the 1 snapshots"),
    ],
)
def test_an_extension_that_cannot_work_is_named(tmp_path, fields, cause):
    with pytest.raises(ValueError, match=cause):
        quick(tmp_path, **fields)


@pytest.mark.parametrize(
    "fields", [{}, {"algo": "trpo", "target_kl": 0.1}, {"network": {"kind": "lstm", "hidden": [32]}, "n_epochs": 4}]
)
def test_an_extra_loss_moves_the_policy(tmp_path, fields):
    def corner(name, **more):
        quick(tmp_path / name, total_steps=2048, keep_best=False, learning_rate=0.02, **fields | more)
        return make_player(f"{tmp_path / name}:sample=true", "tictactoe").probabilities(EMPTY_BOARD)[0]

    assert corner("pulled", extra_loss=pull) > 0.6 > corner("plain")
    assert metrics_of(tmp_path / "pulled")[0]["extra_loss"] > 0


def test_an_extra_loss_is_added_at_its_own_weight(tmp_path):
    def entropy_bonus(batch):
        assert batch.observations.shape == (len(batch.actions), 18) and batch.advantages.shape == batch.actions.shape
        assert batch.mask.gather(1, batch.actions[:, None]).all() and batch.progress in (0, 0.5)
        return 0.3 * (batch.log_probs.exp() * batch.log_probs).sum(dim=1).mean()

    for name, fields in {"own": {"extra_loss": entropy_bonus}, "ppo": {"ent_coef": 0.3}, "none": {}}.items():
        quick(tmp_path / name, **{"total_steps": 512, "ent_coef": 0} | fields)
    own, ppo, none = (weights_of(tmp_path / name) for name in ("own", "ppo", "none"))
    assert (own - ppo).norm() < 0.01 * (own - none).norm()


@pytest.mark.parametrize(("own", "stock"), [(Counting, "ppo"), (SameTRPO, "trpo")])
def test_a_subclass_that_changes_nothing_trains_the_same_weights(tmp_path, own, stock):
    same = {"ent_coef": 0.1, "n_epochs": 2}
    quick(tmp_path / "own", algo=own, **same)
    quick(tmp_path / "stock", algo=stock, **same)
    assert torch.equal(weights_of(tmp_path / "own"), weights_of(tmp_path / "stock"))


@pytest.mark.parametrize("algo", ["ppo", "trpo", "stable_baselines3:A2C"])
def test_every_update_has_its_metrics_in_the_file_and_the_callback(tmp_path, algo):
    seen = []
    quick(tmp_path, [seen.append], algo=algo)
    lines = metrics_of(tmp_path)
    assert lines == [update.metrics for update in seen]
    assert [line["steps"] for line in lines] == [update.steps for update in seen] == [256, 512, 768, 1024]
    assert [line["learning_rate"] for line in lines] == pytest.approx([3e-3, 2.25e-3, 1.5e-3, 0.75e-3])
    assert [("curve_win_rate" in line, line["stage"]) for line in lines[:2]] == [(False, "random"), (True, "league")]
    assert np.log(3) < lines[0]["entropy"] < np.log(9)  # A new policy is uniform over one to nine cells.
    assert all(line[name] > 0 for line in lines for name in ("approx_kl", "value_loss", "steps_per_second"))


def test_a_sampler_chooses_among_the_snapshots(tmp_path):
    shown = []

    def only_the_seed_model(snapshots):
        shown.append(snapshots)
        return [snapshot.seed_model for snapshot in snapshots]

    curriculum = {"stages": [{"opponents": {"pool": 1}}], "pool": {"sampling": only_the_seed_model}}
    assert set(quick(tmp_path, curriculum=curriculum, seed_models=["minimax"]).opponents) == {"pool:minimax"}
    assert [snapshot.steps for snapshot in shown[-1]] == [0, 0, 256, 512, 768]
    assert shown[-1][0].name == "minimax" and shown[-1][0].win_rate < 0.3 and shown[-1][1].win_rate == 0.5


def test_a_callback_ends_the_run_which_is_then_graded(tmp_path):
    result = quick(tmp_path, [lambda update: np.int64(update.steps) < 256], curriculum={"pool": {"sampling": newest}})
    assert (result.steps, result.stopped_early, [point.steps for point in result.curve]) == (256, True, [256])
    assert evaluate(tmp_path, "random", "tictactoe", 40).win_rate == result.eval["random"].win_rate


def test_a_run_that_was_ended_stays_ended_when_its_grading_is_cut_off(tmp_path):
    def crash(progress):
        raise MemoryError

    config = CoevConfig(**QUICK, out_dir=tmp_path)
    with pytest.raises(MemoryError):
        train(config, progress=False, callbacks=[lambda update: False], on_update=crash)
    assert train(config, progress=False).steps == 256


def test_watching_changes_nothing_and_a_callbacks_error_loses_nothing(tmp_path):
    def grade(update):
        evaluate(update.agent, "random", "tictactoe", 10)
        torch.rand(3)

    quick(tmp_path / "watched", [grade], network=Net)
    quick(tmp_path / "alone", network=Net)
    assert torch.equal(weights_of(tmp_path / "watched"), weights_of(tmp_path / "alone"))
    with pytest.raises(ZeroDivisionError):
        quick(tmp_path / "pruned", [lambda update: 1 / (update.steps - 512)])
    assert quick(tmp_path / "pruned").resumed_at == [512]


@pytest.mark.slow
def test_a_recipe_of_every_extension_survives_a_kill(tmp_path, start_coev, coev, monkeypatch):
    shutil.copy(MINE, tmp_path)
    monkeypatch.chdir(tmp_path)
    own = """
        network = "mine.py:Net"
        extra_loss = "mine.py:pull"
        algo = "mine.py:Counting"
        algo_options = { stride = 2 }
        callbacks = ["mine.py:die_once"]
        curriculum.pool.sampling = "mine.py:newest"
        checkpoint_seconds = 0
        tensorboard = true
    """
    events = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    Path("recipe.toml").write_text("".join(f"{name} = {json.dumps(value)}\n" for name, value in QUICK.items()) + own)
    assert start_coev("train", "recipe.toml").wait() == -9
    assert coev("train", "recipe.toml").stdout.startswith("Resumed")
    [folder] = Path("runs").glob("tictactoe_Counting_s0_*")
    expected = [(256, 2, 0.75), (512, 4, 0.5), (768, 6, 0.25), (1024, 8, 0)]
    assert [(line["steps"], line["count"], line["remaining"]) for line in metrics_of(folder)] == expected
    board = events.EventAccumulator(str(folder / "tensorboard")).Reload()
    assert [(event.step, event.value) for event in board.Scalars("count")][-2:] == [(768, 6), (1024, 8)]


def test_a_run_resumed_at_once_writes_a_tensorboard_file_of_a_later_second(tmp_path):
    pytest.importorskip("tensorboard")
    for steps in (0, 256, 512):
        with tensorboard_log(tmp_path, steps):
            pass
    assert len({file.name.split(".")[3] for file in tmp_path.iterdir()}) == 3
