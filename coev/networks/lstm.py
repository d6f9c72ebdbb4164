"""A masked LSTM. Whoever runs it holds the memory, one for each game."""

from collections.abc import Sequence
from typing import TypeAlias

from torch import Tensor, nn

from coev.networks.architecture import Architecture
from coev.networks.base import POLICY_GAIN, VALUE_GAIN, Network, Shape, layers
from coev.networks.embedding import InputStage

State: TypeAlias = tuple[Tensor, Tensor]  # Hidden and cell, each (1, games, width).


class _Tower(nn.Module):
    def __init__(self, size: int, widths: Sequence[int], activation: str, outputs: int, gain: float) -> None:
        super().__init__()
        *before, memory = [size, *widths]
        self.reader = layers(before, activation)
        self.lstm = nn.LSTM(before[-1], memory, batch_first=True)
        self.head = layers([memory, outputs], activation, gain)

    def forward(self, turns: Tensor, state: State | None) -> tuple[Tensor, State]:
        remembered, after = self.lstm(self.reader(turns), state)
        return self.head(remembered), after


class Lstm(Network):
    """Inputs are (games, turns, size). With no state given, each game starts with an empty memory."""

    recurrent = True
    compiled = False

    def __init__(self, architecture: Architecture, shape: Shape) -> None:
        super().__init__(architecture, shape)
        hidden, activation = architecture.hidden, architecture.activation
        self.stage = InputStage(architecture.embedding, shape)
        self.actor = _Tower(self.stage.size, hidden, activation, shape.choices, POLICY_GAIN)
        critic = architecture.critic_hidden or hidden
        self.value_net = _Tower(self.stage.size + shape.privileged, critic, activation, 1, VALUE_GAIN)

    def logits(self, inputs: Tensor) -> Tensor:
        return self.logits_from(inputs, None)[0]

    def values(self, inputs: Tensor) -> Tensor:
        return self.values_from(inputs, None)[0]

    def logits_from(self, inputs: Tensor, state: State | None) -> tuple[Tensor, State]:
        scores, after = self.actor(self.stage(self._features(inputs)), state)
        return self._masked(scores, inputs), after

    def values_from(self, inputs: Tensor, state: State | None) -> tuple[Tensor, State]:
        return self.value_net(self._with_privileged(self.stage(self._features(inputs)), inputs), state)
