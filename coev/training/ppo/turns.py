"""Games as tensors, in which each step is one turn in every game."""

from typing import NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor

from coev.games.encoders import Encoder
from coev.networks.base import Network, check_logits
from coev.support.references import refusing_exit
from coev.training.episodes import Episodes


class Turn(NamedTuple):
    """A row for each game."""

    inputs: Tensor
    seats: Tensor
    learns: Tensor
    """Whether the learner makes this move."""


class Turns(Protocol):
    shape: tuple[int, int]
    """Games and seats."""

    def start(self) -> Turn: ...

    def begin_rollout(self) -> None: ...

    def play(self, choices: Tensor, logits: Tensor) -> tuple[Tensor, Tensor, Turn]:
        """The rewards, (games, seats); which games ended, and were dealt anew; and the next turn.

        A seat is paid for a decision when it is next to move, or when the game ends.
        """

    def end_rollout(self) -> None: ...


class HostTurns:
    """Games on the CPU. The opponents move between turns, so every turn is the learner's."""

    def __init__(self, episodes: Episodes, encoder: Encoder, network: Network, gamma: float) -> None:
        self._episodes, self._encoder, self._network, self._gamma = episodes, encoder, network, gamma
        self.shape = episodes.batch.returns.shape
        self._has_moved = np.zeros(self.shape, bool)

    def start(self) -> Turn:
        self._has_moved[:] = False
        self._episodes.start(self._episodes.rows)
        return self._turn()

    def begin_rollout(self) -> None:
        """Its opponents are picked game by game."""

    @refusing_exit()
    def play(self, choices: Tensor, logits: Tensor) -> tuple[Tensor, Tensor, Turn]:
        episodes, batch, network = self._episodes, self._episodes.batch, self._network
        check_logits(logits, "the learner")
        self._has_moved[episodes.rows, batch.mover] = True
        over = episodes.play(self._encoded.actions(choices.numpy(force=True)))
        is_due = over[:, None] | (batch.mover[:, None] == np.arange(self.shape[1]))
        rows, seats = np.nonzero(self._has_moved & is_due)
        rewards = np.zeros(self.shape, np.float32)
        rewards[rows, seats] = episodes.pay(rows, seats)
        if (cut := over[rows] & batch.cut_short(rows, seats)).any():
            inputs = episodes.encode(self._encoder, network.shape, rows[cut], seats[cut]).inputs
            rewards[rows[cut], seats[cut]] += self._gamma * network.values(network.tensor(inputs))[:, 0].numpy(
                force=True
            )
        self._has_moved[over] = False
        episodes.start(np.flatnonzero(over))
        if len(first := np.flatnonzero(~self._has_moved[episodes.rows, batch.mover] & ~over)):
            episodes.pay.reset(first, batch.mover[first])
        return network.tensor(rewards), network.tensor(over), self._turn()

    def end_rollout(self) -> None:
        """Its outcomes are reported game by game."""

    def _turn(self) -> Turn:
        episodes = self._episodes
        self._encoded = episodes.encode(self._encoder, self._network.shape, episodes.rows)
        seats = self._network.tensor(episodes.batch.mover.astype(np.int64))
        return Turn(self._network.tensor(self._encoded.inputs), seats, torch.ones_like(seats, dtype=torch.bool))
