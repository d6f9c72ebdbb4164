"""Grades with no sampling error, for poker games small enough for OpenSpiel to walk whole."""

from typing import Any

import numpy as np

from coev.agents.base import Agent
from coev.agents.tabular import small_game
from coev.games.base import Game
from coev.games.flat import FlatView
from coev.support.errors import CoevError
from coev.support.optional import require

_PURPOSE = "exact grading"


def expected_return(game: Game, agent: Agent, opponent: Agent) -> float:
    """The mean over both seats: the number that the arena's `mean_return` estimates."""
    pyspiel, rules = require("pyspiel", _PURPOSE), small_game(game, _PURPOSE)[0].rules
    ours, theirs = _policy(game, agent), _policy(game, opponent)
    first = pyspiel.expected_returns(rules.new_initial_state(), [ours, theirs], -1, True)[0]
    second = pyspiel.expected_returns(rules.new_initial_state(), [theirs, ours], -1, True)[1]
    return (first + second) / 2


def exploitability(game: Game, agent: Agent) -> float:
    """What a best response wins from `agent` in a game, as the mean over both seats. At an equilibrium it is 0."""
    return require("pyspiel", _PURPOSE).exploitability(small_game(game, _PURPOSE)[0].rules, _policy(game, agent))


def _policy(game: Game, agent: Agent) -> Any:
    small, tree = small_game(game, _PURPOSE)
    if agent.fork() is not agent:
        raise CoevError(f"{agent.name} has a memory, so it cannot be graded exactly")
    features, masks = tree.positions()
    table = agent.policy(FlatView.of_positions(small, features, masks)).astype(float)
    table /= table.sum(axis=1, keepdims=True)  # A network's 32-bit probabilities do not quite add up to 1.
    by_state = {
        state: [(action, row[action]) for action in np.flatnonzero(mask).tolist()]
        for state, row, mask in zip(tree.decisions, table, masks, strict=True)
    }
    return require("pyspiel", _PURPOSE).TabularPolicy(by_state)
