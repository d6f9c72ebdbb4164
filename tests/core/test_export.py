"""An exported agent makes the moves of the agent, in torch and in onnxruntime."""

import json
import sys

import numpy as np
import onnxruntime
import pytest
import torch
from network_tools import gin_inputs, new_agent, random_play
from torch import nn
from training_tools import quick

from coev import CoevError, load_agent, make_player, to_torch
from coev.envs import gin_rummy
from coev.roster.export import export_agent

ROWS = torch.export.Dim("rows")


class Own(nn.Module):
    def __init__(self, size, actions):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(size, 8), nn.BatchNorm1d(8), nn.GELU(), nn.Dropout(0.5))
        self.policy, self.value = nn.Linear(8, actions), nn.Linear(8, 1)

    def forward(self, observations):
        hidden = self.body(observations)
        return self.policy(hidden), self.value(hidden)


class Branching(Own):
    def forward(self, observations):
        return super().forward(observations if observations.sum() > 0 else -observations)


KINDS = {
    "embedding": lambda: new_agent("tictactoe", (8, 4), hidden=[8], embedding={"file": "unread", "beside": True}),
    "lines": lambda: new_agent("connect_four", kind="lines"),
    "own": lambda: new_agent("leduc", kind=Own),
    "lstm": lambda: new_agent("tictactoe", kind="lstm", hidden=[8, 6]),
    "scorer": lambda: load_agent("ace"),
    "suits": lambda: load_agent("ace", "gin-standard"),
    "window": lambda: new_agent("gin", kind="window"),
    **{kind: lambda kind=kind: new_agent("gin", kind=kind, hidden=[8]) for kind in ("conv", "deepsets", "attention")},
}


def assert_plays_as(agent, run, games):
    """`run` takes and gives arrays. It plays the first seat's turns, as an agent with memory plays one seat."""
    agent, size, checked = agent.fork(), agent.encoder.size, 0
    memory = np.zeros((2, games, agent.network.architecture.hidden[-1]), np.float32)
    turns = random_play(agent.game, games, 5 if agent.network.recurrent else 30)  # No such game ends sooner.
    for view in turns:
        if agent.network.recurrent and view.seats[0]:
            continue
        encoded = agent.encoder.encode(view)
        logits, *memory = run(encoded.inputs[:, :size].copy(), *(memory if agent.network.recurrent else ()))
        assert logits.shape == (len(view), agent.encoder.num_choices)
        masked = torch.from_numpy(np.where(encoded.inputs[:, size:] > 0, logits, -np.inf))
        actions = np.arange(logits.shape[1])[None] if encoded.meanings is None else encoded.meanings
        expected = np.take_along_axis(agent.probabilities(view), actions.astype(int), axis=1)
        legal = masked.isfinite().numpy()
        assert masked.softmax(dim=1).numpy()[legal] == pytest.approx(expected[legal], abs=1e-4)
        # Cards that a network cannot tell apart tie, and rounding then picks among them.
        clear = np.sort(expected * legal, axis=1)[:, -2] < (expected * legal).max(axis=1) - 1e-4
        assert (encoded.actions(masked.argmax(dim=1).numpy()) == agent.act(view))[clear].all()
        checked += clear.sum()
    assert checked >= games


def with_arrays(module):
    @torch.no_grad()
    def run(*arrays):
        outputs = module(*map(torch.from_numpy, arrays))
        return [one.numpy() for one in (outputs if isinstance(outputs, tuple) else [outputs])]

    return run


def open_onnx(path):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(path.read_bytes(), options)  # From bytes, so no file beside it can help.


@pytest.mark.parametrize("kind", KINDS)
def test_onnxruntime_makes_the_agents_moves_at_any_batch_size(tmp_path, kind):
    agent = KINDS[kind]()
    export_agent(agent, agent.game, tmp_path / "agent.onnx")
    session = open_onnx(tmp_path / "agent.onnx")
    names = [one.name for one in session.get_inputs()]
    assert names == ["observation", "hidden", "cell"][: 3 if kind == "lstm" else 1]
    for games in (1, 3, 70):
        assert_plays_as(agent, lambda *arrays: session.run(None, dict(zip(names, arrays, strict=True))), games)


@pytest.mark.parametrize("kind", ["scorer", "lines", "lstm"])  # Each ONNX file above is made by way of it too.
def test_torch_export_takes_the_module_at_any_batch_size(kind):
    agent = KINDS[kind]()
    module = to_torch(agent, agent.game)
    widths = [module.observation_size, *([module.memory_size] * 2 if kind == "lstm" else [])]
    examples = tuple(torch.zeros(100, width) for width in widths)
    program = torch.export.export(module, examples, dynamic_shapes=[{0: ROWS}] * len(widths))
    for games in (1, 70):
        assert_plays_as(agent, with_arrays(program.module()), games)


