"""Rollouts in which the learner may hold several seats of a game. Each seat's decisions form a chain of their own."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from coev.games.encoders import Encoder
from coev.networks.base import ILLEGAL_LOGIT, Network, check_logits
from coev.networks.compiled.categorical import sample
from coev.support.arrays import Floats, Ints
from coev.support.references import refusing_exit
from coev.training.episodes import Episodes
from coev.training.mmd.distinct import DistinctRows

_NONE = -1  # As a decision's place. The tables end in a row of zeros for it.
_TRUST = 0.2  # What play counts for after a move that was made only to explore.


class Rollout(NamedTuple):
    """A row for each distinct pair of an input and a choice, with the means over the decisions that it stands for."""

    inputs: Tensor
    logits: Tensor
    choices: Tensor
    advantages: Tensor
    returns: Tensor
    counts: Tensor
    """Of those decisions. Each counts for less after a rival has explored."""
    visits: Tensor
    """The `counts` of all rows in which the seat was shown the same and chose the same, whatever was hidden."""
    critic_counts: Tensor
    """As `counts`, but a decision that explores also counts for less itself."""
    critic_visits: Tensor
    """The `critic_counts` of all rows with the same input."""
    spread: float
    """The standard deviation of the decisions' own advantages."""


class Collector:
    """A seat's last decision in a game that goes on has no outcome yet, so it waits for the next rollout."""

    def __init__(
        self, episodes: Episodes, encoder: Encoder, network: Network, steps: int, gamma: float, gae_lambda: float
    ) -> None:
        self._episodes = episodes
        self._encoder = encoder
        self._network = network
        self._device = next(network.parameters()).device
        self._gamma = gamma
        self._gae_lambda = gae_lambda
        games, sides = episodes.batch.returns.shape
        # The tables have a block of rows for those that waited, and then one for each step.
        self._blocks = [slice(0, games * sides)]
        self._blocks += [slice(games * step, games * (step + 1)) for step in range(sides, sides + steps)]
        rows = self._blocks[-1].stop + 1
        self._inputs = DistinctRows(rows, sum(network.shape[:3]))
        self._views = DistinctRows(rows, sum(network.shape[:2])) if network.privileged else None
        self._logits = np.empty((rows, network.shape.choices), np.float32)  # By distinct input, as is the next.
        self._critic = np.empty(rows, np.float32)
        self._shown, self._choices, self._next = np.zeros((3, rows), np.int64)
        self._values, self._rewards, self._trust = np.zeros((3, rows), np.float32)
        self._weights = np.zeros(rows)  # 0 until a decision is paid.
        self._rivals_trust = np.ones((games, sides))
        self._last = np.full((games, sides), _NONE)  # Each seat's latest decision in its game.

    def start(self) -> None:
        self._last[:], self._rivals_trust[:] = _NONE, 1
        self._episodes.start(self._episodes.rows)

    @torch.no_grad()
    @refusing_exit()
    def collect(self, exploration: float, carry_on: Callable[[], bool]) -> Rollout | None:
        """`exploration` is the share of moves that are uniform. None if `carry_on`, asked at every step, said no."""
        self._weights[:] = 0
        waiting = np.flatnonzero(self._last != _NONE)
        for table in (self._shown, self._choices, self._trust):
            table[waiting] = table[self._last.flat[waiting]]
        inputs = self._inputs.rows[self._shown[waiting]]
        self._inputs.clear()
        self._show(waiting, inputs)
        self._last.flat[waiting] = waiting
        for block in self._blocks[1:]:
            self._step(block, exploration)
            if not carry_on():
                return None

        advantages = np.zeros_like(self._values)
        for block in reversed(self._blocks):
            after = self._next[block]
            ahead = self._gamma * (self._values[after] + self._gae_lambda * self._trust[after] * advantages[after])
            advantages[block] = (self._rewards[block] + ahead - self._values[block]) * (self._weights[block] > 0)
        return self._merged(np.flatnonzero(self._weights), advantages)

    def _merged(self, places: Ints, advantages: Floats) -> Rollout:
        width, inputs = self._network.shape.choices, self._inputs.rows[: self._inputs.count]
        pairs = self._shown[places] * width + self._choices[places]
        weights = self._weights[places]
        kept = np.flatnonzero(np.bincount(pairs))
        shown, choices = np.divmod(kept, width)
        seen = kept
        if self._views:
            self._views.clear()
            seen = self._views.add(inputs[:, : self._views.rows.shape[1]])[shown] * width + choices
        counts, totals, critic_counts = (
            np.bincount(pairs, weights * table)[kept] for table in (1, advantages[places], self._trust[places])
        )
        means = totals / counts
        policy, critic = (
            (counts, np.bincount(seen, counts)[seen]),
            (critic_counts, np.bincount(shown, critic_counts)[shown]),
        )
        numbers = np.array([means, means + self._critic[shown], *policy, *critic], np.float32)
        columns = inputs.take(shown, axis=0), self._logits.take(shown, axis=0), choices, *numbers
        return Rollout._make(
            [*(torch.from_numpy(column).to(self._device) for column in columns), float(advantages[places].std()) + 1e-6]
        )

    def _show(self, places: Ints, inputs: Floats) -> None:
        """The network is asked only about what it has not yet seen in this rollout."""
        network, first = self._network, self._inputs.count
        self._shown[places] = shown = self._inputs.add(inputs)
        if (new := slice(first, self._inputs.count)).stop > first:
            logits, values = network(network.tensor(self._inputs.rows[new]))
            check_logits(logits, "the learner")
            self._logits[new], self._critic[new] = logits.numpy(force=True), values[:, 0].numpy(force=True)
        self._values[places] = self._critic[shown]

    def _step(self, block: slice, exploration: float) -> None:
        episodes, network = self._episodes, self._network
        rows, sides, places = episodes.rows, episodes.batch.mover.copy(), np.arange(block.start, block.stop)
        is_first = self._last[rows, sides] == _NONE
        episodes.pay.reset(rows[is_first], sides[is_first])
        self._settle(rows[~is_first], sides[~is_first], places[~is_first])
        self._last[rows, sides] = places

        encoded = episodes.encode(self._encoder, network.shape, rows)
        self._show(places, encoded.inputs)
        logits = self._logits.take(self._shown[block], axis=0)
        exploring = np.flatnonzero(np.random.random(len(rows)) < exploration)
        logits[exploring] = (logits[exploring] < ILLEGAL_LOGIT / 2) * ILLEGAL_LOGIT
        self._trust[block], self._trust[places[exploring]] = 1, _TRUST
        self._rivals_trust[exploring] *= np.where(sides[exploring, None] == np.arange(self._last.shape[1]), 1, _TRUST)
        self._choices[block] = sample(torch.from_numpy(logits), network.compiled)[0].numpy()

        over = episodes.play(encoded.actions(self._choices[block]))
        rows, sides = np.nonzero((self._last != _NONE) & over[:, None])
        self._settle(rows, sides, _NONE)
        if (cut := episodes.batch.cut_short(rows, sides)).any():
            inputs = episodes.encode(self._encoder, network.shape, rows[cut], sides[cut]).inputs
            left = network.values(network.tensor(inputs))[:, 0].numpy(force=True)
            self._rewards[self._last[rows[cut], sides[cut]]] += self._gamma * left
        self._last[over], self._rivals_trust[over] = _NONE, 1
        episodes.start(np.flatnonzero(over))

    def _settle(self, rows: Ints, sides: Ints, following: Ints | int) -> None:
        last = self._last[rows, sides]
        self._rewards[last], self._next[last] = self._episodes.pay(rows, sides), following
        self._weights[last] = np.maximum(self._rivals_trust[rows, sides], _TRUST**3)
