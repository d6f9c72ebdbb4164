import gc
import json
import shutil
import signal
import weakref

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from training_tools import SMALL, advance, new_run

from coev import CoevConfig, CoevError, evaluate, load_agent, train
from coev.games.registry import load_game
from coev.roster.loading import shipped_agents
from coev.support.tensors import read_tensors
from coev.training.setup import load_setup
from coev.training.state import restore_state, save_state


def run(folder, **fields):
    return train(CoevConfig(**SMALL | fields, out_dir=folder), progress=False)


def same_weights(first, second):
    a, b = load_file(first), load_file(second)
    return all(torch.equal(a[name], b[name]) for name in a)


@pytest.mark.slow
@pytest.mark.parametrize(("algo", "steps"), [("ppo", 16_000), ("trpo", 8000)])
def test_the_card_scorer_learns_to_rival_gold_without_meeting_it(tmp_path, algo, steps):
    result = run(tmp_path, algo=algo, total_steps=steps, eval_games=1000)
    assert result.eval["gold"].win_rate > 0.35
    assert set(result.opponents) == {"random", "pool", "self"}


def test_the_result_holds_the_contract_and_eval_reproduces_its_grade(tmp_path):
    run(tmp_path, init_model="ace")
    result = json.loads((tmp_path / "result.json").read_text())
    assert (result["format"], result["steps"], result["config"]["algo"]) == ("coev-result/1", 2048, "ppo")
    assert [point["steps"] for point in result["curve"]] == [0, 1024, 2048]
    assert result["train_seconds"] >= result["curve"][-1]["seconds"] > 0
    assert evaluate(tmp_path, "gold", games=40).mean_return == result["eval"]["gold"]["mean_return"]


def test_the_same_seed_gives_the_same_weights_and_another_does_not(tmp_path):
    first, again, other = (run(tmp_path / name, seed=seed) for name, seed in (("a", 5), ("b", 5), ("c", 6)))
    assert first.opponents == again.opponents != other.opponents
    assert same_weights(tmp_path / "a/last.safetensors", tmp_path / "b/last.safetensors")
    assert not same_weights(tmp_path / "a/last.safetensors", tmp_path / "c/last.safetensors")


def test_keep_best_keeps_a_warm_start_that_training_ruins(tmp_path):
    ruin = {"init_model": "ace", "learning_rate": 3.0, "selection_games": 200, "eval_games": 200}
    kept, last = run(tmp_path / "best", **ruin), run(tmp_path / "last", keep_best=False, **ruin)
    assert (kept.kept_steps, last.kept_steps) == (0, 2048)
    assert kept.eval["gold"].mean_return == evaluate("ace", "gold", games=200).mean_return
    assert kept.eval["gold"].win_rate > last.eval["gold"].win_rate + 0.1
    assert kept.curve[0].mean_return != kept.eval["gold"].mean_return  # The same weights, on other deals.


def test_a_warm_start_obeys_the_new_seed_and_learning_rate():
    def change(**fields):
        warm = new_run(init_model="ace", **fields)
        advance(warm)
        pair = zip(warm.agent.network.parameters(), load_agent("ace").network.parameters(), strict=True)
        return torch.cat([(new - old).flatten() for new, old in pair]).detach()

    # Adam's first step moves a weight by the learning rate at most.
    assert change(learning_rate=1e-5).abs().max() == pytest.approx(1e-5, rel=0.1)
    assert change(learning_rate=1e-2).abs().max() == pytest.approx(1e-2, rel=0.1)
    assert not torch.equal(change(seed=1), change(seed=2))


@pytest.mark.parametrize("algo", ["ppo", "trpo"])
@pytest.mark.parametrize("forced_share", [0.5, 1.0])
def test_updates_stay_finite_where_one_move_is_legal(algo, forced_share):
    training = new_run(algo=algo, ent_coef=0.01)
    encode, size = training.agent.encoder.encode, training.agent.encoder.size

    def with_forced_moves(view):
        encoded = encode(view)
        masks = encoded.inputs[: int(len(view) * forced_share), size:]
        masks *= np.cumsum(masks, axis=1) == 1
        return encoded

    training.agent.encoder.encode = with_forced_moves
    [metrics] = advance(training)
    assert all(weights.isfinite().all() for weights in training.agent.network.parameters())
    if algo == "ppo":
        assert np.isfinite(metrics["loss"])
    elif forced_share < 1:
        assert 0 < metrics["approx_kl"] < 0.01


def test_trpos_entropy_bonus_keeps_the_policy_mixed():
    def entropy(coefficient):
        training = new_run(algo="trpo", init_model="ace", ent_coef=coefficient, target_kl=0.05)
        return advance(training, 4)[-1]["entropy"]

    assert entropy(5) > 1.5 * entropy(0)


