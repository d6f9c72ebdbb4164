"""The compiled passes against torch's own operations and autograd."""

import copy

import numpy as np
import pytest
import torch
from network_tools import gin_inputs, new_agent
from sb3_contrib import TRPO
from torch import nn
from training_tools import advance, new_run, quick

from coev import CoevConfig, CoevError, evaluate, load_agent
from coev.gin_rummy.networks import scorer_logits as scorer_kernels
from coev.gin_rummy.networks import window
from coev.gin_rummy.networks.scorer_logits import scorer_logits
from coev.networks.architecture import Architecture
from coev.networks.base import Shape, Stack
from coev.networks.compiled import categorical, stack
from coev.networks.compiled.categorical import log_prob_and_entropy, sample
from coev.networks.compiled.stack import TANH, Layer, run_stack
from coev.networks.mlp import Mlp
from coev.support.threads import kernel_threads
from coev.training.config import folder_of
from coev.training.sb3.trpo import _Fisher
from coev.training.warming import compile_kernels

both_ways = pytest.mark.parametrize("compiled", [True, False])


@pytest.fixture
def no_kernels(monkeypatch):
    def fail(*_):
        raise AssertionError("a compiled pass ran")

    monkeypatch.setattr(stack, "forward_pass", fail)
    monkeypatch.setattr(categorical, "_draw", fail)
    monkeypatch.setattr(categorical, "_softmax", fail)
    monkeypatch.setattr(scorer_kernels, "_logits", fail)
    monkeypatch.setattr(window, "_cut_windows", fail)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def assert_same_with_gradients(ours, theirs, leaves, tolerance=2e-4):
    torch.testing.assert_close(ours, theirs, atol=tolerance, rtol=tolerance)
    gradients = torch.randn_like(theirs)
    found, expected = (torch.autograd.grad(outputs, leaves, gradients, retain_graph=True) for outputs in (ours, theirs))
    for one, other in zip(found, expected, strict=True):
        torch.testing.assert_close(one, other, atol=tolerance * max(other.abs().max(), 1), rtol=0)


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize(
    ("shape", "widths", "activations", "filled"),
    [
        ((1001, 11, 37), (40, 32, 2), (nn.ReLU, nn.ReLU, None), 1),
        ((333, 208), (256, 128, 110), (nn.Tanh, nn.Tanh, None), 0.1),
        ((130, 208), (17,), (nn.Tanh,), 1),
        ((65, 1), (1, 3), (None, nn.ReLU), 1),
    ],
)
def test_a_compiled_stack_gives_the_outputs_and_gradients_of_torch(shape, widths, activations, filled, threads):
    inputs = (torch.randn(*shape[:-1], shape[-1] + 5) * (torch.rand(*shape[:-1], shape[-1] + 5) < filled))[..., 2:-3]
    linears = [torch.nn.Linear(a, b) for a, b in zip((shape[-1], *widths), widths, strict=False)]
    layers = [
        one for linear, kind in zip(linears, activations, strict=True) for one in (linear, kind and kind()) if one
    ]
    first = layers[0](inputs)
    leaves = [weights for linear in linears for weights in linear.parameters()]
    context = torch.randn(shape[0], widths[0], requires_grad=True) if len(shape) == 3 else None
    expected = nn.Sequential(*layers[1:])(first if context is None else first + context[:, None])
    with kernel_threads(threads):
        ours = Stack(*layers)(inputs, context)
        assert "Stack" in ours.grad_fn.next_functions[0][0].name()
        assert_same_with_gradients(ours, expected, leaves + [context] * (len(shape) == 3))
        with torch.no_grad():
            assert torch.equal(Stack(*layers)(inputs, context), ours)


def test_the_compiled_tanh_is_accurate_far_from_zero_too():
    inputs = torch.cat([torch.linspace(-12, 12, 4001), torch.tensor([-1e30, 1e30])])[:, None]
    found = run_stack([Layer(torch.ones(1, 1), None, TANH)], inputs)
    torch.testing.assert_close(found, inputs.tanh(), atol=2e-6, rtol=0)


