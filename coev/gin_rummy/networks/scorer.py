"""The card scorer: one small network scores every candidate card, for a discard and for a knock."""

import torch
from torch import Tensor

from coev.gin_rummy.features.candidates import CANDIDATES, EXTRA_DEADWOOD, TABLE_SIZE
from coev.gin_rummy.networks.scorer_logits import NUM_TILTS, scorer_logits
from coev.networks.architecture import Architecture
from coev.networks.base import HIDDEN_GAIN, POLICY_GAIN, VALUE_GAIN, Network, Shape, layers
from coev.networks.compiled.stack import LINEAR, RELU, TANH, Layer, fit, run_stack, worth_compiling


class CardScorer(Network):
    """Before a draw the first row is the top discard, so its score is that of leaving the hand as it is.

    The best of the other rows' scores is that of taking the card. The table's features and the two leading rows
    are the summary: it sets the context in which rows are scored, tilts the choices to take and to knock, and
    gives the value.
    """

    small = True

    def __init__(self, architecture: Architecture, shape: Shape) -> None:
        super().__init__(architecture, shape)
        hidden, activation = architecture.hidden, architecture.activation
        self._row_size = (shape.features - TABLE_SIZE) // CANDIDATES
        self._summary_size = TABLE_SIZE + 2 * self._row_size
        self.rows = torch.nn.Linear(self._row_size, hidden[0], bias=False)
        torch.nn.init.orthogonal_(self.rows.weight, HIDDEN_GAIN)
        self.context = layers([self._summary_size, hidden[0], hidden[0] + NUM_TILTS], activation, POLICY_GAIN)
        self.trunk = layers(hidden, activation)
        self.head = torch.nn.Parameter(torch.nn.init.orthogonal_(torch.empty(2, hidden[-1]), POLICY_GAIN))
        critic = architecture.critic_hidden or (2 * hidden[0], hidden[0])
        self.value_net = layers([self._summary_size + shape.privileged, *critic, 1], activation, VALUE_GAIN)

    def logits(self, inputs: Tensor) -> Tensor:
        context, tilts = self.context(inputs[:, : self._summary_size]).split([self.rows.out_features, NUM_TILTS], dim=1)
        rows = inputs[:, TABLE_SIZE : self.shape.features].unflatten(1, (CANDIDATES, -1))
        scores = self._scores(rows, context)
        return scorer_logits(scores, tilts, rows[:, :, EXTRA_DEADWOOD], self._mask(inputs), self.compiled)

    def values(self, inputs: Tensor) -> Tensor:
        return self.value_net(self._with_privileged(inputs[:, : self._summary_size], inputs))

    def _scores(self, rows: Tensor, context: Tensor) -> Tensor:
        relu = self.architecture.activation == "relu"
        if self.compiled and worth_compiling(rows) and (trunk := self.trunk.described()) is not None:
            known = [Layer(self.rows.weight, None, RELU if relu else TANH), *trunk, Layer(self.head, None, LINEAR)]
            if type(self.rows) is torch.nn.Linear and fit(known, rows):
                return run_stack(known, rows, context)
        sums = self.rows(rows) + context[:, None]
        return torch.nn.functional.linear(self.trunk(sums.relu_() if relu else sums.tanh()), self.head)
