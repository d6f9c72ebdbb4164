"""Matrix products and activations on blocks that fit the processor's first cache.

Widths are multiples of LANES, and the heights of products are multiples of TILE.
"""

import numpy as np

from coev.networks.compiled.lanes import LANES, Lanes, each, if_above, load, load_each, store
from coev.support.arrays import Floats, Ints
from coev.support.compiled import kernel

TILE = 6
LINEAR, RELU, TANH = range(3)

# Lambert's continued fraction for tanh, cut after eleven terms: polynomials in x squared, highest power first.
_ABOVE = np.array([1, 2145, 675675, 64324260, 1964187225, 13749310575], np.float32)
_BELOW = np.array([66, 45045, 7567560, 413513100, 6547290750, 13749310575], np.float32)
_TANH_LIMIT = 7.0  # Held there, it is within 2e-6 of tanh everywhere.


@kernel
def add_product(left: Floats, right: Floats, total: Floats) -> None:
    """`total += left @ right`. Six rows at a time fill the vector registers."""
    for j in range(0, total.shape[1], LANES):
        for i in range(0, len(total), TILE):
            a, b, c = load(total, i, j), load(total, i + 1, j), load(total, i + 2, j)
            d, e, f = load(total, i + 3, j), load(total, i + 4, j), load(total, i + 5, j)
            for k in range(len(right)):
                lanes = load(right, k, j)
                a = a + load_each(left, i, k) * lanes
                b = b + load_each(left, i + 1, k) * lanes
                c = c + load_each(left, i + 2, k) * lanes
                d = d + load_each(left, i + 3, k) * lanes
                e = e + load_each(left, i + 4, k) * lanes
                f = f + load_each(left, i + 5, k) * lanes
            store(total, i, j, a)
            store(total, i + 1, j, b)
            store(total, i + 2, j, c)
            store(total, i + 3, j, d)
            store(total, i + 4, j, e)
            store(total, i + 5, j, f)


@kernel
def find_nonzeros(block: Floats, ends: Ints, columns: Ints, values: Floats) -> int:
    """List the entries that are not zero, row after row, and say how many there are."""
    found = np.uint64(0)
    for i in range(len(block)):
        for k in range(block.shape[1]):
            columns[found], values[found] = k, block[i, k]
            found += np.uint64(block[i, k] != 0)
        ends[i] = found
    return int(found)


@kernel
def add_sparse_product(ends: Ints, columns: Ints, values: Floats, right: Floats, total: Floats) -> None:
    """`total += listed @ right`."""
    for j in range(0, total.shape[1], LANES):
        start = np.uint64(0)
        for i in range(len(ends)):
            lanes = load(total, i, j)
            for entry in range(start, ends[i]):
                lanes = lanes + each(values[entry]) * load(right, columns[entry], j)
            store(total, i, j, lanes)
            start = ends[i]


@kernel
def add_sparse_transposed_product(ends: Ints, columns: Ints, values: Floats, right: Floats, total: Floats) -> None:
    """`total += listed.T @ right`."""
    for j in range(0, total.shape[1], LANES):
        start = np.uint64(0)
        for i in range(len(ends)):
            lanes = load(right, i, j)
            for entry in range(start, ends[i]):
                k = columns[entry]
                store(total, k, j, load(total, k, j) + each(values[entry]) * lanes)
            start = ends[i]


@kernel
def transpose(source: Floats, target: Floats) -> None:
    for first in range(0, len(source), LANES):  # In strips, so that both sides are read and written by cache line.
        for j in range(source.shape[1]):
            for i in range(np.uint64(first), np.uint64(min(first + LANES, len(source)))):
                target[j, i] = source[i, j]


@kernel
def _tanh(x: Lanes) -> Lanes:
    x = if_above(x, each(_TANH_LIMIT), each(_TANH_LIMIT), x)
    x = if_above(each(-_TANH_LIMIT), x, each(-_TANH_LIMIT), x)
    square, above, below = x * x, each(_ABOVE[0]), each(_BELOW[0])
    for power in range(1, 6):
        above, below = above * square + each(_ABOVE[power]), below * square + each(_BELOW[power])
    return x * above / below


@kernel
def activate(block: Floats, activation: int) -> None:
    for j in range(0, block.shape[1], LANES):
        if activation == RELU:
            for i in range(len(block)):
                store(block, i, j, if_above(each(0), load(block, i, j), each(0), load(block, i, j)))
        elif activation == TANH:
            for i in range(len(block)):
                store(block, i, j, _tanh(load(block, i, j)))


@kernel
def back_through(gradients: Floats, outputs: Floats, activation: int) -> None:
    """Turn gradients at an activation's `outputs` into gradients at its inputs."""
    for j in range(0, gradients.shape[1], LANES):
        if activation == RELU:
            for i in range(len(gradients)):
                store(gradients, i, j, if_above(load(outputs, i, j), each(0), load(gradients, i, j), each(0)))
        elif activation == TANH:
            for i in range(len(gradients)):
                store(gradients, i, j, load(gradients, i, j) * (each(1) - load(outputs, i, j) * load(outputs, i, j)))
