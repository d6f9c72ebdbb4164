"""A user's own `torch.nn.Module` as a network."""

import inspect

import torch
from torch import Tensor, nn

from coev.networks.architecture import Architecture
from coev.networks.base import Network, Shape
from coev.support.errors import CoevError, blame
from coev.support.fingerprints import name_of, note_initial_state
from coev.support.references import resolved

_RULED_OUT = -1e6  # For a module's own -inf, which would make entropies and KL divergences NaN.


class CustomNetwork(Network):
    """The module is made as `Module(observation_size, num_actions, **options)`, and gives logits and values."""

    def __init__(self, architecture: Architecture, shape: Shape) -> None:
        super().__init__(architecture, shape)
        with blame("network"):
            maker = resolved(architecture.kind)
        note_initial_state(maker)
        try:
            inspect.signature(maker).bind(shape.features, shape.choices, **architecture.options)
        except TypeError as error:
            call = (
                f"{name_of(maker)}(observation_size, num_actions{''.join(f', {key}=' for key in architecture.options)})"
            )
            raise CoevError(f"network: coev calls {call}, which fails: {error}") from None
        self.module = maker(shape.features, shape.choices, **architecture.options)
        if not isinstance(self.module, nn.Module) or next(self.module.parameters(), None) is None:
            raise CoevError(f"network: {name_of(maker)} must be a torch.nn.Module with parameters")
        self._try_out(name_of(maker))

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        scores, values = self.module(self._features(inputs).contiguous())
        return self._masked(scores.clamp(min=_RULED_OUT), inputs), values.reshape(-1, 1)

    def logits(self, inputs: Tensor) -> Tensor:
        return self(inputs)[0]

    def values(self, inputs: Tensor) -> Tensor:
        return self(inputs)[1]

    @torch.no_grad()
    def _try_out(self, name: str) -> None:
        """This also gives lazy layers their weights."""
        rows = 3
        outputs = self.module.eval()(torch.zeros(rows, self.shape.features))
        parts = outputs if isinstance(outputs, tuple | list) else [outputs]
        found = [tuple(part.shape) if isinstance(part, Tensor) else type(part).__name__ for part in parts]
        if found not in ([(rows, self.shape.choices), (rows,)], [(rows, self.shape.choices), (rows, 1)]):
            raise CoevError(
                f"network: for {rows} rows, {name}.forward must return logits of shape {(rows, self.shape.choices)} "
                f"and values of shape {(rows,)}; it returned {' and '.join(map(str, found))}"
            )