def test_saved_state_restores_the_pool_optimiser_and_deal_stream(tmp_path):
    first, second = new_run(), new_run()
    advance(first, 3)
    save_state(first, tmp_path / "first")
    restore_state(second, tmp_path / "first")
    save_state(second, tmp_path / "second")
    assert same_weights(tmp_path / "first", tmp_path / "second")
    assert second.matchmaker.state() == first.matchmaker.state()
    assert len(second.matchmaker.pool.snapshots) == 3
    assert second.learner.optimizer.state_dict()["state"][0]["step"] == 3
    assert (second.steps, second.curve.points, second.episodes.deals) == (768, first.curve.points, first.episodes.deals)


@pytest.mark.slow
@pytest.mark.parametrize(("number", "every"), [(signal.SIGKILL, 0), (signal.SIGINT, 1000)])
def test_a_stopped_run_resumes(tmp_path, start_coev, coev, number, every):
    settings = SMALL | {"total_steps": 16_384, "n_envs": 128, "curve_points": 4, "checkpoint_seconds": every}
    command = ["train", "--out", tmp_path, *(f"--set={name}={value}" for name, value in settings.items())]
    process = start_coev(*command)
    assert "steps" in process.stderr.readline()
    process.send_signal(number)
    _, errors = process.communicate(timeout=120)
    assert not (tmp_path / "result.json").exists()
    if number == signal.SIGINT:
        assert (process.returncode, "run it again to resume" in errors, "Traceback" in errors) == (130, True, False)
    saved = read_tensors(tmp_path / "state.safetensors", "coev-state/1")[1]

    assert coev(*command).stdout.startswith("Resumed")
    result = json.loads((tmp_path / "result.json").read_text())
    assert result["resumed_at"] == [saved["steps"]] > [0]
    assert result["curve"][: len(saved["curve"])] == saved["curve"]
    assert (len(result["curve"]), result["steps"]) == (4, 16_384)


def test_a_finished_run_is_not_trained_again(tmp_path):
    assert run(tmp_path) == run(tmp_path, threads=2)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"seed": 1}, "seed was 0, now 1"),
        ({"reward": {"gin": 2}}, "reward.gin was null"),
        ({"reward_transform": lambda paid: paid * 3}, "reward_transform was"),
    ],
)
def test_another_config_is_refused_and_the_folder_is_left_alone(tmp_path, change, cause):
    fields = {"total_steps": 512, "reward_transform": lambda paid: paid * 2}
    run(tmp_path, **fields)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(CoevError, match=cause):
        run(tmp_path, **fields | change)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_folder_with_another_runs_weights_is_refused(tmp_path):
    (tmp_path / "model.safetensors").write_bytes(b"older")
    with pytest.raises(CoevError, match=r"model\.safetensors of an unknown run"):
        run(tmp_path)


def test_a_warm_start_whose_file_changed_is_another_run(tmp_path):
    run(tmp_path / "parent", total_steps=512)
    run(tmp_path / "child", total_steps=512, init_model=tmp_path / "parent")
    run(tmp_path / "other", total_steps=512, seed=1)
    (tmp_path / "other/model.safetensors").replace(tmp_path / "parent/model.safetensors")
    with pytest.raises(CoevError, match="the digest of"):
        run(tmp_path / "child", total_steps=512, init_model=tmp_path / "parent")


def test_two_runs_cannot_share_a_folder(tmp_path):
    config = CoevConfig(**SMALL, out_dir=tmp_path)
    with pytest.raises(CoevError, match="another process is training"):
        train(config, progress=False, on_update=lambda _: train(config))


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        (
            {"curriculum": {"stages": [{"opponents": {"self": 1}, "until": 0.9}, {"opponents": {"runs/gone": 1}}]}},
            "gone",
        ),
        ({"seed_models": ["gould"]}, 'seed_models: unknown agent "gould"; did you mean "gold"'),
        ({"init_model": "gold"}, "not a network"),
        ({"init_model": "ace", "network": {"kind": "mlp"}}, "another network"),
        ({"device": "cuda:99"}, "no GPU"),
    ],
)
def test_what_is_missing_is_an_error_before_anything_is_written(tmp_path, fields, cause):
    with pytest.raises(CoevError, match=cause):
        run(tmp_path / "run", **fields)
    assert not (tmp_path / "run").exists()


def test_each_seed_can_start_from_a_run_of_its_own(tmp_path):
    for seed, name in ((0, "champion"), (1, "planes")):
        shutil.copy(shipped_agents(load_game("gin"))[name], tmp_path / f"start{seed}.safetensors")
    configs = [CoevConfig(init_model=tmp_path / "start{seed}.safetensors", seed=seed) for seed in (0, 1)]
    assert [load_setup(config).warm_start.network.architecture.kind for config in configs] == ["scorer", "window"]


def test_an_update_leaves_no_observations_for_the_garbage_collector():
    training, seen = new_run(), []
    gc.disable()
    try:
        note = lambda _: seen.append(weakref.ref(training.learner.algorithm._last_obs))  # noqa: E731
        training.learn(lambda: len(seen) < 3, note, lambda: None)
        assert [observations() is None for observations in seen] == [True, True, False]
    finally:
        gc.enable()
