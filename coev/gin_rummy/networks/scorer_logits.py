"""How the card scorer's scores become the logits of its choices, and the gradients back."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from coev.gin_rummy.features.candidates import CANDIDATES, NUM_CHOICES
from coev.networks.base import ILLEGAL_LOGIT
from coev.networks.compiled.switch import kernels_can_read, refuse_second_derivative
from coev.support.arrays import Floats
from coev.support.compiled import kernel

_DISCARD, _KNOCK = range(2)  # A row's scores.
_TO_KNOCK, _TO_TAKE, _TO_GIVE_UP, _TO_GIN = range(4)  # The tilts.
NUM_TILTS = 4
_DRAW, _TAKE, _DEAD, _GIN = range(2 * CANDIDATES, NUM_CHOICES)
_CARELESS_KNOCK = 10.0  # Taken off the logit of a knock, for each five points of deadwood that it need not keep.


def scorer_logits(scores: Tensor, tilts: Tensor, extra_deadwood: Tensor, mask: Tensor, compiled: bool) -> Tensor:
    """`scores` is (batch, candidates, 2) and `extra_deadwood` (batch, candidates). The kernels do the same sums."""
    if compiled and kernels_can_read(scores) and not extra_deadwood.requires_grad:
        return _ScorerLogits.apply(scores, tilts, extra_deadwood, mask)
    discard, knock = scores.unbind(dim=2)
    to_knock, to_take, to_give_up, to_gin = tilts.split(1, dim=1)
    draw, take = discard[:, :1], discard[:, 1:].amax(dim=1, keepdim=True)
    best = torch.maximum(draw, take)
    # A beginner does best to knock at once. With plain logits it soon never tries playing on, and so never finds
    # that a good player often should. Under asinh the odds grow only in proportion.
    knock = best + torch.asinh(knock + to_knock) - _CARELESS_KNOCK * extra_deadwood
    logits = torch.cat([discard, knock, draw, take + to_take, draw + to_give_up, best + to_gin], dim=1)
    return torch.where(mask > 0, logits, ILLEGAL_LOGIT)


class _ScorerLogits(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, scores: Tensor, tilts: Tensor, extra_deadwood: Tensor, mask: Tensor) -> Tensor:
        ctx.arrays = [tensor.numpy(force=True) for tensor in (scores, tilts.contiguous(), mask)]
        return torch.from_numpy(_logits(extra_deadwood.numpy(), *ctx.arrays))

    @staticmethod
    def backward(ctx: Any, gradients: Tensor) -> tuple[Tensor | None, ...]:
        refuse_second_derivative()
        return *map(torch.from_numpy, _gradients(gradients.contiguous().numpy(force=True), *ctx.arrays)), None, None


@kernel
def _leaders(scores: Floats, i: int) -> tuple[int, int]:
    """The best row after the first, which is the score of taking the top discard, and the best of all."""
    take = 1
    for row in range(2, CANDIDATES):
        take = row if scores[i, row, _DISCARD] > scores[i, take, _DISCARD] else take
    return take, take if scores[i, take, _DISCARD] > scores[i, 0, _DISCARD] else 0


@kernel
def _logits(extra_deadwood: Floats, scores: Floats, tilts: Floats, mask: Floats) -> Floats:
    logits = np.empty((len(scores), NUM_CHOICES), np.float32)
    for i in range(len(scores)):
        take, best = _leaders(scores, i)
        for row in range(CANDIDATES):
            logits[i, row] = scores[i, row, _DISCARD]
            if mask[i, CANDIDATES + row]:
                knock = scores[i, best, _DISCARD] + np.arcsinh(scores[i, row, _KNOCK] + tilts[i, _TO_KNOCK])
                logits[i, CANDIDATES + row] = knock - _CARELESS_KNOCK * extra_deadwood[i, row]
        logits[i, _DRAW] = scores[i, 0, _DISCARD]
        logits[i, _TAKE] = scores[i, take, _DISCARD] + tilts[i, _TO_TAKE]
        logits[i, _DEAD] = scores[i, 0, _DISCARD] + tilts[i, _TO_GIVE_UP]
        logits[i, _GIN] = scores[i, best, _DISCARD] + tilts[i, _TO_GIN]
        for choice in range(NUM_CHOICES):
            logits[i, choice] = logits[i, choice] if mask[i, choice] else ILLEGAL_LOGIT
    return logits


@kernel
def _gradients(gradients: Floats, scores: Floats, tilts: Floats, mask: Floats) -> tuple[Floats, Floats]:
    at_scores, at_tilts = np.zeros(scores.shape, np.float32), np.zeros(tilts.shape, np.float32)
    for i in range(len(scores)):
        take, best = _leaders(scores, i)
        for row in range(CANDIDATES):
            at_scores[i, row, _DISCARD] += gradients[i, row] * mask[i, row]
            if mask[i, CANDIDATES + row]:
                grad, urge = gradients[i, CANDIDATES + row], scores[i, row, _KNOCK] + tilts[i, _TO_KNOCK]
                at_scores[i, best, _DISCARD] += grad
                at_scores[i, row, _KNOCK] = grad / np.sqrt(1 + urge * urge)
                at_tilts[i, _TO_KNOCK] += at_scores[i, row, _KNOCK]
        at_scores[i, 0, _DISCARD] += gradients[i, _DRAW] * mask[i, _DRAW]
        for choice, row, tilt in ((_TAKE, take, _TO_TAKE), (_DEAD, 0, _TO_GIVE_UP), (_GIN, best, _TO_GIN)):
            at_tilts[i, tilt] = gradients[i, choice] * mask[i, choice]
            at_scores[i, row, _DISCARD] += at_tilts[i, tilt]
    return at_scores, at_tilts
