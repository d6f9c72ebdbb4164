"""The choice at the root: candidate moves race on the same deals (Maron and Moore, 1994).

Most of a deal's luck is common to all moves, so their differences are far less noisy than their values. A
move that is clearly behind drops out, and leaves its share of the budget to the rest.
"""

import numpy as np

from coev.support.arrays import Bools, Floats, Ints
from coev.support.compiled import kernel

_HEAD_START = 2.0  # In wins, for each factor of e in the prior. It counts for less as the deals mount up.
_CLEARLY = 2.5  # Standard errors.
_LEAST_SPREAD = 4.0  # Added to each sum of squares, so that a few like deals do not pass for certainty.


class Race:
    """`weights` is the prior over all actions; those above zero are the candidates."""

    def __init__(self, weights: Floats, drops_out: bool) -> None:
        self.running: Ints = weights.nonzero()[0]
        self.deals = 0
        self._drops_out = drops_out
        self._head_starts = _HEAD_START * np.log(weights[self.running], dtype=float)
        self._totals = np.zeros(len(self.running))
        self._products = np.zeros((len(self.running), len(self.running)))

    def record(self, values: Floats) -> None:
        """`values` is (deals, moves still running)."""
        self.deals += len(values)
        keep = np.ones(len(self.running), bool)
        if _tally(values, self._totals, self._products, self._head_starts, self.deals, keep) and self._drops_out:
            self.running, self._head_starts = self.running[keep], self._head_starts[keep]
            self._totals, self._products = self._totals[keep], self._products[keep].compress(keep, axis=1)

    def leader(self) -> int:
        return int(self.running[(self._totals + self._head_starts).argmax()])


@kernel
def _tally(values: Floats, totals: Floats, products: Floats, head_starts: Floats, deals: int, keep: Bools) -> bool:
    """Add a wave, and clear `keep` for the moves that are clearly behind. Says whether there are any."""
    best, behind = 0, False
    for i in range(len(totals)):
        for deal in range(len(values)):
            totals[i] += values[deal, i]
            for j in range(len(totals)):
                products[i, j] += values[deal, i] * values[deal, j]
        if totals[i] + head_starts[i] > totals[best] + head_starts[best]:
            best = i
    for i in range(len(totals)):
        gap = totals[best] - totals[i]
        squares = products[best, best] - 2 * products[best, i] + products[i, i] - gap * gap / deals
        if gap + head_starts[best] - head_starts[i] > _CLEARLY * np.sqrt(squares + _LEAST_SPREAD):
            keep[i], behind = False, True
    return behind
