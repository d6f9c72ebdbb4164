"""Whom a league's learners play: AlphaStar's roles (Vinyals et al., 2019), and PSRO (Lanctot et al., 2017)."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from coev.agents.base import Agent
from coev.curriculum.pool import pfsp_weight
from coev.populations.cross_play import Tournament
from coev.populations.league_file import Learner
from coev.support.arrays import Floats

_EXPLOITERS_SHARE = 0.25  # Of a main agent's games against others.
_MOST_OPPONENTS = 8  # By PFSP. Each costs one forward pass a move.
_NEGLIGIBLE = 1e-4


class Member(NamedTuple):
    """An agent of the population. One that the league began with has no learner, and is of round 0."""

    agent: Agent
    spec: str | Path
    learner: Learner | None = None
    round: int = 0

    def full_spec(self) -> str:
        network = self.learner and self.learner.own_network
        return f"{self.spec}:network={network}" if network else str(self.spec)


def league_weights(members: Sequence[Member], table: Tournament) -> Floats:
    """The league's own agent: its latest main agents, or with none the Nash mixture."""
    mains = _latest(members, "main")
    return mains if mains.any() else _nash(table)


def opponent_weights(learner: Learner, members: Sequence[Member], table: Tournament) -> Floats:
    """They add up to 1, or to 0 for an exploiter that has no main agent to play yet."""
    if learner.role == "best-response":
        return _nash(table)
    if learner.role == "main-exploiter":
        return _latest(members, "main")
    weights, exploiters = _pfsp(learner, members, table), _latest(members, "main-exploiter")
    if learner.role == "main" and exploiters.any():
        return (1 - _EXPLOITERS_SHARE) * weights + _EXPLOITERS_SHARE * exploiters
    return weights


def _nash(table: Tournament) -> Floats:
    return _shares(np.where(np.array(table.nash) > _NEGLIGIBLE, table.nash, 0))


def _latest(members: Sequence[Member], role: str) -> Floats:
    last = members[-1].round
    return _shares(np.array([bool(one.learner and one.learner.role == role and one.round == last) for one in members]))


def _pfsp(learner: Learner, members: Sequence[Member], table: Tournament) -> Floats:
    """Those that its last self did worst against. Where there are stakes, the largest payoff counts as a sure win."""
    selves = [index for index, member in enumerate(members) if member.learner is learner]
    payoffs = np.array(table.payoff[selves[-1]]) if selves else np.zeros(len(members))
    scale = 1 if table.score == "win_margin" else np.abs(payoffs).max() or 1
    weights = np.array([pfsp_weight((1 + payoff / scale) / 2) for payoff in payoffs])
    weights[np.argsort(weights, kind="stable")[:-_MOST_OPPONENTS]] = 0
    return _shares(weights)


def _shares(weights: Floats) -> Floats:
    return weights / (weights.sum() or 1)
