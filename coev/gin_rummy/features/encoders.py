"""Gin Rummy's own inputs for networks. A belief's version joins that of the features, as in "1+belief 1"."""

from typing import cast

import numpy as np

from coev.games.base import Batch, Game, View
from coev.games.encoders import Encoded, Encoder
from coev.gin_rummy.belief.model import Belief, load_belief
from coev.gin_rummy.engine.view import GinView
from coev.gin_rummy.features import history
from coev.gin_rummy.features.candidates import NUM_CHOICES, VERSION, card_features, feature_count
from coev.gin_rummy.features.privileged import RIVAL_SIZE, rival_features
from coev.support.arrays import Floats, Ints, Records
from coev.support.errors import CoevError


class PlaneBeliefEncoder(Encoder):
    """The published 4 x 52 planes, with the belief as a fifth."""

    version = f"1+belief {Belief.version}"

    def __init__(self, game: Game) -> None:
        super().__init__(game)
        self.size = game.observation_size + 52
        self._belief = load_belief(game)

    def encode(self, view: View) -> Encoded:
        parts = [view.observation(), self._belief.probabilities(view), view.mask()]
        return Encoded(np.concatenate(parts, axis=1, dtype=np.float32))


class CardEncoder(Encoder):
    """Hand-structure features for each card that could be shed."""

    version: int | str = VERSION
    size = feature_count(False)
    _belief: Belief | None = None

    def __init__(self, game: Game) -> None:
        self.num_choices, self.privileged_size = NUM_CHOICES, RIVAL_SIZE

    def encode(self, view: View) -> Encoded:
        gin, believed = cast(GinView, view), self._belief.probabilities(view) if self._belief else None
        return Encoded(*card_features(gin.sights, gin.rules, believed))

    def privileged(self, batch: Batch, rows: Ints, seats: Ints) -> Floats:
        own, rivals = (cast(GinView, batch.view(rows, side)) for side in (seats, 1 - seats))
        return self._of_rival(own.sights, rivals.sights, own.rules)

    def _of_rival(self, own: Records, rivals: Records, rules: Records) -> Floats:
        return rival_features(own, rivals, rules)


class HistoryEncoder(CardEncoder):
    """The score and the history of the hand as well."""

    version = history.VERSION
    size = history.HISTORY_SIZE + CardEncoder.size

    def __init__(self, game: Game) -> None:
        super().__init__(game)
        self.privileged_size += history.SECRETS_SIZE

    def encode(self, view: View) -> Encoded:
        sights, rules = cast(GinView, view).sights, cast(GinView, view).rules
        if ((sights["rival_thrown"] != 0) & (sights["rival_turns"] == 0)).any():
            raise CoevError('these games were recorded without their history; record them again, or use "cards"')
        cards, actions = card_features(sights, rules)
        return Encoded(np.concatenate([history.history_features(sights, actions), cards], axis=1), actions)

    def _of_rival(self, own: Records, rivals: Records, rules: Records) -> Floats:
        return np.concatenate([history.secret_features(own, rivals), rival_features(own, rivals, rules)], axis=1)


class CardBeliefEncoder(CardEncoder):
    version = f"{VERSION}+belief {Belief.version}"
    size = feature_count(True)

    def __init__(self, game: Game) -> None:
        super().__init__(game)
        self._belief = load_belief(game)