@both_ways
def test_the_scorers_logits_are_those_of_its_formula(compiled):
    scores, tilts = torch.randn(200, 11, 2, requires_grad=True), torch.randn(200, 4, requires_grad=True)
    extra, mask = torch.rand(200, 11), (torch.rand(200, 26) < 0.5).float()
    discard, knock = scores.unbind(2)
    draw, take, best = discard[:, 0], discard[:, 1:].amax(1), discard.amax(1)
    knock = best[:, None] + torch.asinh(knock + tilts[:, :1]) - 10 * extra
    plain = torch.stack([draw, take + tilts[:, 1], draw + tilts[:, 2], best + tilts[:, 3]], 1)
    expected = torch.where(mask > 0, torch.cat([discard, knock, plain], 1), -1e8)
    assert_same_with_gradients(scorer_logits(scores, tilts, extra, mask, compiled), expected, [scores, tilts])


@both_ways
def test_log_probability_and_entropy_are_those_of_a_categorical(compiled):
    scores = torch.randn(300, 9, requires_grad=True)
    logits = torch.where((torch.rand(300, 9) < 0.5) | (torch.arange(9) == 4), 3 * scores, -1e8)
    reference = torch.distributions.Categorical(logits=logits)
    choices = reference.sample()
    expected = torch.stack([reference.log_prob(choices), reference.entropy()])
    assert_same_with_gradients(torch.stack(log_prob_and_entropy(logits, choices, compiled)), expected, [scores])


@both_ways
def test_choices_are_drawn_as_often_as_their_probabilities_say(compiled):
    logits = torch.tensor([-1e8, np.log(0.2), -1e8, np.log(0.7), np.log(0.1), -1e8]).float().repeat(40_000, 1)
    choices, log_probs = sample(logits + 5, compiled)
    assert choices.unique().tolist() == [1, 3, 4]
    assert np.bincount(choices)[[1, 3, 4]] / 40_000 == pytest.approx([0.2, 0.7, 0.1], abs=0.01)
    torch.testing.assert_close(log_probs, logits[0, choices])


@pytest.mark.parametrize("activation", ["tanh", "relu"])
def test_trpos_fisher_product_is_the_hessian_of_the_kl_divergence(activation):
    network = Mlp(Architecture(hidden=(32, 16), activation=activation), Shape(20, 7))
    torch.nn.init.normal_(network.actor[-1].weight, std=0.3)
    mask = ((torch.rand(500, 7) < 0.6) | (torch.arange(7) == 0)).float()
    inputs, params = torch.cat([torch.randn(500, 20), mask], 1), list(network.actor.parameters())
    vector = torch.randn(sum(weights.numel() for weights in params))

    log_probs = (nn.Sequential(*network.actor)(inputs[:, :20]) - 1e8 * (1 - mask)).log_softmax(1)
    divergence = (log_probs.exp() * (log_probs - log_probs.detach())).sum(1).mean()
    gradient = torch.cat([part.flatten() for part in torch.autograd.grad(divergence, params, create_graph=True)])
    expected = torch.cat([part.flatten() for part in torch.autograd.grad(gradient @ vector, params)])
    assert (_Fisher(network, inputs).times(params, vector) - expected).norm() < 0.01 * expected.norm()


class Doubled(nn.Linear):
    def forward(self, inputs):
        return 2 * super().forward(inputs)


@pytest.mark.parametrize(
    "make",
    [
        lambda: [nn.Linear(8, 8), nn.GELU(), nn.Linear(8, 3)],
        lambda: [nn.Linear(8, 8), nn.LayerNorm(8)],
        lambda: [nn.Linear(8, 8), nn.ReLU(), nn.Tanh()],
        lambda: [nn.Tanh(), nn.Linear(8, 3)],
        lambda: [Doubled(8, 3)],
    ],
    ids=["gelu", "layer norm", "two activations", "activation first", "subclass"],
)
def test_a_stack_with_a_layer_that_the_kernels_do_not_know_goes_to_torch(make):
    layers, inputs = make(), torch.randn(100, 8)
    assert torch.equal(Stack(*layers)(inputs), nn.Sequential(*layers)(inputs))


