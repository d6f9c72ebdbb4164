"""Draws from masked logits, and the log-probability and entropy that PPO asks for. Only legal choices cost time."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from coev.networks.compiled.switch import kernels_can_read, refuse_second_derivative
from coev.support.arrays import Floats, Ints
from coev.support.compiled import kernel

_NEGLIGIBLE = -30.0  # A choice whose logit is this far below the best is taken to have no chance.


def sample(logits: Tensor, compiled: bool) -> tuple[Tensor, Tensor]:
    """A choice for each row, from torch's global generator, and its log-probability."""
    if compiled and kernels_can_read(logits) and not logits.requires_grad:
        scores = logits.contiguous().numpy()
        choices, log_probs = _draw(scores, *_softmax(scores)[:2], torch.rand(len(logits)).numpy())
        return torch.from_numpy(choices), torch.from_numpy(log_probs)
    drawn = torch.multinomial(logits.softmax(dim=1), 1)
    return drawn[:, 0], logits.log_softmax(dim=1).gather(1, drawn)[:, 0]


def log_prob_and_entropy(logits: Tensor, choices: Tensor, compiled: bool) -> tuple[Tensor, Tensor]:
    if compiled and kernels_can_read(logits):
        return _LogProbAndEntropy.apply(logits, choices)
    log_probs = logits.log_softmax(dim=1)
    return log_probs.gather(1, choices[:, None])[:, 0], -(logits.softmax(dim=1) * log_probs).sum(dim=1)


class _LogProbAndEntropy(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, logits: Tensor, choices: Tensor) -> tuple[Tensor, Tensor]:
        scores, chosen = (tensor.contiguous().numpy(force=True) for tensor in (logits, choices))
        probabilities, log_totals, entropies = _softmax(scores)
        ctx.arrays = scores, chosen, probabilities, log_totals, entropies
        log_probs = scores[np.arange(len(scores)), chosen] - log_totals
        return torch.from_numpy(log_probs), torch.from_numpy(entropies)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        refuse_second_derivative()
        at_logits = _gradients(*ctx.arrays, *(grad.contiguous().numpy(force=True) for grad in gradients))
        return torch.from_numpy(at_logits), None


@kernel
def _softmax(logits: Floats) -> tuple[Floats, Floats, Floats]:
    """The probabilities, the logarithm of each row's sum of exponentials, and its entropy."""
    probabilities = np.zeros(logits.shape, np.float32)
    log_totals, entropies = np.empty(len(logits), np.float32), np.empty(len(logits), np.float32)
    live = np.empty(logits.shape[1], np.uint32)
    for i in range(len(logits)):
        top = logits[i, 0]
        for j in range(logits.shape[1]):
            top = max(top, logits[i, j])
        found, total, weighted = np.uint64(0), np.float32(0), np.float32(0)
        for j in range(logits.shape[1]):  # Listed first, since a branch here would often be mispredicted.
            live[found] = j
            found += np.uint64(not logits[i, j] - top < _NEGLIGIBLE)
        for k in range(found):
            behind = logits[i, live[k]] - top
            probabilities[i, live[k]] = weight = np.exp(behind)
            total, weighted = total + weight, weighted + weight * behind
        for k in range(found):
            probabilities[i, live[k]] /= total
        log_totals[i], entropies[i] = top + np.log(total), np.log(total) - weighted / total
    return probabilities, log_totals, entropies


@kernel
def _draw(logits: Floats, probabilities: Floats, log_totals: Floats, uniforms: Floats) -> tuple[Ints, Floats]:
    choices, log_probs = np.zeros(len(logits), np.int64), np.empty(len(logits), np.float32)
    for i in range(len(logits)):
        left = uniforms[i]
        for j in range(logits.shape[1]):  # If rounding leaves a little over, the last legal choice stands.
            choices[i] = j if (left >= 0) & (probabilities[i, j] > 0) else choices[i]
            left -= probabilities[i, j]
        log_probs[i] = logits[i, choices[i]] - log_totals[i]
    return choices, log_probs


@kernel
def _gradients(
    logits: Floats,
    choices: Ints,
    probabilities: Floats,
    log_totals: Floats,
    entropies: Floats,
    at_log_probs: Floats,
    at_entropies: Floats,
) -> Floats:
    gradients = np.empty_like(logits)
    for i in range(len(logits)):
        at_log_prob, at_entropy, shift = at_log_probs[i], at_entropies[i], entropies[i] - log_totals[i]
        for j in range(logits.shape[1]):
            gradients[i, j] = -probabilities[i, j] * (at_log_prob + at_entropy * (logits[i, j] + shift))
        gradients[i, choices[i]] += at_log_prob
    return gradients
