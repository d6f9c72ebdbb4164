"""Views to network inputs. An input is some features followed by a mask over the network's choices."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from coev.games.base import Batch, Game, View
from coev.support.arrays import Floats, Ints
from coev.support.errors import unknown
from coev.support.references import resolved

OBSERVATION = "observation"


class Encoded(NamedTuple):
    """What an `Encoder` makes of a view."""

    inputs: Floats
    """float32 (rows, size + num_choices): the features, and then 1 for each legal choice and 0 for the rest."""
    meanings: Ints | None = None
    """(rows, num_choices): the action that each choice stands for. None if the choices are the game's actions."""

    def actions(self, choices: Ints) -> Ints:
        return choices if self.meanings is None else self.meanings[np.arange(len(choices)), choices]

    def choices(self, actions: Ints) -> Ints:
        return actions if self.meanings is None else (self.meanings == actions[:, None]).argmax(axis=1)


class Encoder(ABC):
    """Turns views into a network's inputs. A game lists its own in `Game.encoders`."""

    size: int
    """How many features it gives."""
    num_choices: int
    """How many outputs a network has. By default, one for each action."""
    privileged_size: int
    """How many numbers `privileged` gives."""
    version: int | str = 1
    """Checkpoints record it, and load only for the same. Raise it when a feature changes its meaning."""

    def __init__(self, game: Game) -> None:
        self.num_choices = game.num_actions
        self.privileged_size = (game.num_seats - 1) * game.observation_size

    @abstractmethod
    def encode(self, view: View) -> Encoded:
        """The inputs for each row of `view`."""

    def privileged(self, batch: Batch, rows: Ints, seats: Ints) -> Floats:
        """What a privileged critic is also shown in training: by default, the other seats' observations."""
        num_seats = batch.returns.shape[1]
        others = [batch.view(rows, (seats + offset) % num_seats).observation() for offset in range(1, num_seats)]
        return np.concatenate(others, axis=1, dtype=np.float32)


class ObservationEncoder(Encoder):
    """The game's own observation, flattened."""

    def __init__(self, game: Game) -> None:
        super().__init__(game)
        self.size = game.observation_size

    def encode(self, view: View) -> Encoded:
        return Encoded(np.concatenate([view.observation(), view.mask()], axis=1, dtype=np.float32))


def make_encoder(features: str, game: Game) -> Encoder:
    encoders = {OBSERVATION: ObservationEncoder, **game.encoders}
    if features not in encoders:
        raise unknown(f"features of {game.name}", features, encoders)
    return resolved(encoders[features])(game)