def test_layers_that_do_not_fit_each_other_are_an_error_and_are_not_read_past_their_end():
    with pytest.raises(RuntimeError, match="cannot be multiplied"):
        Stack(nn.Linear(8, 40), nn.Linear(4, 3))(torch.randn(100, 8))


@pytest.mark.parametrize("game", ["gin", "gin-standard"])
@pytest.mark.parametrize("kind", ["scorer", "window", "mlp"])
def test_a_card_network_gives_the_same_outputs_and_gradients_in_plain_torch(kind, game):
    agent = new_agent(game, kind=kind, activation="tanh")
    network, inputs = agent.network, gin_inputs(agent)
    plain = copy.deepcopy(network, {id(weights): weights for weights in network.parameters()}).use_plain_torch()
    ours, theirs = (torch.cat(one(inputs), dim=1) for one in (network, plain))
    legal = torch.cat([inputs[:, network.shape.features :], torch.ones(len(inputs), 1)], dim=1)
    assert torch.equal(ours < -1e7, legal == 0)
    assert torch.equal(theirs < -1e7, legal == 0)
    assert_same_with_gradients(ours * legal, theirs * legal, list(network.parameters()))


@pytest.mark.parametrize(("kind", "part"), [("scorer", "trunk"), ("window", "body")])
def test_a_card_network_runs_a_layer_that_the_kernels_do_not_know(kind, part):
    agent = new_agent("gin", kind=kind)
    inputs = gin_inputs(agent)
    agent.network.get_submodule(part)[1] = nn.GELU()
    torch.testing.assert_close(
        agent.network.logits(inputs), agent.network.use_plain_torch().logits(inputs), atol=1e-4, rtol=1e-4
    )


def test_the_scorer_gives_the_gradient_at_its_inputs_as_torch_does():
    agent = new_agent("gin", kind="scorer")
    inputs, network = gin_inputs(agent).requires_grad_(), agent.network
    assert_same_with_gradients(network.logits(inputs), network.use_plain_torch().logits(inputs), [inputs])


@pytest.mark.parametrize(
    "through",
    [
        lambda weights: run_stack([Layer(weights[:4, :4], None, TANH)], torch.randn(100, 4)),
        lambda weights: log_prob_and_entropy(weights, torch.zeros(100, dtype=torch.long), True)[1],
        lambda weights: scorer_logits(
            weights[:, :22].view(100, 11, 2), weights[:, 22:], torch.zeros(100, 11), torch.ones(100, 26), True
        ),
    ],
    ids=["stack", "categorical", "scorer logits"],
)
def test_a_second_derivative_through_a_compiled_pass_is_refused(through):
    weights = torch.randn(100, 26, requires_grad=True)
    with pytest.raises(CoevError, match="compiled = false"):
        torch.autograd.grad(through(weights).sum(), weights, create_graph=True)


def gradient_penalty(batch):
    weights = list(batch.network.actor.parameters())
    played = batch.log_probs.gather(1, batch.actions[:, None]).mean()
    return 100 * sum(part.square().sum() for part in torch.autograd.grad(played, weights, create_graph=True))


class ExactTRPO(TRPO):
    def hessian_vector_product(self, *args, **kwargs):
        return super().hessian_vector_product(*args, **kwargs)


