"""What all networks share: the layout of their input, the mask, and stacks of layers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple, Self

import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from coev.networks.architecture import Architecture
from coev.networks.compiled.stack import LINEAR, RELU, TANH, Layer, fit, run_stack, worth_compiling
from coev.support.errors import CoevError

# Finite, because the KL divergence of two distributions that hold -inf is NaN.
ILLEGAL_LOGIT = -1e8
HIDDEN_GAIN, VALUE_GAIN = 2**0.5, 1.0
POLICY_GAIN = 0.01  # So that a new policy is close to uniform.
_ACTIVATIONS: dict[type, int] = {nn.ReLU: RELU, nn.Tanh: TANH}


class DivergedError(CoevError):
    """A network's weights or outputs have grown past all use."""


def check_logits(logits: Tensor, owner: str) -> None:
    """Scores as large as the mask's own would undo it, and an illegal move would get the blame."""
    low, high = torch.aminmax(logits.detach())
    if not (high < -0.1 * ILLEGAL_LOGIT and low > 1.1 * ILLEGAL_LOGIT):
        raise DivergedError(f"the logits of {owner} are huge, or not numbers")


class Shape(NamedTuple):
    """An input row is the features, then the mask over choices, then what only a privileged critic sees."""

    features: int
    choices: int
    privileged: int = 0
    embedding: tuple[int, ...] = ()  # The widths of an embedding's layers.


class Network(nn.Module, ABC):
    recurrent = False
    compiled = True  # Whether it may use the compiled passes. A kind that gains nothing by them says False.
    small = False  # Whether nearly all of its work suits them.
    has_own_loss = False

    def __init__(self, architecture: Architecture, shape: Shape) -> None:
        super().__init__()
        self.architecture = architecture
        self.shape = shape
        self.privileged = architecture.privileged_critic

    @abstractmethod
    def logits(self, inputs: Tensor) -> Tensor:
        """(batch, choices), masked. It never reads the privileged inputs, which are absent outside training."""

    @abstractmethod
    def values(self, inputs: Tensor) -> Tensor:
        """(batch, 1)."""

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        return self.logits(inputs), self.values(inputs)

    def with_own_loss(self, inputs: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """`forward`, and the loss of anything else that it learns to predict."""
        logits, values = self(inputs)
        return logits, values, logits.new_zeros(())

    @property
    def runs_on_kernels(self) -> bool:
        """Then they, and not torch, get a run's threads."""
        return self.compiled and self.small

    def use_plain_torch(self) -> Self:
        for module in self.modules():
            if isinstance(module, Network | Stack):
                vars(module)["compiled"] = False
        return self

    def tensor(self, array: NDArray[Any]) -> Tensor:
        """`array` on this network's device."""
        return torch.from_numpy(array).to(next(self.parameters()).device)

    def _features(self, inputs: Tensor) -> Tensor:
        return inputs[..., : self.shape.features]

    def _mask(self, inputs: Tensor) -> Tensor:
        return inputs.narrow(-1, self.shape.features, self.shape.choices)

    def _masked(self, scores: Tensor, inputs: Tensor) -> Tensor:
        return torch.sub(scores, self._mask(inputs) - 1, alpha=ILLEGAL_LOGIT)  # A sum is far quicker than a choice.

    def _with_privileged(self, seen: Tensor, inputs: Tensor) -> Tensor:
        return torch.cat([seen, inputs[..., -self.shape.privileged :]], dim=-1) if self.privileged else seen

    def _value_head(self, width: int) -> "Stack":
        """Privileged inputs that join after the last hidden layer need one more in which to mix with it."""
        widths = [width + self.shape.privileged, width, 1] if self.privileged else [width, 1]
        return layers(widths, self.architecture.activation, VALUE_GAIN)


def activation_layer(name: str) -> nn.Module:
    return nn.ReLU(inplace=True) if name == "relu" else nn.Tanh()


class Stack(nn.Sequential):
    """Layers in a row, which run as one compiled pass where that is faster."""

    compiled = True

    def __getitem__(self, index: Any) -> Any:
        part: Any = super().__getitem__(index)
        if isinstance(index, slice):
            part.compiled = self.compiled
        return part

    def described(self) -> list[Layer] | None:
        """None unless they are linear layers, each followed by ReLU, tanh or nothing. A subclass may do anything."""
        found: list[Layer] = []
        for module in self:
            if type(module) is nn.Linear:
                found.append(Layer(module.weight, module.bias, LINEAR))
            elif type(module) in _ACTIVATIONS and found and found[-1].activation == LINEAR:
                found[-1] = found[-1]._replace(activation=_ACTIVATIONS[type(module)])
            else:
                return None
        return found

    def forward(self, inputs: Tensor, context: Tensor | None = None) -> Tensor:
        """For inputs (samples, group, width), `context` joins the first layer's outputs in each row of its sample."""
        if self.compiled and worth_compiling(inputs) and (known := self.described()) and fit(known, inputs):
            return run_stack(known, inputs, context)
        for depth, module in enumerate(self):
            inputs = module(inputs)
            if depth == 0 and context is not None:
                inputs = inputs + context[:, None]
        return inputs


def layers(widths: Sequence[int], activation: str, output_gain: float | None = None) -> Stack:
    """Linear layers through `widths`. With `output_gain` the last is an output, and has no activation."""
    stack: list[nn.Module] = []
    for depth, (fan_in, fan_out) in enumerate(pairwise(widths), start=2):
        linear = nn.Linear(fan_in, fan_out)
        nn.init.orthogonal_(linear.weight, (depth == len(widths) and output_gain) or HIDDEN_GAIN)
        nn.init.zeros_(linear.bias)
        stack += [linear, activation_layer(activation)]
    return Stack(*(stack[:-1] if output_gain else stack))
