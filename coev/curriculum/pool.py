"""A bounded pool of frozen opponents, held in RAM."""

from dataclasses import dataclass

import numpy as np

from coev.agents.base import Agent
from coev.curriculum.schedule import PoolSettings
from coev.support.arrays import Floats

_RECENCY = 0.7  # Each snapshot is drawn this much as often as the next newer one.
_MEMORY = 0.998  # Per game, so that a record reflects the last 500 or so.


@dataclass(eq=False)
class Opponent:
    agent: Agent
    label: str  # What results call it.
    # The learner's recent record against it, starting from even. A draw is half a point.
    points: float = 1.0
    games: float = 2.0

    def record(self, points: float, games: int) -> None:
        fade = _MEMORY**games
        self.points, self.games = self.points * fade + points, self.games * fade + games


class Pool:
    def __init__(self, settings: PoolSettings, seed_models: list[Opponent]) -> None:
        self._settings = settings
        self.seed_models = seed_models
        self.snapshots: list[Opponent] = []

    def add(self, snapshot: Opponent) -> None:
        self.snapshots = [*self.snapshots, snapshot][-self._settings.size :]

    def members(self) -> list[Opponent]:
        return self.seed_models + self.snapshots

    def probabilities(self) -> Floats:
        if self._settings.sampling == "pfsp":
            # Prioritised fictitious self-play (Vinyals et al., 2019). The floor keeps every record fresh.
            weights = [max(1 - member.points / member.games, 0.05) ** 2 for member in self.members()]
        elif self._settings.sampling == "recent":
            ages = reversed(range(len(self.snapshots)))
            weights = [1.0] * len(self.seed_models) + [_RECENCY**age for age in ages]
        else:
            weights = [1.0] * len(self.members())
        return np.array(weights) / sum(weights)

    def draw(self, random: np.random.Generator) -> list[Opponent]:
        """The few to play next. Drawn with replacement, so that each is met as often as its chance says."""
        members = self.members()
        return [members[i] for i in random.choice(len(members), self._settings.active, p=self.probabilities())]
