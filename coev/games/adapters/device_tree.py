"""A listed game on a GPU."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from coev.games.adapters.tree import past_chance
from coev.games.base import OVER
from coev.games.device import DeviceBatch
from coev.games.encoders import OBSERVATION
from coev.games.flat import outcomes_of
from coev.support.arrays import Floats, Ints, Seeds
from coev.support.compiled import kernel
from coev.support.seeds import draw


class DeviceTreeBatch(DeviceBatch):
    features = (OBSERVATION,)

    def __init__(self, game: Any, size: int, device: torch.device) -> None:
        super().__init__(game, size, device)
        tree, keep = game.tree, self._launcher.keep
        self._nodes = self._launcher.zeros(size).fill_(len(tree.mover) - 1)  # The last node is an end.
        self._bits = keep(np.zeros(size, np.uint64))
        self._chance = keep(tree.mover), keep(tree.children), keep(tree.running_odds)
        tables = tree.mover, tree.children, tree.positions, tree.returns, outcomes_of(tree.returns)
        self._movers, self._children, self._positions, self._returns, self._outcomes = (
            torch.tensor(table, device=device) for table in tables
        )
        self._inputs = torch.tensor(np.hstack([tree.features, tree.masks], dtype=np.float32), device=device)
        self._child_of_action = torch.tensor(np.where(tree.masks, tree.child_of_action, -1), device=device)
        self._width = game.observation_size

    def reset(self, stream: np.uint64, deals: Tensor) -> None:
        self._launcher.for_each_row(_start, self.size, self._nodes, self._bits, stream, deals)
        self._find_movers()

    def step(self, actions: Tensor) -> None:
        child, live = self._child_of_action[self._shown(0), actions], self.mover != OVER
        self.refused |= live & (child < 0)
        self._nodes = torch.where(live & (child >= 0), self._children[self._nodes] + child, self._nodes)
        self._find_movers()

    def encode(self, features: str) -> tuple[Tensor, None]:
        return self._inputs[self._shown(0)], None

    def privileged(self, features: str) -> Tensor:
        offsets = range(1, self.returns.shape[1])
        return torch.cat([self._inputs[self._shown(offset), : self._width] for offset in offsets], dim=1)

    def _shown(self, offset: int) -> Tensor:
        """The position of the seat that is so far after the mover."""
        return self._positions[self._nodes, (self.mover + offset) % self.returns.shape[1]]

    def _find_movers(self) -> None:
        self._launcher.for_each_row(_roll, self.size, self._nodes, self._bits, *self._chance)
        self.mover, self.returns, self.outcomes = (
            table[self._nodes] for table in (self._movers, self._returns, self._outcomes)
        )


@kernel
def _start(i: int, nodes: Ints, bits: Seeds, stream: np.uint64, deals: Ints) -> None:
    if deals[i] >= 0:
        nodes[i], bits[i] = 0, draw(stream, deals[i])


@kernel
def _roll(i: int, nodes: Ints, bits: Seeds, movers: Ints, children: Ints, running_odds: Floats) -> None:
    nodes[i], bits[i] = past_chance(nodes[i], bits[i], movers, children, running_odds)
