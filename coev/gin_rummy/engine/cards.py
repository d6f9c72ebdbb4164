"""Cards as bits. Card id = rank + 13 x suit, with ranks A..K and suits S H D C; a set of cards is one integer."""

from collections.abc import Iterable
from typing import TypeAlias

import numpy as np

from coev.support.compiled import count_ones, kernel

Cards: TypeAlias = int

RANKS = "A23456789TJQK"
SUITS = "SHDC"
NO_CARD = -1
DECK = (1 << 52) - 1
ONE_SUIT = (1 << 13) - 1
ACES = 1 | 1 << 13 | 1 << 26 | 1 << 39
KINGS = ACES << 12
VALUES = np.minimum(np.arange(52) % 13 + 1, 10)
# The total value of every pattern of cards in one suit.
PATTERN_VALUES = ((np.arange(1 << 13)[:, None] >> np.arange(13) & 1) @ VALUES[:13]).astype(np.int8)
_PATTERN_PEAKS = np.array([min(pattern.bit_length(), 10) for pattern in range(1 << 13)], np.int8)


@kernel
def only(card: int) -> Cards:
    """The set that holds just `card`; empty for NO_CARD."""
    return 1 << card if card >= 0 else 0


@kernel
def count(cards: Cards) -> int:
    return count_ones(cards)


@kernel
def lowest(cards: Cards) -> int:
    """The least id in a set that is not empty. `cards &= cards - 1` drops it."""
    return count_ones((cards & -cards) - 1)


@kernel
def suit_pattern(cards: Cards, suit: int) -> int:
    return cards >> 13 * suit & ONE_SUIT


@kernel
def total_value(cards: Cards) -> int:
    total = 0
    for suit in range(4):
        total += PATTERN_VALUES[suit_pattern(cards, suit)]
    return total


@kernel
def ranks_of(cards: Cards) -> int:
    """The ranks that occur in `cards`, as the pattern of one suit."""
    return (cards | cards >> 13 | cards >> 26 | cards >> 39) & ONE_SUIT


@kernel
def highest_value(cards: Cards) -> int:
    return _PATTERN_PEAKS[ranks_of(cards)]


@kernel
def same_rank(card: int) -> Cards:
    return ACES << card % 13


@kernel
def one_up(cards: Cards) -> Cards:
    """The next higher card in the suit of each."""
    return (cards & ~KINGS) << 1


@kernel
def one_down(cards: Cards) -> Cards:
    return (cards & ~ACES) >> 1


def card_set(ids: Iterable[int]) -> Cards:
    return sum(1 << int(card) for card in set(ids))


def card_ids(cards: Cards) -> list[int]:
    return [card for card in range(52) if cards >> card & 1]


def card_name(card: int) -> str:
    return RANKS[card % 13] + SUITS[card // 13]
