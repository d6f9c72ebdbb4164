"""A stack of linear layers as one compiled step of torch's autograd."""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from coev.networks.compiled.lanes import LANES
from coev.networks.compiled.passes import SPAN, backward_pass, forward_pass
from coev.networks.compiled.products import LINEAR, RELU, TANH, TILE, transpose
from coev.networks.compiled.switch import kernels_can_read, refuse_second_derivative
from coev.support.arrays import Floats, Records
from coev.support.threads import in_parallel, shares

__all__ = ["FEWEST_ROWS", "LINEAR", "RELU", "TANH", "Layer", "fit", "is_small", "run_stack", "worth_compiling"]

FEWEST_ROWS = 64  # Fewer do not repay the laying out of the weights.
_MOST_UNITS = 2048  # In all layers and the input. Torch's own products are better for more.
_THREAD_WORK = 4_000_000  # The multiplications that repay waking a thread.


class Layer(NamedTuple):
    weight: Tensor
    bias: Tensor | None
    activation: int


def is_small(widths: Sequence[int]) -> bool:
    """`widths` are those of the input and of each layer."""
    return sum(widths) <= _MOST_UNITS


def worth_compiling(inputs: Tensor) -> bool:
    """The kernels check nothing and give no gradient for their inputs, so torch gets whatever they could misread."""
    readable = kernels_can_read(inputs) and inputs.dim() in (2, 3) and inputs.stride(-1) == 1
    return readable and not inputs.requires_grad and inputs.numel() >= FEWEST_ROWS * inputs.shape[-1]


def fit(layers: Sequence[Layer], inputs: Tensor) -> bool:
    """Whether each layer takes what the last gives, and all are small enough to gain."""
    widths = [inputs.shape[-1]]
    for weight, _, _ in layers:
        if weight.shape[1] != widths[-1] or weight.dtype != inputs.dtype:
            return False
        widths.append(weight.shape[0])
    return is_small(widths)


def run_stack(layers: Sequence[Layer], inputs: Tensor, context: Tensor | None = None) -> Tensor:
    """`inputs` is (samples, width) or (samples, group, width). `context` joins each row's first sums in its sample.

    Ask `worth_compiling` and `fit` first.
    """
    weights, biases, activations = zip(*layers, strict=True)
    widths = (inputs.shape[-1], *(weight.shape[0] for weight in weights))
    grouped = inputs if inputs.dim() == 3 else inputs[:, None]
    outputs = _Stack.apply(_plan(widths, activations), torch.is_grad_enabled(), grouped, context, *weights, *biases)
    return outputs.view(*inputs.shape[:-1], -1)


def _padded(width: int) -> int:
    return -(-width // LANES) * LANES


@cache
def _plan(widths: tuple[int, ...], activations: tuple[int, ...]) -> Records:
    edges = np.cumsum([0, *map(_padded, widths)])
    return np.array(list(zip(edges[:-1], edges[1:], widths, (LINEAR, *activations), strict=True)), SPAN)


def _table(plan: Records) -> Tensor:
    """A row for each input of the widest layer. An odd count of cache lines in a row spreads rows over the cache."""
    return torch.empty(int(plan["width"].max()) + TILE, int(plan["stop"][-1]) | LANES)


_NO_CONTEXT = np.empty((0, 0), np.float32)


class _Stack(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, plan: Records, keep: bool, inputs: Tensor, context: Tensor | None, *tensors: Any) -> Tensor:
        spans, (samples, group, _) = plan.tolist(), inputs.shape
        layers: list[Any] = [tensor if tensor is None else tensor.detach().numpy() for tensor in tensors]
        matrices, offsets = layers[: len(layers) // 2], layers[len(layers) // 2 :]
        weights = _table(plan).numpy()
        biases = np.zeros((1, weights.shape[1]), np.float32)
        for (start, stop, width, _), matrix, offset in zip(spans[1:], matrices, offsets, strict=True):
            weights[:, start + width : stop] = 0
            transpose(matrix, weights[:, start:stop])
            if offset is not None:
                biases[0, start : start + width] = offset
        shared = _NO_CONTEXT
        if context is not None:
            shared = np.zeros((samples, _padded(spans[1][2])), np.float32)
            shared[:, : spans[1][2]] = context.detach().numpy()
        rows, outputs = inputs.numpy(), np.empty((samples * group, spans[-1][2]), np.float32)

        def run(part: slice) -> Floats:
            filled = outputs[part.start * group : part.stop * group]
            return forward_pass(plan, weights, biases, rows[part], shared[part], filled, keep)

        parts = shares(samples, _THREAD_WORK // (group * sum(matrix.size for matrix in matrices)))
        tables = in_parallel(run, parts)
        ctx.kept = plan, matrices, group, shared.shape, list(zip(parts, tables, strict=True))
        return torch.from_numpy(outputs)

    @staticmethod
    def backward(ctx: Any, gradients: Tensor) -> tuple[Tensor | None, ...]:
        refuse_second_derivative()
        plan, matrices, group, context_shape, kept = ctx.kept
        spans, transposed = plan.tolist(), _table(plan).numpy()
        for (start, stop, width, _), matrix in zip(spans[1:], matrices[1:], strict=False):
            transposed[: len(matrix), start : start + width] = matrix
            transposed[: len(matrix), start + width : stop] = 0
        rows, context = gradients.contiguous().numpy(), np.empty(context_shape, np.float32)

        def run(share: tuple[slice, Floats]) -> Floats:
            part, table = share
            own = rows[part.start * group : part.stop * group]
            return backward_pass(plan, transposed, table, own, group, context[part])

        gradient, *others = in_parallel(run, kept)
        for other in others:
            gradient += other
        weights = [np.empty_like(matrix) for matrix in matrices]
        for (start, _, width, _), weight in zip(spans[1:], weights, strict=True):
            transpose(gradient[: weight.shape[1], start : start + width], weight)
        biases = [gradient[-1, start : start + width].copy() for start, _, width, _ in spans[1:]]
        found = zip([context[:, : spans[1][2]], *weights, *biases], ctx.needs_input_grad[3:], strict=True)
        return None, None, None, *(torch.from_numpy(array) if needed else None for array, needed in found)
