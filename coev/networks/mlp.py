"""The multilayer perceptron, which fits any game."""

from torch import Tensor

from coev.networks.architecture import Architecture
from coev.networks.base import POLICY_GAIN, VALUE_GAIN, Network, Shape, layers
from coev.networks.compiled.stack import is_small
from coev.networks.embedding import InputStage


class Mlp(Network):
    def __init__(self, architecture: Architecture, shape: Shape) -> None:
        super().__init__(architecture, shape)
        hidden, activation = architecture.hidden, architecture.activation
        self.stage = InputStage(architecture.embedding, shape)
        self.actor = layers([self.stage.size, *hidden, shape.choices], activation, POLICY_GAIN)
        self.small = is_small([self.stage.size, *hidden, shape.choices]) and not architecture.embedding
        if architecture.shared:
            self.value_net = self._value_head(hidden[-1])
        else:
            widths = [self.stage.size + shape.privileged, *(architecture.critic_hidden or hidden), 1]
            self.value_net = layers(widths, activation, VALUE_GAIN)

    def logits(self, inputs: Tensor) -> Tensor:
        return self._masked(self.actor(self.stage(self._features(inputs))), inputs)

    def values(self, inputs: Tensor) -> Tensor:
        seen = self.stage(self._features(inputs))
        return self.value_net(
            self._with_privileged(self.actor[:-1](seen) if self.architecture.shared else seen, inputs)
        )
