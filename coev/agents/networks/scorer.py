"""The card scorer: one small network scores every candidate card, for a discard and for a knock."""

import torch
from torch import Tensor

from coev.agents.architecture import Architecture
from coev.agents.networks.base import POLICY_GAIN, VALUE_GAIN, Network, Shape, layers
from coev.envs.gin_rummy.features import CANDIDATES, TABLE_SIZE


class CardScorer(Network):
    """Before a draw the first row is the top discard, so its score is that of leaving the hand as it is.

    The best of the other rows' scores is that of taking the card. The two leading rows and the table's
    features tilt that choice and the one to knock, and give the value.
    """

    def __init__(self, architecture: Architecture, shape: Shape) -> None:
        super().__init__(architecture, shape)
        self._row_size = (shape.features - TABLE_SIZE) // CANDIDATES
        summary, width, activation = (
            2 * self._row_size + TABLE_SIZE,
            2 * architecture.hidden[0],
            architecture.activation,
        )
        self.scorer = layers([self._row_size, *architecture.hidden, 2], activation, POLICY_GAIN)
        self.tilt = layers([summary, width, 4], activation, POLICY_GAIN)
        critic = architecture.critic_hidden or (width, width)
        self.value_net = layers([summary + shape.secrets, *critic, 1], activation, VALUE_GAIN)

    def logits(self, inputs: Tensor) -> Tensor:
        rows = self._features(inputs)[:, :-TABLE_SIZE].reshape(-1, self._row_size)
        discard, knock = self.scorer(rows).view(-1, CANDIDATES, 2).unbind(dim=2)
        to_knock, to_take, dead, gin = self.tilt(self._summary(inputs)).split(1, dim=1)
        draw, take = discard[:, :1], discard[:, 1:].amax(dim=1, keepdim=True)
        plain = [draw, take + to_take, draw + dead, torch.maximum(draw, take) + gin]
        return self._masked(torch.cat([discard, discard + knock + to_knock, *plain], dim=1), inputs)

    def values(self, inputs: Tensor) -> Tensor:
        return self.value_net(self._with_secrets(self._summary(inputs), inputs))

    def _summary(self, inputs: Tensor) -> Tensor:
        features = self._features(inputs)
        return torch.cat([features[:, : 2 * self._row_size], features[:, -TABLE_SIZE:]], dim=1)
