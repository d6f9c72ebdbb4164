"""Games that are played on a GPU. Every call acts on all of them, so none needs to ask the device which."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor

from coev.games.base import OVER, Game
from coev.support.cuda import Launcher


class DeviceBatch(ABC):
    """As `Batch`, with tensors. Each call may write over those that the last one gave."""

    features: ClassVar[tuple[str, ...]]
    """The encoders that it has."""

    def __init__(self, game: Game, size: int, device: torch.device) -> None:
        self.size, self._launcher = size, Launcher(device)
        self.mover = self._launcher.zeros(size).fill_(OVER)
        self.refused = self._launcher.zeros(size)  # 1 once a game has been given an illegal move, which it ignores.
        self.outcomes = self._launcher.zeros(size, game.num_seats)
        self.returns = self._launcher.zeros(size, game.num_seats, dtype=torch.float64)
        self.potentials = torch.zeros_like(self.returns)

    @abstractmethod
    def reset(self, stream: np.uint64, deals: Tensor) -> None:
        """Start the numbered deal of `stream` in each row whose number is not negative."""

    @abstractmethod
    def step(self, actions: Tensor) -> None:
        """Make one move in every game that is not over."""

    @abstractmethod
    def encode(self, features: str) -> tuple[Tensor, Tensor | None]:
        """The movers' inputs, and the meanings of their choices, as in `Encoded`."""

    @abstractmethod
    def privileged(self, features: str) -> Tensor:
        """As `Encoder.privileged`, for the movers."""

    def statistics(self) -> dict[str, Tensor]:
        """(size, seats): those of the game's `win_kinds`."""
        return {}
