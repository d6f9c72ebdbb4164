"""The compiled passes against torch's own operations and autograd."""

import numpy as np
import pytest
import torch

from coev.gin_rummy.networks.scorer_logits import ScorerLogits
from coev.networks.architecture import Architecture
from coev.networks.base import Shape
from coev.networks.compiled.categorical import log_prob_and_entropy, sample
from coev.networks.compiled.stack import LINEAR, RELU, TANH, Layer, run_in_torch, run_stack
from coev.networks.mlp import Mlp
from coev.support.threads import kernel_threads
from coev.training.sb3.trpo import _Fisher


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
        ((1001, 11, 37), (40, 32, 2), (RELU, RELU, LINEAR), 1),
        ((333, 208), (256, 128, 110), (TANH, TANH, LINEAR), 0.1),
        ((130, 208), (17,), (TANH,), 1),
        ((65, 1), (1, 3), (LINEAR, RELU), 1),
    ],
)
def test_a_compiled_stack_gives_the_outputs_and_gradients_of_torch(shape, widths, activations, filled, threads):
    inputs = (torch.randn(*shape[:-1], shape[-1] + 5) * (torch.rand(*shape[:-1], shape[-1] + 5) < filled))[..., 2:-3]
    linears = [torch.nn.Linear(a, b) for a, b in zip((shape[-1], *widths), widths, strict=False)]
    layers = [Layer(linear.weight, linear.bias, kind) for linear, kind in zip(linears, activations, strict=True)]
    leaves = [weights for linear in linears for weights in linear.parameters()]
    context = torch.randn(shape[0], widths[0], requires_grad=True) if len(shape) == 3 else None
    with kernel_threads(threads):
        ours = run_stack(layers, inputs, context)
        assert "Stack" in ours.grad_fn.next_functions[0][0].name()
        assert_same_with_gradients(ours, run_in_torch(layers, inputs, context), leaves + [context] * (len(shape) == 3))
        with torch.no_grad():
            assert torch.equal(run_stack(layers, inputs, context), ours)


def test_the_compiled_tanh_is_accurate_far_from_zero_too():
    inputs = torch.cat([torch.linspace(-12, 12, 4001), torch.tensor([-1e30, 1e30])])[:, None]
    found = run_stack([Layer(torch.ones(1, 1), None, TANH)], inputs)
    torch.testing.assert_close(found, inputs.tanh(), atol=2e-6, rtol=0)


def test_the_scorers_logits_are_those_of_its_formula():
    scores, tilts = torch.randn(200, 11, 2, requires_grad=True), torch.randn(200, 4, requires_grad=True)
    extra, mask = torch.rand(200, 11), (torch.rand(200, 26) < 0.5).float()
    discard, knock = scores.unbind(2)
    draw, take, best = discard[:, 0], discard[:, 1:].amax(1), discard.amax(1)
    knock = best[:, None] + torch.asinh(knock + tilts[:, :1]) - 10 * extra
    plain = torch.stack([draw, take + tilts[:, 1], draw + tilts[:, 2], best + tilts[:, 3]], 1)
    expected = torch.where(mask > 0, torch.cat([discard, knock, plain], 1), -1e8)
    assert_same_with_gradients(ScorerLogits.apply(scores, tilts, extra, mask), expected, [scores, tilts])


def test_log_probability_and_entropy_are_those_of_a_categorical():
    scores = torch.randn(300, 9, requires_grad=True)
    logits = torch.where((torch.rand(300, 9) < 0.5) | (torch.arange(9) == 4), 3 * scores, -1e8)
    reference = torch.distributions.Categorical(logits=logits)
    choices = reference.sample()
    expected = torch.stack([reference.log_prob(choices), reference.entropy()])
    assert_same_with_gradients(torch.stack(log_prob_and_entropy(logits, choices)), expected, [scores])


def test_choices_are_drawn_as_often_as_their_probabilities_say():
    logits = torch.tensor([-1e8, np.log(0.2), -1e8, np.log(0.7), np.log(0.1), -1e8]).float().repeat(40_000, 1)
    choices, log_probs = sample(logits + 5)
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

    log_probs = (run_in_torch(network.actor.described(), inputs[:, :20]) - 1e8 * (1 - mask)).log_softmax(1)
    divergence = (log_probs.exp() * (log_probs - log_probs.detach())).sum(1).mean()
    gradient = torch.cat([part.flatten() for part in torch.autograd.grad(divergence, params, create_graph=True)])
    expected = torch.cat([part.flatten() for part in torch.autograd.grad(gradient @ vector, params)])
    assert (_Fisher(network, inputs).times(params, vector) - expected).norm() < 0.01 * expected.norm()
