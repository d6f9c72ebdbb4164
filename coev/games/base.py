"""The batched-game interface: a `Game` is the rules, a `Batch` plays them, a `View` is what a seat knows."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple, Self

from numpy.typing import NDArray

from coev.support.arrays import Bools, Floats, Ints, Seeds
from coev.support.errors import CoevError
from coev.support.seeds import draws

OVER = -1
"""The `mover` of a finished game."""
WIN, DRAW, LOSS = 1, 0, -1

Columns = dict[str, NDArray[Any]]
Score = Literal["win_rate", "mean_return"]


class View(ABC):
    """All that some seats may know, one seat a row. Agents get views and never games, so they cannot cheat."""

    game: "Game"
    """The rules that are being played."""
    rows: Ints
    """Where each game sits in its batch."""
    seats: Ints
    """Whose view each row is."""
    keys: Seeds
    """A number for each game played, unrelated to its deal. It changes when a row starts a new game."""
    moves: Ints
    """How many moves all seats have made so far."""

    def __init__(self, game: "Game", rows: Ints, seats: Ints, keys: Seeds, moves: Ints) -> None:
        self.game = game
        self.rows = rows
        self.seats = seats
        self.keys = keys
        self.moves = moves

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def scores(self) -> Ints | None:
        """In a match, (rows, 3): the seat's own score, its rival's, and the target. Else None."""
        return None

    def random_bits(self) -> Seeds:
        """64 random bits a row for this move. An agent that draws on these alone plays the same in any batch."""
        return draws(self.keys, self.moves)

    @abstractmethod
    def mask(self) -> Bools:
        """The legal actions, (rows, actions). A seat that is not to move has none."""

    @abstractmethod
    def observation(self) -> Floats:
        """The game's own observation as flat float32, (rows, observation_size)."""

    def native(self, index: int) -> Any:
        """One row as a PettingZoo env would show it, for agents that are plain functions."""
        return {"observation": self.observation()[index], "action_mask": self.mask()[index].astype("int8")}

    def columns(self) -> Columns:
        """Copies of the arrays that a dataset stores, one row a view. `Game.view_of` reads them back."""
        return {"observation": self.observation().copy(), "mask": self.mask().copy()}


class Batch(ABC):
    """Many games stepped together. Its arrays have one row a game, and callers only read them."""

    mover: Ints
    """The seat to move, or `OVER`."""
    moves: Ints
    """How many moves all seats have made so far."""
    returns: Floats
    """(size, seats): the rewards paid so far."""
    outcomes: Ints
    """(size, seats): 1 for a win, 0 for a draw and -1 for a loss, once the game is over."""
    truncated: Bools
    """Whether a time limit ended the game, and not the rules."""
    traces: Seeds
    """A hash of the play so far, equal for two games that went the same way."""

    @abstractmethod
    def reset(self, rows: Ints, seeds: Seeds, keys: Seeds) -> None:
        """Start new games in `rows`. `seeds` fix all that chance does; `keys` are passed on to their views."""

    @abstractmethod
    def step(self, rows: Ints, actions: Ints) -> None:
        """Make one move in each of `rows`. An illegal one raises `IllegalActionError`."""

    @abstractmethod
    def view(self, rows: Ints, seats: Ints | None = None) -> View:
        """What `seats` know, by default the movers. Later steps leave the view as it is."""

    def cut_short(self, rows: Ints, seats: Ints) -> Bools:
        """Whether a time limit stopped `seats`. A seat that the rules had already put out was not stopped."""
        return self.truncated[rows]

    def statistics(self, rows: Ints, seats: Ints) -> dict[str, Floats | Ints | Bools]:
        """The game's own figures for finished rows, from the side of `seats`. Every grade averages them.

        A name that ends in `_rate` counts events. If there is one called `hands`, the others are averaged
        over hands and not over games.
        """
        return {}

    def potential(self, rows: Ints, seats: Ints) -> Floats | Ints:
        """How well `seats` stand, for reward shaping. Only a game with a `potential_name` needs it."""
        raise NotImplementedError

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

    def keep_score(self, own: int, rival: int, target: int | None) -> None:
        """Make the game part of a match that stands so. With no `target`, it is the game's usual one."""
        raise CoevError("this game keeps no score between games, so its players take no scores")


