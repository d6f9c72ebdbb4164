"""The agent interface. The arena, the curriculum and outside referees cannot tell one kind from another."""

import copy
import inspect
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np

from coev.games.base import Batch, Game, View
from coev.support.arrays import Bools, Floats, Ints
from coev.support.errors import CoevError, IllegalActionError
from coev.support.seeds import as_uniform
from coev.support.settings import Settings

Usage = dict[str, int | float]  # Counts, by name.


class Agent(ABC):
    """Anything that plays: it turns a batch of views into legal actions. A subclass needs only `act`."""

    name: str
    """What results call it. By default, the name of its class."""
    sees_everything = False
    """Such an agent is given open views, and its name must say so."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if not hasattr(cls, "name") or cls.name in (base.__name__ for base in cls.__mro__):
            cls.name = cls.__name__

    @abstractmethod
    def act(self, view: View) -> Ints:
        """One legal action for each row. Draw any randomness from `view.random_bits()`, so that grades repeat."""

    def policy(self, view: View) -> Floats:
        """The probability that `act` plays each action, (rows, actions). It leaves any memory as it is."""
        raise CoevError(f"{self.name} does not say how likely its moves are")

    def check(self, game: Game) -> None:  # noqa: B027 (most agents play anything)
        """Raise a `CoevError` if this agent cannot play `game`."""

    def fork(self) -> "Agent":
        """The same player for another batch or thread. An agent with memory returns a copy that has none yet."""
        return self

    @classmethod
    def from_options(cls, game: Game, options: Mapping[str, str]) -> Self:
        """The agent that `NAME:key=value` stands for in `game`. By default there are no options or arguments."""
        Settings.parse(options, cls.name)
        try:
            inspect.signature(cls).bind()
        except TypeError:
            raise CoevError(f"{cls.__name__} needs arguments, so to be named in text it needs `from_options`") from None
        return cls()

    def label(self, view: View) -> tuple[Ints, Bools]:
        # `act`, and which of those moves it meant. A fallback is not meant, and nothing may learn from it.
        return self.act(view), np.ones(len(view), bool)

    def usage(self) -> Usage:
        # What it and its forks have asked of a language model, with the fallbacks. Most agents ask nothing.
        return {}

    def sources(self) -> Any:
        # The code and data that decide its moves besides its name, which a run's identity follows.
        return None

    def _plays_only(self, known: Game, game: Game) -> None:
        """The `check` of an agent that reads one game's observations."""
        if game.identity != known.identity:
            raise CoevError(f"{self.name} plays only {known.name}, not {game.name}")
        if (game.observation_size, game.num_actions) != (known.observation_size, known.num_actions):
            raise CoevError(f"{self.name} cannot play this {game.name}, whose observations or actions are altered")


class Group(Agent):
    """Several agents as one. Each row is played by one of them."""

    agents: Sequence[Agent]

    @abstractmethod
    def choose(self, view: View) -> Ints:
        """Which of `agents` plays each row."""

    def check(self, game: Game) -> None:
        for agent in self.agents:
            agent.check(game)

    def fork(self) -> Self:
        forked = copy.copy(self)
        forked.agents = [agent.fork() for agent in self.agents]
        return forked

    def usage(self) -> Usage:
        return total_usage(agent.usage() for agent in self.agents)

    def sources(self) -> Any:
        return self.agents


class BySeat(Group):
    """An agent for each seat."""

    def __init__(self, agents: Sequence[Agent]) -> None:
        self.name = " / ".join(agent.name for agent in agents)
        self.agents = agents

    def choose(self, view: View) -> Ints:
        return view.seats

    def act(self, view: View) -> Ints:
        if len(seats := np.unique(view.seats)) > 1:
            raise CoevError(f"{self.name}: an agent for each seat can only be graded, or graded against")
        return self.agents[seats[0]].act(view)

    def check(self, game: Game) -> None:
        if len(self.agents) != game.num_seats:
            raise CoevError(f"{game.name} has {game.num_seats} seats, so list that many agents, not {len(self.agents)}")
        super().check(game)


def total_usage(parts: Iterable[Usage]) -> Usage:
    total: Usage = {}
    for part in parts:
        total |= {name: total.get(name, 0) + count for name, count in part.items()}
    return total


def take_turn(agent: Agent, batch: Batch, rows: Ints) -> None:
    """Have `agent` move in `rows`."""
    if not len(rows):
        return
    if isinstance(agent, Group):
        chosen = agent.choose(batch.view(rows))
        for index in np.flatnonzero(np.bincount(chosen)).tolist():
            take_turn(agent.agents[index], batch, rows[chosen == index])
        return
    actions = np.asarray(agent.act(batch.open_view(rows) if agent.sees_everything else batch.view(rows)))
    if actions.shape != rows.shape or actions.dtype.kind not in "iu":
        found = f"{actions.dtype} values of shape {actions.shape}"
        raise IllegalActionError(f"{agent.name} must return {len(rows)} integer actions, not {found}")
    try:
        batch.step(rows, actions)
    except IllegalActionError as error:
        raise IllegalActionError(f"{agent.name} chose an {error}") from None


def sample_actions(view: View, weights: Floats | Bools) -> Ints:
    """An action for each row of `view`, drawn in proportion to `weights`, (rows, actions), from its random bits."""
    totals = np.cumsum(weights, axis=1, dtype=np.float64)
    return (totals > (as_uniform(view.random_bits()) * totals[:, -1])[:, None]).argmax(axis=1)
