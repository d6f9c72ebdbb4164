"""What an agent remembers of each game, forgotten when that game's row starts a new one."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from coev.games.base import View
from coev.support.arrays import Ints


class Memory:
    def __init__(self, size: int, dtype: DTypeLike) -> None:
        self.cells: NDArray[Any] = np.zeros((0, size), dtype)
        self._keys = np.zeros(0, np.uint64)

    def slots(self, view: View) -> Ints:
        """Where in `cells` each row of `view` keeps its memory. A new game finds zeros there."""
        slots = view.rows * view.game.num_seats + view.seats
        missing = int(slots.max()) + 1 - len(self._keys)
        if missing > 0:
            self.cells = np.pad(self.cells, ((0, missing), (0, 0)))
            self._keys = np.pad(self._keys, (0, missing))
        self.cells[slots[self._keys[slots] != view.keys]] = 0
        self._keys[slots] = view.keys
        return slots
