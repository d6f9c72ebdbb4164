"""The agent interface. The arena, the curriculum and outside referees cannot tell one kind from another."""

from abc import ABC, abstractmethod

import numpy as np

from coev.envs.base import Batch, Game, View
from coev.support.arrays import Bools, Floats, Ints
from coev.support.errors import IllegalActionError
from coev.support.seeds import as_uniform


class Agent(ABC):
    name: str

    @abstractmethod
    def act(self, view: View) -> Ints:
        """One legal action for each row. Any randomness comes from `view.dice()`."""

    def check(self, game: Game) -> None:  # noqa: B027 (most agents play anything)
        """Raise a `CoevError` if this agent cannot play `game`."""

    def fork(self) -> "Agent":
        """The same player for another batch or thread. An agent with memory returns a copy with none."""
        return self


def take_turn(agent: Agent, batch: Batch, rows: Ints) -> None:
    """Have `agent` move in `rows`."""
    if not len(rows):
        return
    actions = np.asarray(agent.act(batch.view(rows)))
    if actions.shape != rows.shape or actions.dtype.kind not in "iu":
        found = f"{actions.dtype} values of shape {actions.shape}"
        raise IllegalActionError(f"{agent.name} must return {len(rows)} integer actions, not {found}")
    try:
        batch.step(rows, actions)
    except IllegalActionError as error:
        raise IllegalActionError(f"{agent.name} chose an {error}") from None


def roll(view: View, weights: Floats | Bools) -> Ints:
    """A column for each row, chosen in proportion to its weight with that game's own dice."""
    totals = np.cumsum(weights, axis=1, dtype=np.float64)
    return (totals > (as_uniform(view.dice()) * totals[:, -1])[:, None]).argmax(axis=1)
