"""A weighted mixture of agents. One of them is drawn for each game, and plays all of it."""

from collections.abc import Callable, Sequence
from numbers import Real
from typing import Any

import numpy as np

from coev.agents.base import Agent, Group
from coev.games.base import View
from coev.support.arrays import Bools, Floats, Ints
from coev.support.errors import CoevError
from coev.support.seeds import as_uniform, draws

_FIRST_DRAW = -1000  # Of a game's key. Its moves take the draws from 0 up.


class Mixture(Group):
    def __init__(self, agents: Sequence[Agent], weights: Sequence[float], name: str | None = None) -> None:
        if not (all(isinstance(weight, Real) and weight >= 0 for weight in weights) and 0 < sum(weights) < np.inf):
            raise CoevError(f"a mixture needs weights of 0 or more, and not all 0; found {list(weights)}")
        terms = (f"{weight:g}*{agent.name}" for agent, weight in zip(agents, weights, strict=True))
        self.name = name or f"mix:{'+'.join(terms)}"
        # A mixture within a mixture would be drawn by the same random bits, so its agents join these.
        members = [
            (member, weight * share)
            for agent, weight in zip(agents, weights, strict=True)
            for member, share in (agent.members() if isinstance(agent, Mixture) else [(agent, 1.0)])
            if weight
        ]
        self.agents = [member for member, _ in members]
        self.weights = np.array([weight for _, weight in members]) / sum(weights)
        self.sees_everything = any(agent.sees_everything for agent in self.agents)

    def members(self) -> list[tuple[Agent, float]]:
        return list(zip(self.agents, self.weights.tolist(), strict=True))

    def choose(self, view: View) -> Ints:
        """Each side draws for itself, so partners agree and rivals do not."""
        sides = view.seats.astype(np.int64)
        for side, team in enumerate(view.game.teams or ()):
            sides[np.isin(view.seats, team)] = side
        return self.weights.cumsum()[:-1].searchsorted(as_uniform(draws(view.keys, _FIRST_DRAW - sides)), "right")

    def act(self, view: View) -> Ints:
        return self._answers(view, lambda agent: agent.act(view))

    def label(self, view: View) -> tuple[Ints, Bools]:
        actions, meant = self._answers(view, lambda agent: np.stack(agent.label(view), axis=1)).T
        return actions, meant.astype(bool)

    def policy(self, view: View) -> Floats:
        return self._answers(view, lambda agent: agent.policy(view))

    def sources(self) -> Any:
        return [(agent.name, agent, weight) for agent, weight in self.members()]

    def _answers(self, view: View, ask: Callable[[Agent], Any]) -> Any:
        """A view cannot be split, so each agent that was drawn answers for every row."""
        drawn, which = np.unique(self.choose(view), return_inverse=True)
        return np.stack([ask(self.agents[index]) for index in drawn])[which, np.arange(len(view))]
