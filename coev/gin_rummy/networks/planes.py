"""Networks that read Gin Rummy's planes card by card: Conv1D over ranks, DeepSets and attention.

Each body turns (batch, 52, planes) into (batch, 52, width). A card's vector then scores its own discard
and knock, and the vectors of the hand and the top discard score the other actions and give the value.
"""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from coev.gin_rummy.engine.actions import DISCARD
from coev.gin_rummy.network_kinds import ATTENTION_HEADS
from coev.networks.architecture import Architecture
from coev.networks.base import POLICY_GAIN, Network, Shape, activation_layer, layers


class _RankConvolution(nn.Module):
    """All suits share the filters, which find runs. Each layer also sees the sum over suits, to find sets."""

    def __init__(self, planes: int, widths: Sequence[int], activation: str) -> None:
        super().__init__()
        self.ranks = nn.Parameter(torch.zeros(widths[0], 13))
        self.filters = nn.ModuleList(nn.Conv1d(2 * a, b, 3, padding=1) for a, b in pairwise([planes, *widths]))
        self.activation = activation_layer(activation)

    def forward(self, cards: Tensor) -> Tensor:
        grid = cards.unflatten(1, (4, 13)).transpose(2, 3)  # (batch, suits, channels, ranks)
        for depth, convolve in enumerate(self.filters):
            both = torch.cat([grid, grid.sum(dim=1, keepdim=True).expand_as(grid)], dim=2)
            grid = convolve(both.flatten(0, 1)).unflatten(0, (-1, 4))
            grid = self.activation(grid + self.ranks if depth == 0 else grid)
        return grid.transpose(2, 3).flatten(1, 2)


class _Tokens(nn.Module):
    """A vector for each card, from where it lies and from its rank and suit."""

    def __init__(self, planes: int, width: int) -> None:
        super().__init__()
        self.place = nn.Linear(planes, width)
        self.ranks = nn.Parameter(torch.randn(13, width) / 3)
        self.suits = nn.Parameter(torch.randn(4, 1, width) / 3)

    def forward(self, cards: Tensor) -> Tensor:
        return self.place(cards) + (self.ranks + self.suits).flatten(0, 1)


class _DeepSets(nn.Module):
    """Permutation-equivariant layers (Zaheer et al., 2017): each card sees itself and the pooled hand."""

    def __init__(self, planes: int, widths: Sequence[int], activation: str) -> None:
        super().__init__()
        self.tokens = _Tokens(planes, widths[0])
        sizes = list(pairwise([widths[0], *widths]))
        self.own = nn.ModuleList(nn.Linear(a, b) for a, b in sizes)
        self.pooled = nn.ModuleList(nn.Linear(a, b, bias=False) for a, b in sizes)
        self.activation = activation_layer(activation)

    def forward(self, cards: Tensor) -> Tensor:
        vectors = self.activation(self.tokens(cards))
        for own, pooled in zip(self.own, self.pooled, strict=True):
            vectors = self.activation(own(vectors) + pooled(_pool(vectors, cards)[:, :1]))
        return vectors


class _AttentionLayer(nn.Module):
    """A transformer layer, normalised before each part."""

    def __init__(self, width: int, activation: str) -> None:
        super().__init__()
        self.project = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.merge = nn.Linear(width, width)
        self.feed = nn.Sequential(nn.LayerNorm(width), layers([width, 2 * width, width], activation, 0.5))

    def forward(self, vectors: Tensor) -> Tensor:
        query, key, content = self.project(vectors).unflatten(2, (3, ATTENTION_HEADS, -1)).permute(2, 0, 3, 1, 4)
        mixed = nn.functional.scaled_dot_product_attention(query, key, content)
        vectors = vectors + self.merge(mixed.transpose(1, 2).flatten(2))
        return vectors + self.feed(vectors)


def _attention(planes: int, widths: Sequence[int], activation: str) -> nn.Module:
    return nn.Sequential(_Tokens(planes, widths[0]), *(_AttentionLayer(width, activation) for width in widths))


def _pool(vectors: Tensor, cards: Tensor) -> Tensor:
    """(batch, 2, width): the mean over the hand, and the top discard."""
    chosen = cards[:, :, :2].transpose(1, 2)
    return chosen @ vectors / chosen.sum(dim=2, keepdim=True).clamp(min=1)


class PlaneNetwork(Network):
    compiled = False

    def __init__(self, architecture: Architecture, shape: Shape) -> None:
        super().__init__(architecture, shape)
        body = {"conv": _RankConvolution, "deepsets": _DeepSets, "attention": _attention}[architecture.kind]
        planes, hidden, activation = shape.features // 52, architecture.hidden, architecture.activation
        critic = architecture.critic_hidden or hidden
        self.body = body(planes, hidden, activation)
        self.card_head = layers([hidden[-1], 2], activation, POLICY_GAIN)
        self.plain_head = layers([2 * hidden[-1], hidden[-1], DISCARD], activation, POLICY_GAIN)
        self.value_body = None if architecture.shared else body(planes, critic, activation)
        self.value_net = self._value_head(2 * critic[-1])

    def logits(self, inputs: Tensor) -> Tensor:
        cards = self._cards(inputs)
        vectors = self.body(cards)
        plain = self.plain_head(_pool(vectors, cards).flatten(1))
        return self._masked(torch.cat([plain, self.card_head(vectors).transpose(1, 2).flatten(1)], dim=1), inputs)

    def values(self, inputs: Tensor) -> Tensor:
        cards = self._cards(inputs)
        vectors = self.body(cards) if self.value_body is None else self.value_body(cards)
        return self.value_net(self._with_privileged(_pool(vectors, cards).flatten(1), inputs))

    def _cards(self, inputs: Tensor) -> Tensor:
        return self._features(inputs).unflatten(1, (-1, 52)).transpose(1, 2)
