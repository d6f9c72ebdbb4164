"""Views to network inputs. An input is some features followed by a mask over the network's choices."""

from abc import ABC, abstractmethod
from typing import NamedTuple, cast

import numpy as np

from coev.agents.architecture import Architecture
from coev.agents.networks import Shape
from coev.agents.privileged import secrets_size
from coev.envs.base import Game, View
from coev.envs.gin_rummy import features
from coev.envs.gin_rummy.game import GinRummy
from coev.envs.gin_rummy.view import GinView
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
    version: int
    size: int
    num_choices: int

    @abstractmethod
    def encode(self, view: View) -> Encoded: ...


class ObservationEncoder(Encoder):
    """The game's own observation, flattened: for Gin Rummy, the published 4 x 52 planes."""

    version = 1

    def __init__(self, game: Game) -> None:
        self.size = game.observation_size
        self.num_choices = game.num_actions

    def encode(self, view: View) -> Encoded:
        return Encoded(np.concatenate([view.observation(), view.mask()], axis=1, dtype=np.float32), None)


class CardEncoder(Encoder):
    """Hand-structure features for each card that could be shed."""

    version = features.VERSION
    size = features.SIZE
    num_choices = features.NUM_CHOICES

    def encode(self, view: View) -> Encoded:
        gin = cast(GinView, view)
        return Encoded(*features.card_features(gin.sights, gin.rules))


def make_encoder(architecture: Architecture, game: Game) -> Encoder:
    return CardEncoder() if architecture.features == "cards" else ObservationEncoder(game)


def input_shape(architecture: Architecture, game: Game, embedding: tuple[int, ...] = ()) -> Shape:
    if architecture.needs_gin and not isinstance(game, GinRummy):
        raise CoevError(f'this network is for Gin Rummy; {game.name} needs an mlp or lstm on features = "observation"')
    if architecture.privileged_critic and game.num_seats == 1:
        raise CoevError(f"{game.name} has no other seat for a privileged critic to see")
    encoder = make_encoder(architecture, game)
    return Shape(encoder.size, encoder.num_choices, secrets_size(game) * architecture.privileged_critic, embedding)
