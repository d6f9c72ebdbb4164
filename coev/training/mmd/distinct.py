"""Numbers the distinct rows among many, with a hash table. A small game shows the same few again and again."""

import numpy as np
from numpy.typing import NDArray

from coev.support.arrays import Floats, Ints
from coev.support.compiled import kernel
from coev.support.seeds import draws


class DistinctRows:
    def __init__(self, most: int, width: int) -> None:
        self.rows = np.empty((most, width), np.float32)
        self.count = 0
        self._slots = np.zeros(2 << most.bit_length(), np.int32)  # 1 + a row's number, or 0.
        self._multipliers = (draws(0, np.arange(width)) | np.uint64(1)).astype(np.uint32)

    def clear(self) -> None:
        self._slots[:], self.count = 0, 0

    def add(self, rows: Floats) -> Ints:
        """The number of each. New ones take the next numbers."""
        bits = np.ascontiguousarray(rows, np.float32).view(np.uint32)
        numbers, self.count = _add(bits, self.rows.view(np.uint32), self.count, self._slots, self._multipliers)
        return numbers


@kernel
def _add(
    rows: NDArray[np.uint32],
    kept: NDArray[np.uint32],
    count: int,
    slots: NDArray[np.int32],
    multipliers: NDArray[np.uint32],
) -> tuple[Ints, int]:
    numbers = np.empty(len(rows), np.int64)
    for i in range(len(rows)):
        total = np.uint64(0)
        for j in range(rows.shape[1]):
            total += np.uint64(rows[i, j]) * np.uint64(multipliers[j])
        slot = np.int64(total >> np.uint64(32)) & (len(slots) - 1)
        while slots[slot]:
            number, differences = slots[slot] - 1, np.uint32(0)
            for j in range(rows.shape[1]):
                differences |= rows[i, j] ^ kept[number, j]
            if not differences:
                break
            slot = (slot + 1) & (len(slots) - 1)
        if not slots[slot]:
            for j in range(rows.shape[1]):
                kept[count, j] = rows[i, j]
            count += 1
            slots[slot] = count
        numbers[i] = slots[slot] - 1
    return numbers, count