class Pretrained(NamedTuple):
    """A checkpoint that comes with a game, as one of its `experts`."""

    path: Path
    label: str = ""
    """Follows its name in every result."""
    earlier: tuple[Path, ...] = ()
    """The checkpoints that it replaced, newest first. A run that began with one of them keeps it."""


class NetworkKind(NamedTuple):
    """A kind of network that comes with a game, as one of its `networks`."""

    network: Any
    """The class, or `module:Class`."""
    defaults: Mapping[str, Any] = {}
    """Its own defaults for the fields of a config's `network`."""
    check: Callable[[Any], None] = lambda network: None
    """Is given those fields, and raises a `ValueError` if they cannot work."""


class Game(ABC):
    """A set of rules, and all that comes with them. It holds no play, so one object serves any number of batches.

    Where a member below takes a class or a function, `module:Name` does as well, and is imported when first used.
    """

    name: str
    """Results carry it, and a checkpoint loads only for a game of the same name."""
    num_seats: int
    """How many players there are."""
    num_actions: int
    """Actions are numbered from 0."""
    observation_size: int
    """How many numbers a seat is shown."""
    batch_size: int = 4096
    """How many games a grade plays at once."""
    teams: Sequence[Sequence[int]] | None = None
    """The seats of each team, if seats play as partners."""
    score: Score | None = None
    """The figure that the game is about. Left unset, each grade works it out from the returns."""
    defaults: ClassVar[Mapping[str, Any]] = {}
    """Config fields that suit this game, laid over the general defaults."""
    experts: ClassVar[Mapping[str, Any]] = {}
    """Agents by name: a function of one observation, a subclass of `Agent`, or a `Pretrained`."""
    encoders: ClassVar[Mapping[str, Any]] = {}
    """Subclasses of `Encoder`, by the name that `network.features` takes. `NAME+belief` serves `network.belief`."""
    networks: ClassVar[Mapping[str, NetworkKind]] = {}
    """By the name that `network.kind` takes. The first is the default of a stand-in."""
    win_kinds: ClassVar[tuple[str, ...]] = ()
    """Ways to win that a config's `reward` can pay apart. Each needs a statistic called `NAME_rate`."""
    potential_name: ClassVar[str | None] = None
    """The field of `reward` that pays for a rise in `Batch.potential`. Naming it also allows `reward.shaping`."""
    narrator: ClassVar[Any] = None
    """A subclass of `Narrator`, which puts positions into words for replays and language models."""

    _own_name = ""
    _later_columns: ClassVar[tuple[str, ...]] = ()  # Those that a dataset from an earlier release lacks.

    @abstractmethod
    def batch(self, size: int, workers: int = 0) -> Batch:
        """`size` games, all over until reset. A slow game may spread them over worker processes."""

    def describe_rules(self) -> dict[str, Any]:
        """The settings that a result must name to be reproduced, as JSON."""
        return {}

    def action_name(self, action: int) -> str:
        """An action in words, for replays."""
        return f"action {action}"

    def native_action(self, action: int, seat: int | None = None) -> Any:
        """A numbered action in the form that the game's PettingZoo env takes."""
        return action

    def observer(self) -> Observer:
        """An observer that has seen nothing yet. `make_player` needs it."""
        raise CoevError(f"{self.name} defines no `observer`, so its agents cannot play in another env")

    def view_of(self, columns: Columns) -> View:
        """The views that `View.columns` stored. Datasets need it."""
        raise CoevError(f"{self.name} defines no `view_of`, so its games cannot be learned from")

    def matches(self, target: int) -> "Game":
        """The game whose every play is a whole match to `target` points."""
        raise CoevError(f"{self.name} keeps no score between games, so it has no matches")

    @classmethod
    def from_options(cls, options: Mapping[str, Any]) -> Self:
        """The game that `NAME:key=value` stands for. By default the options are the arguments of the class."""
        return cls(**options)

    def _native(self, observation: Floats, mask: Bools, seat: int) -> Any:
        """What its observer takes, from one row of a view's arrays."""
        return {"observation": observation, "action_mask": mask.astype("int8")}

    def _device_batch(self) -> Any:
        """The subclass of `DeviceBatch` that plays it on a GPU, if there is one."""
        return None

    @property
    def identity(self) -> str:
        """The game's own name, whatever a run calls it. An agent fits the games of one identity."""
        return self._own_name or self.name

    def named(self, name: str) -> Self:
        renamed = copy.copy(self)
        renamed._own_name, renamed.name = self.identity, name
        return renamed
