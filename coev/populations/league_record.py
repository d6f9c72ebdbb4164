"""`league.json`: what a league is, and how each of its rounds went."""

import json
from typing import Any, Literal

from pydantic import BaseModel

from coev.arena.intervals import Interval
from coev.training.identity import Identity, differences


class Round(BaseModel):
    round: int
    opponents: dict[str, dict[str, float]] = {}
    """For each agent that it trained, the share of its games against each opponent."""
    steps: int = 0
    """Of all learners, in all rounds so far."""
    core_seconds: float = 0
    """Of the same."""
    agent: dict[str, float]
    """The league's own agent after this round, as a weight for each member."""
    exploitability: float | None = None
    """That agent's. A lower bound comes from the next round's exploiters, so the last round has none."""
    exact: bool = False
    ci95: Interval | None = None


class LeagueRecord(BaseModel):
    format: Literal["coev-league-record/1"] = "coev-league-record/1"
    settings: dict[str, Any]
    learners: dict[str, Identity]
    rounds: list[Round] = []

    def change(self, now: "LeagueRecord") -> str | None:
        """How `now` departs from this league, as words that follow "holds a league"."""
        for name, was, value in differences(self.settings, now.settings):
            return f"with other settings ({name} was {json.dumps(was)}, now {json.dumps(value)})"
        changes = ((name, identity.change(now.learners[name])) for name, identity in self.learners.items())
        return next((f'whose learner "{name}" is one {change}' for name, change in changes if change), None)
