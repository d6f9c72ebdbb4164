"""The batched-game interface: a `Game` is the rules, a `Batch` plays them, a `View` is what a seat knows."""

import copy
from abc import ABC, abstractmethod
from typing import Any, Self

from coev.support.arrays import Bools, Floats, Ints, Seeds
from coev.support.errors import CoevError
from coev.support.seeds import draws

OVER = -1  # The mover of a finished game.
WIN, DRAW, LOSS = 1, 0, -1


class View(ABC):
    """All that some seats may know, one seat a row. Agents get views and never games."""

    def __init__(self, game: "Game", rows: Ints, seats: Ints, keys: Seeds, moves: Ints) -> None:
        self.game = game
        self.rows = rows  # Where each game sits in its batch.
        self.seats = seats
        self.keys = keys  # One for each game played, unrelated to its deal.
        self.moves = moves  # Made so far, by all seats.

    def __len__(self) -> int:
        return len(self.rows)

    def random_bits(self) -> Seeds:
        """Random bits for this move, from each game's own stream."""
        return draws(self.keys, self.moves)

    @abstractmethod
    def mask(self) -> Bools:
        """The legal actions, (rows, actions). A seat that is not to move has none."""

    @abstractmethod
    def observation(self) -> Floats:
        """The game's own observation as flat float32, (rows, observation_size)."""

    @abstractmethod
    def native(self, index: int) -> Any:
        """One row as the game's PettingZoo env shows it, for agents that are plain functions."""


class Batch(ABC):
    """Many games stepped together. The arrays below have one row a game and are read-only to callers."""

    mover: Ints  # The seat to move, or OVER.
    moves: Ints  # Made so far, by all seats.
    returns: Floats  # (size, seats): the rewards paid so far.
    outcomes: Ints  # (size, seats): WIN, DRAW or LOSS, once over.
    truncated: Bools  # Over because of a time limit, not by the rules.
    traces: Seeds  # A hash of the play so far: equal for two games that went the same way.

    @abstractmethod
    def reset(self, rows: Ints, seeds: Seeds, keys: Seeds) -> None:
        """Start new games. `seeds` fix chance; `keys` fix the random bits that views hand to agents."""

    @abstractmethod
    def step(self, rows: Ints, actions: Ints) -> None:
        """Make one move in each row. An illegal one raises `IllegalActionError`."""

    @abstractmethod
    def view(self, rows: Ints, seats: Ints | None = None) -> View:
        """What `seats` know, by default the movers. Later steps leave the view as it is."""

    def cut_short(self, rows: Ints, seats: Ints) -> Bools:
        """Whether a time limit stopped `seats`. A seat that the rules had already put out was not stopped."""
        return self.truncated[rows]

    def statistics(self, rows: Ints, seats: Ints) -> dict[str, Floats | Ints | Bools]:
        """The game's own statistics for finished rows, from the side of `seats`.

        The arena averages each one. A name that ends in `_rate` counts events. If there is one called
        `hands`, the others are averaged over hands and not over games.
        """
        return {}

    def open_view(self, rows: Ints) -> View:
        """The movers' view with the hidden state added. No fair agent ever gets one."""
        raise CoevError("this game cannot show its hidden state")

    def close(self) -> None:  # noqa: B027 (most games hold nothing)
        """Release processes and other resources."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class Observer(ABC):
    """Builds one seat's views of one game from the observations that an outside env shows it."""

    @abstractmethod
    def view(self, observation: Any, key: Seeds) -> View | int:
        """The view at this turn, or the action itself where the env only wants bookkeeping done."""


class Game(ABC):
    """A set of rules. It holds no play, so one object serves any number of batches."""

    name: str  # Checkpoints and results carry it.
    num_seats: int
    num_actions: int
    observation_size: int
    batch_size: int  # How many games the arena should play at once.
    _own_name = ""

    @property
    def identity(self) -> str:
        """The game's own name, whatever a run calls it. An agent fits the games of one identity."""
        return self._own_name or self.name

    def named(self, name: str) -> Self:
        renamed = copy.copy(self)
        renamed._own_name, renamed.name = self.identity, name
        return renamed

    @abstractmethod
    def batch(self, size: int, workers: int = 0) -> Batch:
        """`size` games, all over until reset. A slow game may spread them over worker processes."""

    @abstractmethod
    def observer(self) -> Observer:
        """An observer that has seen nothing yet."""

    def describe_rules(self) -> dict[str, Any]:
        """The settings that a result must name to be reproduced."""
        return {}

    def matches(self, target: int) -> "Game":
        """The game whose every play is a whole match to `target` points."""
        raise CoevError(f"{self.name} keeps no score between games, so it has no matches; use gin-standard")
