"""How the card scorer's scores become the logits of its choices, and the gradients back."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from coev.gin_rummy.features.candidates import CANDIDATES, NUM_CHOICES
from coev.networks.base import ILLEGAL_LOGIT
from coev.support.arrays import Floats
from coev.support.compiled import kernel

_DISCARD, _KNOCK = range(2)  # A row's scores.
_TO_KNOCK, _TO_TAKE, _TO_GIVE_UP, _TO_GIN = range(4)  # The tilts.
NUM_TILTS = 4
_DRAW, _TAKE, _DEAD, _GIN = range(2 * CANDIDATES, NUM_CHOICES)
_CARELESS_KNOCK = 10.0  # Taken off the logit of a knock, for each five points of deadwood that it need not keep.


class ScorerLogits(torch.autograd.Function):
    """`scores` is (batch, candidates, 2) and `extra_deadwood` (batch, candidates)."""

    @staticmethod
    def forward(ctx: Any, scores: Tensor, tilts: Tensor, extra_deadwood: Tensor, mask: Tensor) -> Tensor:
        ctx.arrays = [tensor.numpy(force=True) for tensor in (scores, tilts, mask)]
        return torch.from_numpy(_logits(extra_deadwood.numpy(force=True), *ctx.arrays)).to(scores.device)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradients: Tensor) -> tuple[Tensor | None, ...]:
        found = _gradients(gradients.contiguous().numpy(force=True), *ctx.arrays)
        return *(torch.from_numpy(array).to(gradients.device) for array in found), None, None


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
                # A beginner does best to knock at once. With plain logits it soon never tries playing on, and so
                # never finds that a good player often should. Under asinh the odds grow only in proportion.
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
