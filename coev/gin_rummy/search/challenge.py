"""The choice at the root for a strong prior: its own move stands, unless another does clearly better."""

import numpy as np

from coev.support.arrays import Floats, Ints

_HOPELESS, _PROVEN = -1.0, 2.0  # Standard errors: below zero, and beyond the evidence that is asked for.
_LEAST_GAIN = 0.004  # In wins, so a tenth of a point. A smaller one may be no more than the critic's own error.
_LEAST_SPREAD = 0.25  # Added to each sum of squares, so that a few like deals do not pass for certainty.


class Challenge:
    """As `Race`. The likeliest move runs first, and each other is judged by what it gains on it over the same deals."""

    def __init__(self, weights: Floats, evidence: float) -> None:
        self.running: Ints = np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)]
        self.deals = 0
        self._evidence = evidence
        self._sums = np.zeros((2, len(self.running)))  # Of the gains, and of their squares.

    def record(self, values: Floats) -> None:
        gains = values - values[:, :1]
        self.deals += len(values)
        self._sums += gains.sum(axis=0), np.square(gains).sum(axis=0)
        errors = self._standard_errors_ahead()
        keep = errors > _HOPELESS
        keep[0] = True
        if keep.sum() == 2 and errors.max() > self._evidence + _PROVEN:
            keep[0] = False
        self.running, self._sums = self.running[keep], self._sums[:, keep]

    def leader(self) -> int:
        if not self.deals:
            return int(self.running[0])
        clear = self._standard_errors_ahead() > self._evidence
        return int(self.running[np.where(clear, self._sums[0], 0).argmax()])

    def _standard_errors_ahead(self) -> Floats:
        totals, squares = self._sums
        return (totals - _LEAST_GAIN * self.deals) / np.sqrt(squares - totals**2 / self.deals + _LEAST_SPREAD)