@pytest.mark.parametrize("kind", ["scorer", "mlp"])
def test_torch_export_takes_an_agents_own_network(kind):
    agent = new_agent("gin", kind=kind)
    inputs = gin_inputs(agent)
    exported = torch.export.export(agent.network, (inputs[:100],), dynamic_shapes=[{0: ROWS}]).module()
    for rows in (inputs[:1], inputs):
        torch.testing.assert_close(exported(rows), agent.network(rows), atol=1e-4, rtol=1e-4)


def test_the_module_is_a_copy_in_eval_mode_with_second_derivatives():
    agent = new_agent("tictactoe", hidden=[8])
    before = agent.network.train().actor[0].weight.clone()
    module = to_torch(agent, "tictactoe")
    assert not any(part.training for part in module.modules())
    weights = module.network.actor[0].weight
    (gradient,) = torch.autograd.grad(module(torch.ones(100, 18)).sum(), weights, create_graph=True)
    assert torch.autograd.grad(gradient.sum(), weights)[0].any()
    weights.data.zero_()
    assert torch.equal(agent.network.actor[0].weight, before)
    assert agent.network.compiled
    assert agent.network.training


def test_an_observation_of_another_size_is_refused():
    with pytest.raises(CoevError, match=r"shape \(rows, 18\), not \(1, 27\)"):
        to_torch(new_agent("tictactoe"), "tictactoe")(torch.zeros(1, 27))


def test_the_command_writes_a_trained_run_as_one_onnx_file(tmp_path, coev):
    quick(tmp_path / "run", network={"privileged_critic": True})
    done = coev("export", tmp_path / "run", "--game=tictactoe", "--out", out := tmp_path / "new" / "agent.onnx")
    assert done.returncode == 0
    assert "observation  (rows, 18)" in done.stdout
    assert list(out.parent.iterdir()) == [out]
    session = open_onnx(out)
    ends = [(one.name, one.shape) for one in (*session.get_inputs(), *session.get_outputs())]
    assert ends == [("observation", ["rows", 18]), ("logits", ["rows", 9])]
    described = {"format": "coev-export/1", "game": "tictactoe", "features": "observation", "features_version": "1"}
    assert session.get_modelmeta().custom_metadata_map == described
    assert b".py" not in out.read_bytes()
    agent = load_agent(tmp_path / "run", "tictactoe")
    assert_plays_as(agent, lambda observation: session.run(None, {"observation": observation}), 5)


def test_the_scorers_program_plays_a_hand_from_a_players_features(tmp_path, coev):
    done = coev("export", "ace", "--out", tmp_path / "ace.pt2")
    assert "26 choices" in done.stdout
    assert 'features="cards+belief"' in done.stdout
    extra = {"coev.json": ""}
    module = torch.export.load(tmp_path / "ace.pt2", extra_files=extra).module()
    assert json.loads(extra["coev.json"])["features"] == "cards+belief"

    env, players, turns = gin_rummy.env(), {}, 0
    env.reset(seed=0)
    for seat in env.agent_iter():
        observation, _, over, cut, _ = env.last()
        if over or cut or observation["action_mask"][:2].any():  # Actions 0 and 1 only score the hand.
            break
        player = players.setdefault(seat, make_player("ace"))
        shown, mask, actions = player.features(observation)
        logits = module(torch.from_numpy(shown)[None])[0].detach().numpy()
        move = player.act(observation)
        assert actions[np.where(mask, logits, -np.inf).argmax()] == move
        env.step(move)
        turns += 1
    assert turns > 4
    with pytest.raises(CoevError, match="bookkeeping"):
        player.features(observation)


@pytest.mark.parametrize(
    ("agent", "name", "message"),
    [
        ("gold", "agent.pt2", "gold is not a network"),
        ("ace", "agent.pt", "must end in .onnx, or in .pt2"),
        ("ace", "taken.onnx", "already exists"),
    ],
)
def test_a_mistake_is_one_line_and_writes_nothing(tmp_path, coev, agent, name, message):
    (tmp_path / "taken.onnx").write_text("mine")
    done = coev("export", agent, "--out", tmp_path / name)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert message in done.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize("package", ["onnx", "onnxscript"])
def test_a_missing_package_is_named_with_its_remedy(tmp_path, coev, monkeypatch, package):
    monkeypatch.setitem(sys.modules, package, None)
    done = coev("export", "ace", "--out", tmp_path / "ace.onnx")
    assert done.stderr == f"coev: export to ONNX needs the package {package}; pip install 'coev[all]' brings it\n"


def test_a_module_that_torch_cannot_export_leaves_the_old_file(tmp_path):
    (out := tmp_path / "agent.pt2").write_text("mine")
    with pytest.raises(CoevError, match=r"torch cannot export its network \(.*data-dependent"):
        export_agent(new_agent("leduc", kind=Branching), "leduc", out, overwrite=True)
    assert out.read_text() == "mine"
    export_agent(KINDS["own"](), "leduc", out, overwrite=True)
    assert_plays_as(KINDS["own"](), with_arrays(torch.export.load(out).module()), 4)
