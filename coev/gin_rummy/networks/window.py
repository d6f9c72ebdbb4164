"""A convolution over Gin Rummy's planes that is worked out only at the eleven cards that could be shed.

A card's window is copied from the planes: the cards within two ranks of it, in all suits. Nothing is computed from
them, so melds and deadwood have to be learned. The other suits are put in order, which makes suits interchangeable.
"""

import numpy as np
import torch
from torch import Tensor

from coev.gin_rummy.engine.actions import DISCARD, KNOCK
from coev.gin_rummy.engine.cards import count, lowest
from coev.gin_rummy.features.candidates import CANDIDATES, NUM_CHOICES, PLAIN_ACTIONS
from coev.gin_rummy.networks.scorer_logits import NUM_TILTS, ScorerLogits
from coev.networks.architecture import Architecture
from coev.networks.base import ILLEGAL_LOGIT, POLICY_GAIN, Network, Shape, layers
from coev.networks.compiled.stack import run_stack
from coev.support.arrays import Floats, Ints
from coev.support.compiled import kernel

_REACH = 2
_SPAN = 2 * _REACH + 1
_SUIT_SIZE = _SPAN + 2  # Of another suit: the hand across the span, and the pile and the rival at the card's rank.
_RANK, _OWN_SUIT = 0, 13
_OTHER_SUITS = _OWN_SUIT + 3 * _SPAN
_OFFERED = _OTHER_SUITS + 3 * _SUIT_SIZE
_WINDOW_SIZE = _OFFERED + 2
_POOLED = 16
_POOL_SCALE = 0.3  # Keeps a sum over eleven cards at about 1.


class WindowNetwork(Network):
    """A sum over the cards sets the context in which each is scored. The scores become logits as the scorer's do."""

    compiled = True

    def __init__(self, architecture: Architecture, shape: Shape) -> None:
        super().__init__(architecture, shape)
        hidden, activation = architecture.hidden, architecture.activation
        self.summary = layers([_WINDOW_SIZE, 2 * _POOLED, _POOLED], activation)
        self.context = layers([_POOLED, 2 * _POOLED, hidden[0] + NUM_TILTS], activation, POLICY_GAIN)
        self.body = layers([_WINDOW_SIZE, *hidden, 2], activation, POLICY_GAIN)
        critic = architecture.critic_hidden or (3 * _POOLED, 2 * _POOLED)
        self.value_body = layers([_WINDOW_SIZE, *critic], activation)
        self.value_mix = layers([critic[-1], critic[-1]], activation)
        self.value_net = self._value_head(critic[-1])

    def logits(self, inputs: Tensor) -> Tensor:
        windows, actions = self._windows(inputs)
        summary = self.context(self.summary(windows).sum(dim=1) * _POOL_SCALE)
        context, tilts = summary.split([self.architecture.hidden[0], NUM_TILTS], dim=1)
        scores, mask = run_stack(self.body.described(), windows, context), self._mask(inputs)
        logits = ScorerLogits.apply(scores, tilts, torch.zeros(scores.shape[:2]), mask.gather(1, actions))
        return torch.full_like(mask, ILLEGAL_LOGIT).scatter_(1, actions, logits)

    def values(self, inputs: Tensor) -> Tensor:
        pooled = self.value_body(self._windows(inputs)[0]).sum(dim=1) * _POOL_SCALE
        return self.value_net(self._with_privileged(self.value_mix(pooled), inputs))

    def _windows(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        windows = np.zeros((len(inputs), CANDIDATES, _WINDOW_SIZE), np.float32)
        actions = np.empty((len(inputs), NUM_CHOICES), np.int64)
        _cut_windows(inputs.numpy(force=True), windows, actions)
        return self.tensor(windows), self.tensor(actions)


@kernel
def _plane(inputs: Floats, i: int, plane: int) -> int:
    cards = 0
    for card in range(52):
        cards |= int(inputs[i, np.uint64(52 * plane + card)] > 0) << card
    return cards


@kernel
def _around(cards: int, suit: int, rank: int) -> int:
    """The bits of one suit within reach of `rank`."""
    return (cards >> 13 * suit & 0x1FFF) << _REACH >> rank & (1 << _SPAN) - 1


@kernel
def _cut_windows(inputs: Floats, windows: Floats, actions: Ints) -> None:
    for i in range(len(inputs)):
        hand, top, pile, shown = _plane(inputs, i, 0), _plane(inputs, i, 1), _plane(inputs, i, 2), _plane(inputs, i, 3)
        offered = top if count(hand) < CANDIDATES else 0
        hand, pile = hand | offered, (pile | top) ^ offered
        remaining = hand ^ offered
        for row in range(CANDIDATES):
            card = lowest(offered if offered and row == 0 else remaining) % 52  # A finished hand can be a card short.
            remaining &= ~(1 << card)
            actions[i, row], actions[i, CANDIDATES + row] = DISCARD + card, KNOCK + card
            suit, rank = divmod(card, 13)
            a, b, c = (
                _other_suit(hand, pile, shown, (suit + 1) & 3, rank),
                _other_suit(hand, pile, shown, (suit + 2) & 3, rank),
                _other_suit(hand, pile, shown, (suit + 3) & 3, rank),
            )
            low, high = min(a, b, c), max(a, b, c)
            own = _around(hand, suit, rank) | _around(pile, suit, rank) << _SPAN
            own |= _around(shown, suit, rank) << 2 * _SPAN
            others = high | (a + b + c - low - high) << _SUIT_SIZE | low << 2 * _SUIT_SIZE
            phase = offered >> card & 1 | (2 if offered else 0)
            bits = 1 << rank + _RANK | own << _OWN_SUIT | others << _OTHER_SUITS | phase << _OFFERED
            while bits:
                windows[i, row, lowest(bits)] = 1
                bits &= bits - 1
        for j, action in enumerate(PLAIN_ACTIONS):
            actions[i, 2 * CANDIDATES + j] = action


@kernel
def _other_suit(hand: int, pile: int, shown: int, suit: int, rank: int) -> int:
    """The card of the same rank has the highest bits, so suits sort first by what has become of it."""
    card, near = 13 * suit + rank, _around(hand, suit, rank)
    neighbours = near & (1 << _REACH) - 1 | near >> _REACH + 1 << _REACH
    return neighbours | ((shown >> card & 1) | (pile >> card & 1) << 1 | (hand >> card & 1) << 2) << 2 * _REACH
