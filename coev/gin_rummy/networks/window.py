"""A convolution over Gin Rummy's planes that is worked out only at the eleven cards that could be shed.

A card's window is copied from the planes: the cards within two ranks of it, in all suits. Nothing is computed from
them, so melds and deadwood have to be learned. The other suits are put in order, which makes suits interchangeable.
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from coev.gin_rummy.engine.actions import DISCARD, KNOCK
from coev.gin_rummy.engine.cards import count, lowest
from coev.gin_rummy.features.candidates import CANDIDATES, NUM_CHOICES, PLAIN_ACTIONS
from coev.gin_rummy.networks.scorer_logits import NUM_TILTS, scorer_logits
from coev.networks.architecture import Architecture
from coev.networks.base import ILLEGAL_LOGIT, POLICY_GAIN, Network, Shape, layers
from coev.networks.compiled.switch import kernels_can_read
from coev.support.arrays import Floats, Ints
from coev.support.compiled import kernel

_REACH = 2
_SPAN = 2 * _REACH + 1
_SUIT_SIZE = _SPAN + 2  # Of another suit: the hand across the span, and the pile and the rival at the card's rank.
_RANK, _OWN_SUIT = 0, 13
_OTHER_SUITS = _OWN_SUIT + 3 * _SPAN
_OFFERED = _OTHER_SUITS + 3 * _SUIT_SIZE
_WINDOW_SIZE = _OFFERED + 2
_FILLER = 64 % 52  # The card in a row that a finished hand leaves empty, as `lowest` gives it.
_POOLED = 16
_POOL_SCALE = 0.3  # Keeps a sum over eleven cards at about 1.


class WindowNetwork(Network):
    """A sum over the cards sets the context in which each is scored. The scores become logits as the scorer's do."""

    small = True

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
        scores, mask = self.body(windows, context), self._mask(inputs)
        logits = scorer_logits(
            scores, tilts, scores.new_zeros(scores.shape[:2]), mask.gather(1, actions), self.compiled
        )
        return torch.full_like(mask, ILLEGAL_LOGIT).scatter(1, actions, logits)

    def values(self, inputs: Tensor) -> Tensor:
        pooled = self.value_body(self._windows(inputs)[0]).sum(dim=1) * _POOL_SCALE
        return self.value_net(self._with_privileged(self.value_mix(pooled), inputs))

    def _windows(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """(batch, candidates, window), and the action that each of the scorer's choices stands for."""
        if not (self.compiled and kernels_can_read(inputs)):
            return _windows_in_torch(self._features(inputs))
        windows = np.zeros((len(inputs), CANDIDATES, _WINDOW_SIZE), np.float32)
        actions = np.empty((len(inputs), NUM_CHOICES), np.int64)
        _cut_windows(inputs.numpy(force=True), windows, actions)
        return torch.from_numpy(windows), torch.from_numpy(actions)


def _windows_in_torch(planes: Tensor) -> tuple[Tensor, Tensor]:
    """What `_cut_windows` makes, by operations that can be exported."""

    def up_to(stop: int) -> Tensor:
        return torch.arange(stop, device=planes.device)

    hand, top, pile, shown = (planes > 0).to(planes.dtype).split(52, dim=1)
    offered = top * (hand.sum(dim=1, keepdim=True) < CANDIDATES)
    hand, pile, is_offer = hand.maximum(offered), pile.maximum(top) - offered, offered.sum(dim=1, keepdim=True)
    # The offered card is in the first row, and the hand follows in order. Rows count from 1, and 0 is no row.
    row_of = offered + (hand - offered) * ((hand - offered).cumsum(dim=1) + is_offer)
    cards = ((row_of[:, None] == up_to(CANDIDATES)[:, None] + 1) * (up_to(52) - _FILLER)).sum(dim=2) + _FILLER
    suits, ranks = cards // 13, cards % 13

    # Each is (batch, candidates, suits from the card's own on, span).
    places = ((suits[..., None] + up_to(4)) % 4 * (13 + 2 * _REACH) + ranks[..., None])[..., None] + up_to(_SPAN)
    held, buried, seen = (
        pad(plane.unflatten(1, (4, 13)), (_REACH, _REACH)).flatten(1).gather(1, places.flatten(1)).view_as(places)
        for plane in (hand, pile, shown)
    )
    at_rank = [near[..., _REACH, None] for near in (seen, buried, held)]
    bits = torch.cat([held[..., :_REACH], held[..., _REACH + 1 :], *at_rank], dim=3)[:, :, 1:]
    powers = torch.tensor([1 << bit for bit in range(_SUIT_SIZE)], device=planes.device)
    codes = (bits.long() * powers).sum(dim=3)
    low, high = codes.amin(dim=2), codes.amax(dim=2)
    others = torch.stack([high, codes.sum(dim=2) - low - high, low], dim=2)[..., None] // powers % 2
    phase = torch.stack([offered.gather(1, cards), is_offer.expand_as(cards)], dim=2)
    parts = [ranks[..., None] == up_to(13), held[:, :, 0], buried[:, :, 0], seen[:, :, 0], others.flatten(2), phase]
    plain = torch.tensor(PLAIN_ACTIONS, device=planes.device).expand(cards.shape[0], -1)
    windows = torch.cat([part.to(planes.dtype) for part in parts], dim=2)
    return windows, torch.cat([DISCARD + cards, KNOCK + cards, plain], dim=1)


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
