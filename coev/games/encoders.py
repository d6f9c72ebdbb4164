"""Views to network inputs. An input is some features followed by a mask over the network's choices."""

from abc import ABC, abstractmethod
from typing import NamedTuple, cast

import numpy as np

from coev.games.base import Game, View
from coev.gin_rummy.belief.model import Belief, load_belief
from coev.gin_rummy.engine.view import GinView
from coev.gin_rummy.features import candidates as features
from coev.gin_rummy.features.privileged import secrets_size
from coev.gin_rummy.game import GinRummy
from coev.networks import Shape
from coev.networks.architecture import Architecture
from coev.support.arrays import Floats, Ints
from coev.support.errors import CoevError


class Encoded(NamedTuple):
    inputs: Floats
    meanings: Ints | None  # The action that each choice stands for, where the two differ.

    def actions(self, choices: Ints) -> Ints:
        return choices if self.meanings is None else self.meanings[np.arange(len(choices)), choices]

    def choices(self, actions: Ints) -> Ints:
        return actions if self.meanings is None else (self.meanings == actions[:, None]).argmax(axis=1)


class Encoder(ABC):
    """`version` is that of its features. A belief's own version joins it, as in "1+belief 1"."""

    size: int
    num_choices: int

    def __init__(self, version: int, belief: Belief | None) -> None:
        self.version = f"{version}+belief {belief.version}" if belief else version
        self._belief = belief

    @abstractmethod
    def encode(self, view: View) -> Encoded: ...


class ObservationEncoder(Encoder):
    """The game's own observation, flattened: for Gin Rummy, the published 4 x 52 planes. A belief is a fifth."""

    def __init__(self, game: Game, belief: Belief | None) -> None:
        super().__init__(1, belief)
        self.size = game.observation_size + 52 * bool(belief)
        self.num_choices = game.num_actions

    def encode(self, view: View) -> Encoded:
        believed = [self._belief.probabilities(view)] if self._belief else []
        return Encoded(np.concatenate([view.observation(), *believed, view.mask()], axis=1, dtype=np.float32), None)


class CardEncoder(Encoder):
    """Hand-structure features for each card that could be shed."""

    def __init__(self, belief: Belief | None) -> None:
        super().__init__(features.VERSION, belief)
        self.size = features.feature_count(bool(belief))
        self.num_choices = features.NUM_CHOICES

    def encode(self, view: View) -> Encoded:
        gin, probabilities = cast(GinView, view), self._belief.probabilities(view) if self._belief else None
        return Encoded(*features.card_features(gin.sights, gin.rules, probabilities))


def make_encoder(architecture: Architecture, game: Game) -> Encoder:
    belief = load_belief(game) if architecture.belief else None
    return CardEncoder(belief) if architecture.features == "cards" else ObservationEncoder(game, belief)


def input_shape(architecture: Architecture, game: Game, embedding: tuple[int, ...] = ()) -> Shape:
    if architecture.needs_gin and not isinstance(game, GinRummy):
        raise CoevError(f'this network is for Gin Rummy; {game.name} needs an mlp or lstm on features = "observation"')
    if architecture.privileged_critic and game.num_seats == 1:
        raise CoevError(f"{game.name} has no other seat for a privileged critic to see")
    encoder = make_encoder(architecture, game)
    return Shape(encoder.size, encoder.num_choices, secrets_size(architecture, game), embedding)
