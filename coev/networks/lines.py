"""For boards on which pieces line up: one small network, shared by all cells, reads the lines through each."""

import torch
from torch import Tensor, nn

from coev.games.boards import straight_runs
from coev.networks.architecture import Architecture
from coev.networks.base import POLICY_GAIN, VALUE_GAIN, Network, Shape, layers
from coev.support.errors import CoevError


class LineScorer(Network):
    """Reads planes of 0s and 1s, of shape (height, width, kinds of piece). An action is a cell or a column.

    It is told the board's shape and the length of a run. What a run is worth, and where a piece lands, are learned.
    The batch is the last axis until the heads, which makes each step one wide matrix product.
    """

    compiled = False

    def __init__(self, architecture: Architecture, shape: Shape) -> None:
        super().__init__(architecture, shape)
        assert architecture.board
        self._height, self._width, self._length = architecture.board
        cells, activation = self._height * self._width, architecture.activation
        if shape.features % cells or shape.choices not in (self._width, cells):
            raise CoevError(
                f"network.board is {self._height} x {self._width}, which does not fit {shape.features} inputs and "
                f'{shape.choices} actions; correct it, or set kind = "mlp"'
            )
        inputs = 3 * shape.features // cells * self._length
        channels, *head = architecture.critic_hidden or architecture.hidden
        self.cell = _CellLayer(inputs, architecture.hidden[0], self._height, activation)
        self.score = layers([*architecture.hidden, 1], activation, POLICY_GAIN)
        self.value_cell = _CellLayer(inputs, channels, self._height, activation)
        self.value_net = layers([channels * self._height + shape.privileged, *head, 1], activation, VALUE_GAIN)
        # (runs, cells). It follows from the board, so checkpoints leave it out.
        runs = torch.tensor(straight_runs(*architecture.board), device="cpu")
        self._runs = torch.zeros(len(runs), cells, device="cpu").scatter(1, runs, 1.0)

    def logits(self, inputs: Tensor) -> Tensor:
        cells = self.cell(self._surroundings(self._features(inputs)))
        by_action = cells.sum(dim=1) if self.shape.choices == self._width else cells.flatten(1, 2)
        return self._masked(self.score(by_action.permute(2, 1, 0))[:, :, 0], inputs)

    def values(self, inputs: Tensor) -> Tensor:
        by_row = self.value_cell(self._surroundings(self._features(inputs))).mean(dim=2)
        return self.value_net(self._with_privileged(by_row.flatten(0, 1).T, inputs))

    def _surroundings(self, features: Tensor) -> Tensor:
        """(inputs, height, width, batch): for a cell and those above and below it, the piece there, and how many
        runs through it hold 1, 2, ... pieces of one kind and nothing else."""
        runs = self._runs.to(features.device)
        board = features.unflatten(1, (runs.shape[1], -1)).permute(2, 1, 0).contiguous()
        counts = runs.expand(len(board), -1, -1).bmm(board)
        unmixed = counts * (counts == counts.sum(dim=0))
        holding = torch.cat([unmixed == count for count in range(1, self._length)]).float()
        known = torch.cat([board, runs.T.expand(len(holding), -1, -1).bmm(holding)])
        padded = nn.functional.pad(known.unflatten(1, (self._height, self._width)), (0, 0, 0, 0, 1, 1))
        return torch.cat([padded[:, row : row + self._height] for row in range(3)])


class _CellLayer(nn.Module):
    """Each row has its own bias, since it matters how high a cell is."""

    def __init__(self, inputs: int, channels: int, height: int, activation: str) -> None:
        super().__init__()
        self.weight = nn.Parameter(nn.init.orthogonal_(torch.empty(channels, inputs)))
        self.bias = nn.Parameter(torch.zeros(channels, height, 1, 1))
        self._activation = torch.relu if activation == "relu" else torch.tanh

    def forward(self, surroundings: Tensor) -> Tensor:
        mixed = (self.weight @ surroundings.flatten(1)).unflatten(1, surroundings.shape[1:])
        return self._activation(mixed + self.bias)
