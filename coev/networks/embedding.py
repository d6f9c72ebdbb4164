"""A learned embedding of observations, and the input stage that puts one in front of a network."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from coev.networks.architecture import EmbeddingUse
from coev.networks.base import Shape, layers


class Embedding(nn.Module):
    """Observations to unit vectors, whose dot product says how alike two positions are."""

    def __init__(self, size: int, widths: Sequence[int]) -> None:
        super().__init__()
        self.widths = tuple(widths)
        self.layers = layers([size, *widths], "relu", 1.0)

    def forward(self, observations: Tensor) -> Tensor:
        return nn.functional.normalize(self.layers(observations), dim=-1)


class InputStage(nn.Module):
    """The features as they are, their embedding, or both."""

    def __init__(self, use: EmbeddingUse | None, shape: Shape) -> None:
        super().__init__()
        self._use = use
        self.size = shape.features
        if use:
            self.embedding = Embedding(shape.features, shape.embedding)
            self.size = shape.embedding[-1] + shape.features * use.beside

    def forward(self, features: Tensor) -> Tensor:
        if self._use is None:
            return features
        embedded = self.embedding(features) * self.embedding.widths[-1] ** 0.5  # Entries of about 1.
        if self._use.frozen:  # Cutting the graph freezes it. TRPO would fail on parameters that need no gradient.
            embedded = embedded.detach()
        return torch.cat([embedded, features], dim=-1) if self._use.beside else embedded
