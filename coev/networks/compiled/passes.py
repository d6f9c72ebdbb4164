"""The forward and backward pass of a stack of layers, a block of rows at a time.

Every table has the same columns: a span for the inputs, and then one for each layer's outputs. `plan` describes the
spans. A sample is a group of rows, such as one for each card, which share a context that joins the first layer.
"""

from typing import Any

import numpy as np

from coev.networks.compiled.lanes import LANES, each, load, store
from coev.networks.compiled.products import (
    TILE,
    activate,
    add_product,
    add_sparse_product,
    add_sparse_transposed_product,
    back_through,
    find_nonzeros,
)
from coev.support.arrays import Floats, Record, Records
from coev.support.compiled import kernel

SPAN = np.dtype([("start", np.int64), ("stop", np.int64), ("width", np.int64), ("activation", np.int64)])

_Listing = tuple[Any, Any, Floats]  # As `find_nonzeros` fills it.
_BLOCK_ROWS = 96
_WIDE = 128  # Inputs at least this wide are searched for zeros, which are most of a game's planes.
_SPARSE_SHARE = 0.25


@kernel
def _tiled(rows: int) -> int:
    return -(-rows // TILE) * TILE


@kernel
def _samples_in_a_block(group: int) -> int:
    return max(1, _BLOCK_ROWS // group // TILE) * TILE


@kernel
def _is_sparse(block: Floats, span: Record, listing: _Listing) -> bool:
    if span.width < _WIDE:
        return False
    return find_nonzeros(block[:, : span.width], *listing) < _SPARSE_SHARE * len(block) * span.width


@kernel
def _empty_listing(rows: int, width: int) -> _Listing:
    return np.empty(rows, np.uint64), np.empty(rows * width, np.uint32), np.empty(rows * width, np.float32)


@kernel
def _copy(source: Floats, target: Floats, first: int, stride: int) -> None:
    """Row i of `source` begins row `first + i * stride` of `target`."""
    width = source.shape[1]
    for i in range(len(source)):
        for j in range(0, width - LANES + 1, LANES):
            store(target, first + i * stride, j, load(source, i, j))
    for j in range(np.uint64(width - width % LANES), np.uint64(width)):
        for i in range(len(source)):
            target[np.uint64(first + i * stride), j] = source[i, j]


@kernel
def forward_pass(
    plan: Records, weights: Floats, biases: Floats, inputs: Floats, context: Floats, outputs: Floats, keep: bool
) -> Floats:
    """Fill `outputs`, (rows, width), from `inputs`, (samples, group, width). With `keep`, return all activations."""
    samples, group, last = len(inputs), inputs.shape[1], plan[len(plan) - 1]
    step = _samples_in_a_block(group)
    table = np.empty((_tiled((samples if keep else step) * group), weights.shape[1]), np.float32)
    ends, columns, values = listing = _empty_listing(step * group, plan[0].width)
    for first in range(0, samples, step):
        count = min(step, samples - first)
        rows, top = count * group, first * group if keep else 0
        block = table[top : top + _tiled(rows)]
        for j in range(plan[0].stop - LANES, last.stop, LANES):  # From the inputs' padding on.
            bias = load(biases, 0, j)
            for i in range(len(block)):
                store(block, i, j, bias)
        block[rows:, : plan[0].stop] = 0
        for member in range(group):
            _copy(inputs[first : first + count, member], block, member, group)
        for j in range(0, context.shape[1], LANES):
            for sample in range(count):
                start = load(biases, 0, plan[1].start + j) + load(context, first + sample, j)
                for i in range(sample * group, (sample + 1) * group):
                    store(block, i, plan[1].start + j, start)

        for depth in range(1, len(plan)):
            before, span = plan[depth - 1], plan[depth]
            layer, sums = weights[: before.width, span.start : span.stop], block[:, span.start : span.stop]
            if depth == 1 and _is_sparse(block[:rows], before, listing):
                add_sparse_product(ends[:rows], columns, values, layer, sums)
            else:
                add_product(block[:, before.start : before.stop], layer, sums)
            activate(sums, span.activation)
        _copy(block[:rows, last.start : last.start + last.width], outputs, first * group, 1)
    return table


@kernel
def backward_pass(
    plan: Records, transposed: Floats, table: Floats, output_gradients: Floats, group: int, context_gradients: Floats
) -> Floats:
    """The gradient, laid out as the weights are, with the biases' in its last row. It fills `context_gradients`."""
    samples, last = len(output_gradients) // group, plan[len(plan) - 1]
    step, bias_row = _samples_in_a_block(group), len(transposed)
    gradient = np.zeros((bias_row + 1, table.shape[1]), np.float32)
    scratch = np.empty((step * group, table.shape[1]), np.float32)
    ends, columns, values = listing = _empty_listing(step * group, plan[0].width)
    for first in range(0, samples, step):
        rows, top = min(step, samples - first) * group, first * group
        block, gradients = table[top : top + _tiled(rows)], scratch[: _tiled(rows)]
        for j in range(plan[1].start, last.stop, LANES):
            for i in range(len(gradients)):
                store(gradients, i, j, each(0))
        _copy(output_gradients[top : top + rows], gradients[:, last.start :], 0, 1)

        for depth in range(len(plan) - 1, 0, -1):
            before, span = plan[depth - 1], plan[depth]
            here = gradients[:rows, span.start : span.stop]
            back_through(here, block[:, span.start : span.stop], span.activation)
            layer = gradient[: _tiled(before.width), span.start : span.stop]
            if depth == 1 and _is_sparse(block[:rows], before, listing):
                add_sparse_transposed_product(ends[:rows], columns, values, here, layer)
            else:
                add_product(block[:, before.start :].T, here, layer)
            if depth > 1:
                left, right = before.start, before.stop
                add_product(gradients[:, span.start :], transposed[: span.width, left:right], gradients[:, left:right])

        for j in range(plan[1].start, last.stop, LANES):
            total = load(gradient, bias_row, j)
            for i in range(rows):
                total = total + load(gradients, i, j)
            store(gradient, bias_row, j, total)
        for j in range(0, context_gradients.shape[1], LANES):
            for sample in range(rows // group):
                total = each(0)
                for i in range(sample * group, (sample + 1) * group):
                    total = total + load(gradients, i, plan[1].start + j)
                store(context_gradients, first + sample, j, total)
    return gradient
