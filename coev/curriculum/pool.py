"""A bounded pool of frozen opponents, held in RAM."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from coev.agents.base import Agent
from coev.curriculum.schedule import PoolSettings
from coev.support.arrays import Floats
from coev.support.errors import CoevError
from coev.support.extensions import load_function
from coev.support.fingerprints import name_of

_FIELD = "curriculum.pool.sampling"
_RECENCY = 0.7  # Each snapshot is drawn this much as often as the next newer one.
_MEMORY = 0.998  # Per game, so that a record reflects the last 500 or so.


class Snapshot(NamedTuple):
    """One member of the pool, as an opponent sampler sees it."""

    name: str
    """`snapshot at STEPS`, or a seed model's own name."""
    steps: int
    """How long the learner had trained when it was taken. 0 for a seed model."""
    win_rate: float
    """The learner's, against it, over about the last 500 games. A draw counts half, and it starts at 0.5."""
    seed_model: bool
    """Whether it is one of the config's `seed_models`, which come first in the list."""


Sampler = Callable[[list[Snapshot]], Sequence[float]]


def _recent(snapshots: list[Snapshot]) -> list[float]:
    ages = reversed(range(len(snapshots)))
    return [1.0 if snapshot.seed_model else _RECENCY**age for snapshot, age in zip(snapshots, ages, strict=True)]


def pfsp_weight(win_rate: float) -> float:
    """Prioritised fictitious self-play (Vinyals et al., 2019). The floor keeps every record fresh."""
    return max(1 - win_rate, 0.05) ** 2


def _pfsp(snapshots: list[Snapshot]) -> list[float]:
    return [pfsp_weight(snapshot.win_rate) for snapshot in snapshots]


_SAMPLERS: dict[str, Sampler] = {"uniform": lambda snapshots: [1.0] * len(snapshots), "recent": _recent, "pfsp": _pfsp}


def load_sampler(settings: PoolSettings) -> Sampler:
    if isinstance(settings.sampling, str) and settings.sampling in _SAMPLERS:
        return _SAMPLERS[settings.sampling]
    return load_function(_FIELD, settings.sampling, "list of snapshots")


@dataclass(eq=False)
class Opponent:
    agent: Agent
    label: str  # What results call it.
    steps: int = 0
    # The learner's recent record against it, starting from even. A draw is half a point.
    points: float = 1.0
    games: float = 2.0

    def record(self, points: float, games: int) -> None:
        fade = _MEMORY**games
        self.points, self.games = self.points * fade + points, self.games * fade + games


class Pool:
    def __init__(self, settings: PoolSettings, sampler: Sampler, seed_models: list[Opponent]) -> None:
        self._settings = settings
        self._sampler = sampler
        self.seed_models = seed_models
        self.snapshots: list[Opponent] = []

    def add(self, snapshot: Opponent) -> None:
        self.snapshots = [*self.snapshots, snapshot][-self._settings.size :]

    def members(self) -> list[Opponent]:
        return self.seed_models + self.snapshots

    def probabilities(self) -> Floats:
        snapshots = [
            Snapshot(member.agent.name, member.steps, member.points / member.games, member in self.seed_models)
            for member in self.members()
        ]
        given = self._sampler(snapshots)
        try:
            weights = np.array(given, float)
        except (TypeError, ValueError):
            weights = np.zeros(0)
        if weights.shape != (len(snapshots),) or not (weights >= 0).all() or not 0 < weights.sum() < np.inf:
            raise CoevError(
                f"{_FIELD}: {name_of(self._sampler)} must return a weight of 0 or more for each of the "
                f"{len(snapshots)} snapshots, and not all 0; it returned {given!r:.100}"
            )
        return weights / weights.sum()

    def draw(self, random: np.random.Generator) -> list[Opponent]:
        """The few to play next. Drawn with replacement, so that each is met as often as its probability says."""
        members = self.members()
        return [members[i] for i in random.choice(len(members), self._settings.active, p=self.probabilities())]
