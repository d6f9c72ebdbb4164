"""What a table of payoffs says of its agents. `payoffs[i, j]` is what i wins from j, and so is `-payoffs[j, i]`."""

import numpy as np
from scipy.optimize import linprog, minimize
from scipy.sparse.csgraph import shortest_path
from scipy.special import logsumexp, softmax

from coev.support.arrays import Bools, Floats

_LEAST_WEIGHT = 1e-6  # Of the largest. With no such limit the solver fails on some large tables.


def nash_weights(payoffs: Floats) -> Floats:
    """Of all mixtures that no agent beats, the one of most entropy (Balduzzi et al., 2018). Copies share a weight."""
    count, scaled = len(payoffs), payoffs / (np.abs(payoffs).max() or 1)
    # Such weights stay so when scaled up, so one linear program finds every agent that can have any.
    limits = np.block([[scaled, np.zeros((count, count))], [-np.eye(count), np.eye(count)]])
    bounds = [(0, 1 / _LEAST_WEIGHT)] * count + [(0, 1)] * count
    used = linprog([0] * count + [-1] * count, limits, np.zeros(2 * count), bounds=bounds).x[count:] > 0.5
    against = scaled[:, used]

    def dual(prices: Floats) -> tuple[float, Floats]:
        return logsumexp(-prices @ against), -against @ softmax(-prices @ against)

    options, positive = {"ftol": 1e-16, "maxiter": 10_000}, [(0, None)] * count
    prices = minimize(dual, np.zeros(count), jac=True, bounds=positive, method="SLSQP", options=options).x
    weights = np.zeros(count)
    weights[used] = softmax(-prices @ against)
    return weights


def cycles(beats: Bools) -> list[list[int]]:
    """For each win that is part of a cycle, the shortest one. Each agent in it beats the next."""
    distances, before = shortest_path(beats, unweighted=True, return_predecessors=True)
    found = set()
    for winner, loser in np.argwhere(beats & np.isfinite(distances.T)).tolist():
        cycle = [winner]
        while cycle[0] != loser:
            cycle.insert(0, int(before[loser, cycle[0]]))
        first = cycle.index(min(cycle))
        found.add((*cycle[first:], *cycle[:first]))
    return [list(cycle) for cycle in sorted(found, key=lambda cycle: (len(cycle), cycle))]
