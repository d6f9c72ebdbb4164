"""The agent interface. The arena, the curriculum and outside referees cannot tell one kind from another."""

from abc import ABC, abstractmethod
from collections.abc import Iterable

import numpy as np

from coev.games.base import Batch, Game, View
from coev.support.arrays import Bools, Floats, Ints
from coev.support.errors import CoevError, IllegalActionError
from coev.support.seeds import as_uniform

Usage = dict[str, int | float]  # Counts, by name.


class Agent(ABC):
    name: str
    sees_everything = False  # Such an agent is given open views, and its name must say so.

    @abstractmethod
    def act(self, view: View) -> Ints:
        """One legal action for each row. Any randomness comes from `view.random_bits()`."""

    def label(self, view: View) -> tuple[Ints, Bools]:
        """`act`, and which of those moves it meant. A fallback is not meant, and nothing may learn from it."""
        return self.act(view), np.ones(len(view), bool)

    def usage(self) -> Usage:
        """What it and its forks have asked of a language model, with the fallbacks. Most agents ask nothing."""
        return {}

    def policy(self, view: View) -> Floats:
        """The chance that `act` plays each action, (rows, actions). Only exact grading needs it."""
        raise CoevError(f"{self.name} does not say how likely its moves are, so it cannot be graded exactly")

    def check(self, game: Game) -> None:  # noqa: B027 (most agents play anything)
        """Raise a `CoevError` if this agent cannot play `game`."""

    def fork(self) -> "Agent":
        """The same player for another batch or thread. An agent with memory returns a copy with none."""
        return self

    def _plays_only(self, known: Game, game: Game) -> None:
        """The `check` of an agent that reads one game's observations."""
        if game.identity != known.identity:
            raise CoevError(f"{self.name} plays only {known.name}, not {game.name}")
        if (game.observation_size, game.num_actions) != (known.observation_size, known.num_actions):
            raise CoevError(f"{self.name} cannot play this {game.name}, whose observations or actions are altered")


def total_usage(parts: Iterable[Usage]) -> Usage:
    total: Usage = {}
    for part in parts:
        total |= {name: total.get(name, 0) + count for name, count in part.items()}
    return total


def take_turn(agent: Agent, batch: Batch, rows: Ints) -> None:
    """Have `agent` move in `rows`."""
    if not len(rows):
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
    """A column for each row, chosen in proportion to its weight with that game's own random bits."""
    totals = np.cumsum(weights, axis=1, dtype=np.float64)
    return (totals > (as_uniform(view.random_bits()) * totals[:, -1])[:, None]).argmax(axis=1)
