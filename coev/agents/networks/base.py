"""The networks. Each has an actor and a separate critic.

sb3-contrib's TRPO tells the critic's parameters from the actor's by "value" in their names.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from coev.agents.architecture import Architecture
from coev.envs.gin_rummy.features import CANDIDATES, ROW_SIZE, TABLE_SIZE

# Finite, because the KL divergence of two distributions that hold -inf is NaN.
_ILLEGAL_LOGIT = -1e8


class Network(nn.Module, ABC):
    """Inputs are (batch, size + num_choices): features, then the mask."""

    def __init__(self, architecture: Architecture, size: int, num_choices: int) -> None:
        super().__init__()
        self.architecture = architecture
        self.size = size
        self.num_choices = num_choices

    def logits(self, inputs: Tensor) -> Tensor:
        return torch.where(inputs[:, self.size :] > 0, self._scores(inputs[:, : self.size]), _ILLEGAL_LOGIT)

    @abstractmethod
    def values(self, inputs: Tensor) -> Tensor: ...

    @abstractmethod
    def _scores(self, features: Tensor) -> Tensor: ...

    def _layers(self, widths: Sequence[int], last_gain: float) -> nn.Sequential:
        layers: list[nn.Module] = []
        for index, (fan_in, fan_out) in enumerate(pairwise(widths), start=2):
            linear = nn.Linear(fan_in, fan_out)
            nn.init.orthogonal_(linear.weight, last_gain if index == len(widths) else 2**0.5)
            nn.init.zeros_(linear.bias)
            layers += [linear, nn.ReLU(inplace=True) if self.architecture.activation == "relu" else nn.Tanh()]
        return nn.Sequential(*layers[:-1])


class Mlp(Network):
    def __init__(self, architecture: Architecture, size: int, num_choices: int) -> None:
        super().__init__(architecture, size, num_choices)
        self.actor = self._layers([size, *architecture.hidden, num_choices], 0.01)
        self.value_net = self._layers([size, *architecture.hidden, 1], 1)

    def values(self, inputs: Tensor) -> Tensor:
        return self.value_net(inputs[:, : self.size])

    def _scores(self, features: Tensor) -> Tensor:
        return self.actor(features)


class CardScorer(Network):
    """One small network scores every candidate card, for a discard and for a knock.

    Before a draw the first row is the top discard, so its score is that of leaving the hand as it is
    and the best of the others is that of taking the card. The two leading rows and the table's
    features tilt those choices and the one to knock, and give the value.
    """

    def __init__(self, architecture: Architecture, size: int, num_choices: int) -> None:
        super().__init__(architecture, size, num_choices)
        summary, width = 2 * ROW_SIZE + TABLE_SIZE, 2 * architecture.hidden[0]
        self.scorer = self._layers([ROW_SIZE, *architecture.hidden, 2], 0.01)
        self.tilt = self._layers([summary, width, 4], 0.01)
        self.value_net = self._layers([summary, width, width, 1], 1)

    def values(self, inputs: Tensor) -> Tensor:
        return self.value_net(self._summary(inputs[:, : self.size]))

    def _summary(self, features: Tensor) -> Tensor:
        return torch.cat([features[:, : 2 * ROW_SIZE], features[:, -TABLE_SIZE:]], dim=1)

    def _scores(self, features: Tensor) -> Tensor:
        rows = features[:, :-TABLE_SIZE].reshape(-1, ROW_SIZE)
        discard, knock = self.scorer(rows).view(-1, CANDIDATES, 2).unbind(dim=2)
        to_knock, to_take, dead, gin = self.tilt(self._summary(features)).split(1, dim=1)
        draw, take = discard[:, :1], discard[:, 1:].amax(dim=1, keepdim=True)
        best = torch.maximum(draw, take)
        return torch.cat([discard, discard + knock + to_knock, draw, take + to_take, draw + dead, best + gin], dim=1)


def build_network(architecture: Architecture, size: int, num_choices: int) -> Network:
    return {"mlp": Mlp, "scorer": CardScorer}[architecture.kind](architecture, size, num_choices)
