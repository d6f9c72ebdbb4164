"""Imagined deals in which the rival's hand comes up as often as its own moves make it likely.

A hand is weighed by the chance that a network, holding it, would have made the rival's last discard and not knocked.
Its earlier moves would each need the cards that it then held, so they are left to the belief. If the network has
learned one of its own, the weights are then raked to agree with it, which also undoes any clue counted twice.
"""

import numpy as np
import torch

from coev.agents.neural import NetworkAgent
from coev.gin_rummy.engine.actions import DISCARD
from coev.gin_rummy.engine.cards import NO_CARD, only
from coev.gin_rummy.engine.play import await_discard, logged_turn, look
from coev.gin_rummy.engine.state import SHEDDING, SIGHT
from coev.gin_rummy.engine.view import GinView
from coev.gin_rummy.features.history import secret_features
from coev.gin_rummy.networks.suits import SuitNetwork, truth
from coev.gin_rummy.search.deals import Dealer
from coev.support.arrays import Floats, Records
from coev.support.compiled import kernel

_PROPOSALS = 3  # For each deal that is kept.
_SLIP = 0.03  # Added to each chance, since the rival need not be this network.
_RAKES, _RIDGE = 3, 0.3  # Newton's steps, and what keeps a few hands from taking all the weight.


class InferringDealer:
    """`view` has one row, of which `proposals` deals."""

    def __init__(self, proposals: Dealer, view: GinView, player: NetworkAgent, seed: np.uint64) -> None:
        self._proposals, self._view, self._player = proposals, view, player
        self._random = np.random.default_rng(seed)
        self._believed = None
        if isinstance(network := player.network, SuitNetwork) and _trained_by_ppo(player):
            with torch.no_grad():
                guess = network.logits_and_guess(network.tensor(player.encoder.encode(view).inputs))[1]
            self._believed = torch.cat([guess.cards[0, :, 0], guess.deadwood[0]]).sigmoid().numpy(force=True)

    def deal(self, size: int) -> Records:
        hands = self._proposals.deal(_PROPOSALS * size)
        marks = (np.arange(size) + self._random.random()) / size  # Evenly spaced, which repeats the fewest hands.
        kept = hands[np.searchsorted(self.weigh(hands).cumsum()[:-1], marks)]
        stock = kept["deck"][:, : self._view.sights["stock"][0]]
        stock[:] = self._random.permuted(stock, axis=1)
        return kept

    def weigh(self, hands: Records) -> Floats:
        view, sight = self._view, self._view.sights[0]
        weights: Floats = np.ones(len(hands))
        rivals = np.zeros(len(hands), SIGHT)
        if sight["rival_last_thrown"] != NO_CARD:
            _look_back(hands.copy(), view.rules, rivals)
            chances = self._player.probabilities(GinView(view.game, view.rules, np.arange(len(hands)), rivals))
            weights = chances[:, DISCARD + sight["rival_last_thrown"]] + _SLIP
        if self._believed is not None:
            rivals["hand"] = hands["held"][:, 1 - sight["seat"]]
            cards, deadwood = truth(torch.from_numpy(secret_features(view.sights.repeat(len(hands)), rivals)))
            weights = rake(weights, np.hstack([cards[..., 0].numpy(), deadwood.numpy()]) - self._believed)
        return weights / weights.sum()


def _trained_by_ppo(player: NetworkAgent) -> bool:
    """No other learner trains the belief."""
    config = player.training.get("config", {})
    return config.get("algo") == "ppo" and not config.get("algo_options")


def rake(weights: Floats, errors: Floats) -> Floats:
    """The weights nearest to `weights` under which each column of `errors` has a mean of about 0 (Deming, 1940)."""
    tilts, raked = np.zeros(errors.shape[1]), weights / weights.sum()
    for _ in range(_RAKES):
        mean = raked @ errors
        spread = errors.T * raked @ errors - np.outer(mean, mean) + _RIDGE * np.eye(len(mean))
        tilts -= np.linalg.solve(spread, mean + _RIDGE * tilts)
        raked = weights * np.exp((scores := errors @ tilts) - scores.max())
        raked /= raked.sum()
    return raked


@kernel
def _look_back(hands: Records, rules: Records, sights: Records) -> None:
    """What the rival saw at its last discard. It undoes that, and any draw since, in `hands`."""
    for i, hand in enumerate(hands):
        seat, rival = hand.mover, 1 - hand.mover
        card = hand.last_thrown[rival]
        took = logged_turn(hand.turns[rival], 0)[1]
        own_last = logged_turn(hand.turns[seat], 0)[0]
        if hand.phase == SHEDDING:
            hand.stock += hand.drawn != card
            hand.shown[seat] &= ~only(card)
        hand.passed[seat] &= ~only(card)
        hand.held[rival] |= only(card)
        hand.shown[rival] |= hand.thrown[seat] & only(card)
        hand.thrown[rival] &= ~only(card)
        hand.pile &= ~only(card)
        hand.turns[rival] >>= 8
        hand.mover, hand.top = rival, NO_CARD if took else own_last
        await_discard(hand, rules[0], own_last if took else NO_CARD)
        look(hand, rival, sights[i])
