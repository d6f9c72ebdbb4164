"""A network that reads the score and the history of the hand, and learns its own belief about the rival's cards.

Each suit goes through the same layers, and hears only the mean of all four, so suits are interchangeable.
"""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from coev.gin_rummy.features.candidates import CANDIDATES, EXTRA_DEADWOOD, ROW_SIZE, TABLE_SIZE
from coev.gin_rummy.features.history import (
    CANDIDATE_IDS,
    DEADWOOD_LEVELS,
    HISTORY_SIZE,
    MATCH_SIZE,
    SECRET_PLANES,
    SECRET_SUIT_SIZE,
    SUIT_SIZE,
)
from coev.gin_rummy.networks.scorer_logits import NUM_TILTS, scorer_logits
from coev.networks.architecture import Architecture
from coev.networks.base import POLICY_GAIN, VALUE_GAIN, Network, Shape, layers

_SUMMARY_SIZE = MATCH_SIZE + TABLE_SIZE + 2 * ROW_SIZE
_CHANNELS = 16  # For each card. The first are the belief's logits.
_LEVELS = len(DEADWOOD_LEVELS)
_LEVELS_WEIGHT = 0.3  # In the belief's loss, beside 1 for the cards.


class Guess(NamedTuple):
    """The belief. A network gives it as logits."""

    cards: Tensor
    """(batch, 52, SECRET_PLANES)."""
    deadwood: Tensor
    """(batch, levels)."""


class _Tower(nn.Module):
    def __init__(self, suit_size: int, summary_size: int, widths: Sequence[int]) -> None:
        super().__init__()
        width = widths[0]
        self.own = nn.ModuleList(nn.Linear(size, width, bias=False) for size in (suit_size, *widths[1:]))
        self.joint = nn.ModuleList(nn.Linear(size, width) for size in (suit_size + summary_size, *widths[1:]))
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in widths)
        self.table = nn.Linear(width + summary_size, width)

    def forward(self, suits: Tensor, summary: Tensor) -> tuple[Tensor, Tensor]:
        """What it makes of each suit, and of the whole table."""
        total: Tensor | float = 0.0
        joint = torch.cat([suits.sum(dim=1), summary], dim=1)
        for own, heard, norm in zip(self.own, self.joint, self.norms, strict=True):
            total = total + (own(suits) + heard(joint)[:, None]).relu()
            suits = norm(total)
            joint = suits.mean(dim=1)
        return suits, self.table(torch.cat([joint, summary], dim=1)).relu()


class SuitNetwork(Network):
    """Its last width is that of a card scorer, whose rows also get what the suits' layers make of their cards."""

    compiled = False
    has_own_loss = True

    def __init__(self, architecture: Architecture, shape: Shape) -> None:
        super().__init__(architecture, shape)
        *widths, scorer = architecture.hidden
        critic = architecture.critic_hidden or widths
        self.tower = _Tower(SUIT_SIZE, _SUMMARY_SIZE, widths)
        self.cards = nn.Linear(widths[0], 13 * _CHANNELS)
        self.context = nn.Linear(widths[0], scorer)
        self.rows = layers([ROW_SIZE + _CHANNELS, scorer, scorer // 2], "relu")
        self.scores = layers([scorer // 2, 2], "relu", POLICY_GAIN)
        self.tilts = layers([widths[0], NUM_TILTS + _LEVELS], "relu", POLICY_GAIN)
        figures = shape.privileged - 4 * SECRET_SUIT_SIZE
        self.value_tower = _Tower(SUIT_SIZE + SECRET_SUIT_SIZE, _SUMMARY_SIZE + figures, critic)
        self.value_net = layers([critic[0], 1], "relu", VALUE_GAIN)

    def logits(self, inputs: Tensor) -> Tensor:
        return self.logits_and_guess(inputs)[0]

    def logits_and_guess(self, inputs: Tensor) -> tuple[Tensor, Guess]:
        rows = inputs[:, HISTORY_SIZE + TABLE_SIZE : self.shape.features].unflatten(1, (CANDIDATES, ROW_SIZE))
        ids = inputs[:, CANDIDATE_IDS:HISTORY_SIZE].long() % 52  # A finished hand can be a card short.
        with _half_precision(inputs):
            suits, table = self.tower(*_suits_and_summary(inputs))
            cards = self.cards(suits).unflatten(2, (13, _CHANNELS)).flatten(1, 2)
            chosen = cards.gather(1, ids[:, :, None].expand(-1, -1, _CHANNELS))
            chosen = torch.cat([chosen[..., :SECRET_PLANES].sigmoid(), chosen[..., SECRET_PLANES:]], dim=2)
            hidden = self.rows(torch.cat([rows.to(chosen.dtype), chosen], dim=2), self.context(table))
        tilts, levels = self.tilts(table.float()).split([NUM_TILTS, _LEVELS], dim=1)
        logits = scorer_logits(self.scores(hidden.float()), tilts, rows[..., EXTRA_DEADWOOD], self._mask(inputs), False)
        return logits, Guess(cards[..., :SECRET_PLANES].float(), levels)

    def values(self, inputs: Tensor) -> Tensor:
        seen = zip(_suits_and_summary(inputs), _suits_and_figures(inputs[:, -self.shape.privileged :]), strict=True)
        with _half_precision(inputs):
            table = self.value_tower(*(torch.cat(parts, dim=-1) for parts in seen))[1]
        return self.value_net(table.float())

    def with_own_loss(self, inputs: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        logits, guess = self.logits_and_guess(inputs)
        cards, deadwood = map(binary_cross_entropy_with_logits, guess, truth(inputs[:, -self.shape.privileged :]))
        return logits, self.values(inputs), cards + _LEVELS_WEIGHT * deadwood


def truth(secrets: Tensor) -> Guess:
    """What a perfect belief would give as chances."""
    suits, figures = _suits_and_figures(secrets)
    return Guess(suits[..., :-1].unflatten(2, (SECRET_PLANES, 13)).transpose(2, 3).flatten(1, 2), figures[:, :_LEVELS])


def _suits_and_figures(secrets: Tensor) -> tuple[Tensor, Tensor]:
    return secrets[:, : 4 * SECRET_SUIT_SIZE].unflatten(1, (4, -1)), secrets[:, 4 * SECRET_SUIT_SIZE :]


def _suits_and_summary(inputs: Tensor) -> tuple[Tensor, Tensor]:
    """The summary is the match, the table and the two leading candidates."""
    summary = [inputs[:, :MATCH_SIZE], inputs.narrow(1, HISTORY_SIZE, _SUMMARY_SIZE - MATCH_SIZE)]
    return inputs[:, MATCH_SIZE:CANDIDATE_IDS].unflatten(1, (4, SUIT_SIZE)), torch.cat(summary, dim=1)


def _half_precision(inputs: Tensor) -> AbstractContextManager[Any]:
    """For the hidden layers, on a GPU. Logits and values need more digits than it has."""
    return torch.autocast("cuda" if inputs.is_cuda else "cpu", torch.bfloat16, enabled=inputs.is_cuda)
