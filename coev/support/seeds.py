"""Counter-based random streams (SplitMix64; Steele, Lea and Flood, 2014).

A draw is a function of a seed and an index alone, so no result depends on batch size or thread count.
"""

from enum import IntEnum

import numpy as np

from coev.support.arrays import Floats, Ints, Seeds
from coev.support.compiled import kernel


class Stream(IntEnum):
    """What seeds are drawn for. Streams share nothing, whatever seed each is given."""

    TRAINING = 1
    SELECTION = 2
    GRADING = 3
    PLAY = 4
    RECORDING = 5


@kernel
def draw(seed: np.uint64 | int, index: int) -> np.uint64:
    """64 random bits: element `index` of the stream that `seed` names."""
    bits = np.uint64(seed) + np.uint64(index + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@kernel
def below(bits: np.uint64, limit: int) -> np.int64:
    """Random bits as an integer in [0, limit)."""
    return np.int64(((bits >> np.uint64(32)) * np.uint64(limit)) >> np.uint64(32))


@kernel
def _draw_each(seeds: Seeds, indices: Ints) -> Seeds:
    bits = np.empty(len(indices) if len(seeds) == 1 else len(seeds), np.uint64)
    for i in range(len(bits)):
        bits[i] = draw(seeds[min(i, len(seeds) - 1)], indices[min(i, len(indices) - 1)])
    return bits


def draws(seeds: Seeds | int, indices: Ints | int) -> Seeds:
    """`draw` over arrays of one length. Either may be a single number."""
    return _draw_each(np.array(seeds, np.uint64, ndmin=1), np.array(indices, np.int64, ndmin=1))


def as_uniform(bits: Seeds) -> Floats:
    """Random bits as numbers in [0, 1)."""
    return (bits >> np.uint64(11)) * 2.0**-53


def deal_stream(stream: Stream, seed: int) -> np.uint64:
    """The stream whose elements are the deals' seeds."""
    return draws(draws(seed, int(stream)), 0)[0]


def deal_seeds(stream: Stream, seed: int, deals: Ints) -> Seeds:
    """The seeds of the numbered deals. They fix all that chance does in a game."""
    return draws(int(deal_stream(stream, seed)), deals)


def choice_keys(stream: Stream, seed: int, games: Ints) -> Seeds:
    """The keys of the numbered games. They fix the players' own random choices, and say nothing of the deal."""
    return draws(draws(draws(seed, int(stream)), 1), games)
