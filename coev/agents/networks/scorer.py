"""The card scorer: one small network scores every candidate card, for a discard and for a knock."""

import torch
from torch import Tensor

from coev.agents.architecture import Architecture
from coev.agents.networks.base import HIDDEN_GAIN, POLICY_GAIN, VALUE_GAIN, Network, Shape, activation_layer, layers
from coev.envs.gin_rummy.features import CANDIDATES, EXTRA_DEADWOOD, TABLE_SIZE

_CARELESS_KNOCK = 10.0  # Taken off the logit of a knock, for each five points of deadwood that it need not keep.


class CardScorer(Network):
    """Before a draw the first row is the top discard, so its score is that of leaving the hand as it is.

    The best of the other rows' scores is that of taking the card. The table's features and the two leading rows
    are the summary: it sets the context in which rows are scored, tilts the choices to take and to knock, and
    gives the value.
    """

    def __init__(self, architecture: Architecture, shape: Shape) -> None:
        super().__init__(architecture, shape)
        hidden, activation = architecture.hidden, architecture.activation
        self._row_size = (shape.features - TABLE_SIZE) // CANDIDATES
        self._summary_size = TABLE_SIZE + 2 * self._row_size
        self.rows = torch.nn.Linear(self._row_size, hidden[0], bias=False)
        torch.nn.init.orthogonal_(self.rows.weight, HIDDEN_GAIN)
        self.context = layers([self._summary_size, hidden[0], hidden[0] + 4], activation, POLICY_GAIN)
        self.activation = activation_layer(activation)
        self.trunk = layers(hidden, activation)
        self.head = torch.nn.Parameter(torch.nn.init.orthogonal_(torch.empty(2, hidden[-1]), POLICY_GAIN))
        critic = architecture.critic_hidden or (2 * hidden[0], hidden[0])
        self.value_net = layers([self._summary_size + shape.secrets, *critic, 1], activation, VALUE_GAIN)

    def logits(self, inputs: Tensor) -> Tensor:
        # The batch runs along the last axes here, so that each step works on long, unbroken vectors.
        context, tilts = self.context(inputs[:, : self._summary_size]).split([self.rows.out_features, 4], dim=1)
        rows = inputs[:, TABLE_SIZE : self.shape.features].unflatten(1, (CANDIDATES, -1)).transpose(0, 1)
        first = self.activation(self.rows(rows).add_(context))
        discard, knock = (self.head @ self.trunk(first.flatten(0, 1)).T).view(2, CANDIDATES, -1)
        to_knock, to_take, dead, gin = tilts.T
        draw, take = discard[0], discard[1:].max(dim=0).values
        best = torch.maximum(draw, take)
        plain = torch.stack([draw, take + to_take, draw + dead, best + gin])
        # A beginner does best to knock at once. With plain logits it soon never tries playing on, and so never
        # finds that a good player often should. Under asinh the odds grow in proportion, not exponentially.
        knock = best + torch.asinh(knock + to_knock) - _CARELESS_KNOCK * rows[:, :, EXTRA_DEADWOOD]
        return self._masked(torch.cat([discard, knock, plain]).T, inputs)

    def values(self, inputs: Tensor) -> Tensor:
        return self.value_net(self._with_secrets(inputs[:, : self._summary_size], inputs))