@pytest.mark.parametrize("fields", [{"extra_loss": gradient_penalty}, {"algo": ExactTRPO, "target_kl": 0.01}])
def test_a_run_that_needs_second_derivatives_names_the_switch_and_trains_with_it_off(tmp_path, fields):
    with pytest.raises(CoevError, match="set compiled = false"):
        quick(tmp_path / "compiled", **fields)
    updates = []
    assert quick(tmp_path / "plain", [updates.append], compiled=False, **fields).steps == 1024
    assert all(update.metrics["approx_kl"] > 0 for update in updates)


def test_a_gradient_penalty_shrinks_the_gradient():
    def penalty_after_training(weight):
        run = new_run(game="tictactoe", compiled=False, extra_loss=lambda batch: weight * gradient_penalty(batch))
        return advance(run, 4)[-1]["extra_loss"] / weight

    assert penalty_after_training(1) < 0.5 * penalty_after_training(1e-9)


@pytest.mark.parametrize("network", ["scorer", "window", {"kind": "mlp", "shared": True}], ids=str)
def test_with_the_switch_off_no_network_of_a_run_uses_a_compiled_pass(no_kernels, network):
    curriculum = {"stages": [{"opponents": {"self": 1, "pool": 1, "ace": 1}}]}
    run = new_run(network=network, compiled=False, curriculum=curriculum, benchmark_agent="champion", n_steps=8)
    compile_kernels(run.agent, rank=0)
    assert advance(run)[0]["steps"] == 256
    assert run.add_curve_point().games == 40


@pytest.mark.parametrize("network", ["lstm", "conv", "deepsets", "attention"])
def test_a_kind_that_gains_nothing_from_the_passes_trains_without_them(no_kernels, network):
    run = new_run(
        network={"kind": network, "hidden": [8]}, curriculum={"stages": [{"opponents": {"self": 1}}]}, n_steps=8
    )
    assert advance(run)[0]["steps"] == 256


def test_the_switch_reaches_a_network_inside_another_agent_and_ends_with_the_run():
    run = new_run(compiled=False, benchmark_agent="ismcts:prior=ace,rollouts=8")
    assert not run.curve._benchmark._prior.agent.network.compiled
    assert load_agent("ace").network.compiled


def test_an_agent_with_the_switch_off_plays_the_same_games_without_kernels(request):
    compiled = evaluate("ace", "gold", games=200)
    request.getfixturevalue("no_kernels")
    plain = evaluate("ace:compiled=false", "gold", games=200)
    assert (plain.win_rate, plain.mean_length) == pytest.approx((compiled.win_rate, compiled.mean_length), abs=0.011)
    with pytest.raises(AssertionError, match="a compiled pass ran"):
        evaluate("ace", "gold", games=200)


def test_torch_compile_is_shown_plain_torch(no_kernels):
    agent = new_agent("gin", kind="scorer")
    inputs = gin_inputs(agent)
    found = torch.compile(agent.network, backend="eager", fullgraph=True)(inputs)
    torch.testing.assert_close(found, agent.network.use_plain_torch()(inputs))


def test_off_the_cpu_all_is_plain_torch(no_kernels):
    network = new_agent("gin", kind="window").network.to("meta")
    logits = network.logits(torch.zeros(100, 208 + 110, device="meta"))
    choices, _ = sample(logits.detach(), True)
    assert log_prob_and_entropy(logits, choices, True)[1].shape == (100,)


def test_the_switch_is_stored_only_when_off_and_is_no_part_of_a_runs_name():
    assert "compiled" not in CoevConfig().model_dump()
    assert CoevConfig(compiled=False).model_dump()["compiled"] is False
    assert folder_of(CoevConfig(compiled=False)).path == folder_of(CoevConfig()).path


def test_a_run_resumes_with_the_switch_turned_off(tmp_path):
    def crash(update):
        if update.steps == 512:
            raise KeyError

    rival = str(quick(tmp_path / "rival").out_dir)
    with pytest.raises(KeyError):
        quick(tmp_path / "run", [crash], benchmark_agent=rival)
    assert quick(tmp_path / "run", benchmark_agent=rival, compiled=False).resumed_at == [512]
