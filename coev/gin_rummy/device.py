"""Hands on a GPU, played and described by the very kernels that the CPU runs."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from coev.games.base import OVER
from coev.games.device import DeviceBatch
from coev.games.encoders import OBSERVATION
from coev.gin_rummy.engine.actions import NUM_ACTIONS
from coev.gin_rummy.engine.batch import standing, ways_out
from coev.gin_rummy.engine.match import MATCH, begin_match, score_hand
from coev.gin_rummy.engine.play import deal, is_legal, look, play, shuffle
from coev.gin_rummy.engine.state import SIGHT
from coev.gin_rummy.engine.view import NUM_PLANES, mark_legal, mark_planes
from coev.gin_rummy.features.candidates import CANDIDATES, NUM_CHOICES, describe, feature_count
from coev.gin_rummy.features.history import HISTORY_SIZE, SECRETS_SIZE, describe_history, describe_secrets
from coev.gin_rummy.features.outlook import OUTLOOK
from coev.gin_rummy.features.privileged import RIVAL_SIZE, describe_rival
from coev.support.arrays import Floats, Ints, Records
from coev.support.compiled import kernel
from coev.support.seeds import draw

_PLANES = NUM_PLANES * 52


class DeviceHands(DeviceBatch):
    features = ("cards", "history", OBSERVATION)

    def __init__(self, game: Any, size: int, device: torch.device) -> None:
        super().__init__(game, size, device)
        keep, zeros = self._launcher.keep, self._launcher.zeros
        hands = game.hands(size).hands
        hands["target"] = game.describe_rules().get("match_to", 0)
        self._hands, self._rules = keep(hands), keep(game.compiled_rules)
        self._own, self._rivals = keep(np.zeros(size, SIGHT)), keep(np.zeros(size, SIGHT))
        self._outlooks = keep(np.zeros((size, CANDIDATES), OUTLOOK))
        self._endings = zeros(size, 2)  # How each ended, and by which seat.
        self._seats = torch.arange(2, device=device)
        self._meanings = zeros(size, NUM_CHOICES)
        self._cards = zeros(size, feature_count(False) + NUM_CHOICES, dtype=torch.float32)
        self._rival_cards = zeros(size, RIVAL_SIZE, dtype=torch.float32)
        self._no_belief = zeros(1, 52, dtype=torch.float32)

    def reset(self, stream: np.uint64, deals: Tensor) -> None:
        self._for_each(_deal, self._hands, self._rules, stream, deals)
        self._read_hands()

    def step(self, actions: Tensor) -> None:
        self._for_each(_play, self._hands, self._rules, actions, self.refused)
        self._read_hands()

    def encode(self, features: str) -> tuple[Tensor, Tensor | None]:
        if features == OBSERVATION:
            return self._planes(self._own), None
        self._for_each(_describe, self._own, self._rules, self._no_belief, self._outlooks, self._cards, self._meanings)
        if features == "cards":
            return self._cards, self._meanings
        history = self._filled(describe_history, HISTORY_SIZE, self._own, self._meanings)
        return torch.cat([history, self._cards], dim=1), self._meanings

    def privileged(self, features: str) -> Tensor:
        if features == OBSERVATION:
            return self._planes(self._rivals)[:, :_PLANES]
        self._for_each(_describe_rival, self._own, self._rivals, self._rules, self._outlooks, self._rival_cards)
        if features == "cards":
            return self._rival_cards
        secrets = self._filled(describe_secrets, SECRETS_SIZE, self._own, self._rivals)
        return torch.cat([secrets, self._rival_cards], dim=1)

    def statistics(self) -> dict[str, Tensor]:
        return ways_out(self._endings[:, :1], self._endings[:, 1:] == self._seats)

    def _planes(self, sights: Records) -> Tensor:
        return self._filled(_mark, _PLANES + NUM_ACTIONS, sights)

    def _filled(self, row_kernel: Any, width: int, *arguments: Any) -> Tensor:
        self._for_each(row_kernel, *arguments, table := self._launcher.zeros(self.size, width, dtype=torch.float32))
        return table

    def _read_hands(self) -> None:
        tensors = self.mover, self.returns, self.outcomes, self.potentials, self._endings
        self._for_each(_read, self._hands, self._own, self._rivals, *tensors)

    def _for_each(self, row_kernel: Any, *arguments: Any) -> None:
        self._launcher.for_each_row(row_kernel, self.size, *arguments)


class DeviceMatches(DeviceHands):
    def __init__(self, game: Any, size: int, device: torch.device) -> None:
        super().__init__(game, size, device)
        self._matches = self._launcher.keep(np.zeros(size, MATCH))

    def reset(self, stream: np.uint64, deals: Tensor) -> None:
        self._for_each(_begin_match, self._matches, self._hands, self._rules, stream, deals)
        self._read_hands()

    def step(self, actions: Tensor) -> None:
        self._for_each(_play_in_match, self._matches, self._hands, self._rules, actions, self.refused)
        self._read_hands()

    def statistics(self) -> dict[str, Tensor]:
        return {}

    def _read_hands(self) -> None:
        super()._read_hands()
        self._for_each(_read_match, self._matches, self.returns, self.outcomes)


@kernel
def _deal(i: int, hands: Records, rules: Records, stream: np.uint64, deals: Ints) -> None:
    if deals[i] >= 0:
        shuffle(hands[i], draw(stream, deals[i]))
        deal(hands[i], rules[0])


@kernel
def _play(i: int, hands: Records, rules: Records, actions: Ints, refused: Ints) -> None:
    if is_legal(hands[i], actions[i]):
        play(hands[i], rules[0], actions[i])
    elif hands[i].mover != OVER:
        refused[i] = 1


@kernel
def _begin_match(i: int, matches: Records, hands: Records, rules: Records, stream: np.uint64, deals: Ints) -> None:
    if deals[i] >= 0:
        begin_match(matches[i], hands[i], rules[0], draw(stream, deals[i]))


@kernel
def _play_in_match(i: int, matches: Records, hands: Records, rules: Records, actions: Ints, refused: Ints) -> None:
    if hands[i].mover != OVER:
        _play(i, hands, rules, actions, refused)
        if hands[i].mover == OVER:
            score_hand(matches[i], hands[i], rules[0])


@kernel
def _read_match(i: int, matches: Records, returns: Floats, outcomes: Ints) -> None:
    for seat in range(2):
        returns[i, seat], outcomes[i, seat] = matches[i].returns[seat], matches[i].outcomes[seat]


@kernel
def _read(
    i: int,
    hands: Records,
    own: Records,
    rivals: Records,
    movers: Ints,
    returns: Floats,
    outcomes: Ints,
    potentials: Floats,
    endings: Ints,
) -> None:
    hand = hands[i]
    look(hand, max(hand.mover, 0), own[i])
    look(hand, 1 - max(hand.mover, 0), rivals[i])
    movers[i], endings[i, 0], endings[i, 1] = hand.mover, hand.ending, hand.ender
    for seat in range(2):
        returns[i, seat], outcomes[i, seat] = hand.returns[seat], hand.outcomes[seat]
        potentials[i, seat] = standing(hand, seat)


@kernel
def _describe(
    i: int, sights: Records, rules: Records, belief: Floats, outlooks: Records, inputs: Floats, meanings: Ints
) -> None:
    describe(i, sights[i], rules[0], belief[:0], outlooks[i], inputs, meanings)


@kernel
def _describe_rival(i: int, own: Records, rivals: Records, rules: Records, outlooks: Records, found: Floats) -> None:
    describe_rival(i, own[i], rivals[i], rules[0], outlooks[i, 0], found)


@kernel
def _mark(i: int, sights: Records, inputs: Floats) -> None:
    mark_planes(inputs[i], sights[i])
    mark_legal(inputs[i, _PLANES:], sights[i])
