"""Games and training on a GPU, against the same on the CPU."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from training_tools import SMALL, advance, new_run

from coev import CoevConfig, evaluate, load_agent, load_game, train
from coev.games.base import OVER
from coev.games.encoders import make_encoder
from coev.support.processes import ALONE
from coev.support.seeds import Stream, deal_seeds, deal_stream
from coev.training import placement
from coev.training.ppo.rollouts import Collector
from coev.training.run import open_run
from coev.training.setup import load_setup

MINE = Path(__file__).parents[1] / "extending/mine.py"
SELF_PLAY = {"stages": [{"opponents": {"self": 1}}], "sample": True}
ON_GPU = SMALL | {"device": "cuda", "compiled": False}

pytestmark = pytest.mark.usefixtures("device")


@pytest.mark.parametrize(
    ("name", "player"),
    [
        ("gin", "champion"),
        ("gin-standard", "champion"),
        ("gin-standard", "random"),
        ("gin-standard:match_to=20", "champion"),
        ("leduc", "random"),
    ],
)
def test_games_and_their_features_are_the_cpus_move_for_move(device, name, player):
    game, size = load_game(name), 96
    host, twin, agent = game.batch(size), game._device_batch()(game, size, device), load_agent(player, game)
    rows, dealt = np.arange(size), 0

    def assert_equal(tensor, array):
        np.testing.assert_allclose(tensor.cpu().numpy(), array, rtol=1e-6, atol=1e-6)  # A GPU fuses its products.

    for step in range(160):
        over, deals = np.flatnonzero(host.mover == OVER), np.full(size, -1)
        deals[over], dealt = dealt + np.arange(len(over)), dealt + len(over)
        host.reset(over, deal_seeds(Stream.TRAINING, 5, deals[over]), deals[over].astype(np.uint64))
        twin.reset(deal_stream(Stream.TRAINING, 5), torch.tensor(deals, device=device))
        # The simulator is slow, so there they take turns. A third comes round to draws and discards alike.
        for features in twin.features if device.type == "cuda" else [twin.features[step % len(twin.features)]]:
            encoder = make_encoder(features, game)
            encoded, (inputs, meanings) = encoder.encode(host.view(rows)), twin.encode(features)
            assert_equal(inputs, encoded.inputs)
            assert_equal(twin.privileged(features), encoder.privileged(host, rows, host.mover.astype(np.int64)))
            assert meanings is encoded.meanings is None or meanings.tolist() == encoded.meanings.tolist()
        actions = agent.act(host.view(rows))
        host.step(rows, actions)
        twin.step(torch.tensor(actions, dtype=torch.int64, device=device))
        for field in ("mover", "returns", "outcomes"):
            assert_equal(getattr(twin, field), getattr(host, field))
        over = np.flatnonzero(host.mover == OVER)
        for seat in range(2 * bool(game.potential_name)):
            assert_equal(twin.potentials[:, seat], host.potential(rows, rows * 0 + seat))
            for kind, table in twin.statistics().items():
                assert_equal(table[over, seat], host.statistics(over, over * 0 + seat)[kind])
    assert dealt >= 2 * size
    assert not twin.refused.any()


@pytest.mark.parametrize("name", ["gin", "leduc"])
def test_an_illegal_move_is_noted_and_not_made(device, name):
    game = load_game(name)
    twin = game._device_batch()(game, 2, device)
    twin.reset(np.uint64(1), torch.tensor([0, -1], device=device))
    before = twin.encode("observation")[0].clone()
    twin.step(torch.zeros(2, dtype=torch.int64, device=device))
    assert twin.refused.tolist() == [1, 0]
    assert torch.equal(twin.encode("observation")[0], before)


@pytest.mark.parametrize(
    "fields",
    [
        {"init_model": "champion", "reward": {"gin": 3, "step_penalty": 0.01, "deadwood": 0.02}, "gamma": 0.9},
        {"game": "leduc", "algo": "ppo", "network": {"privileged_critic": True}},
        {"game": "gin-standard:match_to=20", "init_model": "champion"},
    ],
)
def test_the_same_choices_earn_the_same_rewards_as_on_the_cpu(device, fields):
    fields = fields | {"every_seat": True, "curriculum": SELF_PLAY}
    host, config = new_run(**fields), CoevConfig(**ON_GPU | fields)
    with open_run(config, load_setup(config), [], ALONE) as twin, torch.no_grad():
        for run in (host, twin):
            run.matchmaker.begin_rollout(0, 1)
        ours, theirs = twin.episodes, host.learner._collector._turns
        our_turn, turn = ours.start(), theirs.start()
        ours.begin_rollout()
        has_moved, paid = torch.zeros(32, 2, dtype=torch.bool), 0
        for _ in range(60):
            torch.testing.assert_close([part.cpu() for part in our_turn], list(turn))
            logits = host.agent.network.logits(turn.inputs)
            choices = torch.distributions.Categorical(logits=logits).sample()
            has_moved[range(32), turn.seats] = True
            rewards, over, turn = theirs.play(choices, logits)
            our_rewards, our_over, our_turn = ours.play(choices.to(device), logits.to(device))
            torch.testing.assert_close([our_rewards.cpu() * has_moved, our_over.cpu()], [rewards, over])
            has_moved[over], paid = False, paid + rewards.abs().sum()
        ours.end_rollout()
    assert paid > 50
    assert (ours.deals, twin.matchmaker.played()) == (host.episodes.deals, host.matchmaker.played())


class NoWaitingForTheDevice(TorchDispatchMode):
    """Refuses the operations whose result, or its shape, the host would have to fetch."""

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        by_mask = "index" in function.__name__ and any(
            getattr(one, "dtype", None) == torch.bool for part in args[1:2] if isinstance(part, list) for one in part
        )
        fetches = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape} & set(function.tags)
        assert not by_mask and (not fetches or function is torch.ops.aten.index.Tensor), function
        return function(*args, **kwargs or {})


def test_a_step_copies_nothing_to_the_host(device, monkeypatch):
    take_turn, steps = Collector._take_turn, []

    def guarded(collector, step):
        with NoWaitingForTheDevice():
            steps.append(take_turn(collector, step))

    monkeypatch.setattr(Collector, "_take_turn", guarded)
    curriculum = {"stages": [{"opponents": dict.fromkeys(["random", "pool", "self", "planes"], 1)}], "sample": True}
    config = CoevConfig(**ON_GPU, curriculum=curriculum, network={"privileged_critic": True})
    with open_run(config, load_setup(config), [], ALONE) as run:
        advance(run, updates=2)
    assert len(steps) == 16
    with pytest.raises(AssertionError, match="_local_scalar_dense"), NoWaitingForTheDevice():
        torch.ones(1, device=device).item()


@pytest.mark.slow
def test_a_run_learns_through_its_curriculum_resumes_and_plays_on_a_cpu(tmp_path, capsys):
    fields = {"total_steps": 60_000, "n_envs": 256, "batch_size": 256, "every_seat": True, "selection_games": 200}
    config = CoevConfig(**ON_GPU | fields, out_dir=tmp_path)

    def fail_once(update):
        assert update.steps < 20_000

    with pytest.raises(AssertionError):
        train(config, progress=False, callbacks=[fail_once])
    result = train(config, progress=False)
    assert "the games are played there too" in capsys.readouterr().err
    assert result.device.startswith("cuda")
    assert [stage["name"] for stage in result.stages] == ["random", "league", "self-play"]
    assert set(result.opponents) == {"random", "pool", "self"}
    lines = [json.loads(line) for line in (tmp_path / "metrics.jsonl").read_text().splitlines()]
    assert result.resumed_at[0] in [line["steps"] for line in lines]
    assert sum(line["games"] for line in lines) == sum(record["games"] for record in result.opponents.values())
    assert 60_000 <= result.steps == lines[-1]["steps"] < 64_000
    assert evaluate(tmp_path, "gold", games=1000).win_rate > 0.45


def test_a_users_own_network_and_loss_train_there(tmp_path):
    own = {"network": {"kind": f"{MINE}:Net", "options": {"width": 4}}, "extra_loss": f"{MINE}:pull"}
    result = train(CoevConfig(**ON_GPU | own, game="leduc", algo="ppo", out_dir=tmp_path), progress=False)
    assert result.device.startswith("cuda")
    assert "extra_loss" in json.loads((tmp_path / "metrics.jsonl").read_text().splitlines()[-1])


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"game": "tictactoe"}, "tictactoe has no version for a GPU"),
        ({"algo": "trpo"}, "only plain PPO runs there"),
        ({"network": "lstm"}, "the network has a memory"),
        ({"seed_models": ["simple", "champion"]}, "simple cannot play there"),
        ({"reward_transform": abs}, "reward_transform needs the CPU"),
    ],
)
def test_games_that_stay_on_the_cpu_say_why(fields, reason):
    config = CoevConfig(**ON_GPU | fields)
    chosen = placement.place(config, load_setup(config))
    assert (chosen.holds_games, chosen.news) == (
        False,
        f"training on the GPU; the games stay on the CPU, since {reason}",
    )


@pytest.mark.parametrize(
    ("algo", "on_cpu", "on_gpu", "chosen"),
    [("ppo", 20, 2, "cpu"), ("ppo", 200, 20, "cuda"), ("trpo", 20, 2, "cuda"), ("trpo", 20, 19, "cpu")],
)
def test_auto_takes_a_gpu_only_if_it_repays_the_compiling(monkeypatch, algo, on_cpu, on_gpu, chosen):
    config, trials = CoevConfig(**SMALL, algo=algo), iter([on_cpu, on_gpu])
    setup, timed = load_setup(config), placement.seconds_in_network
    monkeypatch.setattr(placement, "device_of", lambda *_: torch.device("cuda"))
    monkeypatch.setattr(torch.nn.Module, "to", lambda module, device: module)
    monkeypatch.setattr(placement, "seconds_in_network", lambda *trial: timed(*trial) * 0 + next(trials))
    found = placement.place(config, setup)
    assert found.device.type == chosen
    assert found.news.startswith(f"training on the {'CPU' if chosen == 'cpu' else 'GPU'}")
