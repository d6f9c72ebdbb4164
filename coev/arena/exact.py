"""Figures with no sampling error, from a game's whole tree in sequence form (von Stengel, 1996)."""

from collections.abc import Iterator

import numpy as np

from coev.agents.base import Agent, BySeat, Group
from coev.agents.mixture import Mixture
from coev.agents.tabular import listed
from coev.games.adapters.openspiel import OpenSpielGame
from coev.games.adapters.tree import GameTree
from coev.games.base import OVER, Game, View
from coev.games.flat import FlatGame
from coev.support.arrays import Floats, Ints
from coev.support.errors import CoevError, IllegalActionError
from coev.support.seeds import draws
from coev.support.threads import torch_threads

_PURPOSE = "an exact figure"
_FEW_QUESTIONS = 100  # For a language model.
_ROWS_AT_ONCE = 32_768
_ASKINGS = 20_000  # Of an agent that gives no probabilities, to see that it leaves nothing to chance.


class NotExactError(CoevError):
    """The agent's policy cannot be written down."""


def is_two_player_zero_sum(game: Game) -> bool:
    """By OpenSpiel's word."""
    return isinstance(game, OpenSpielGame) and game.is_zero_sum and game.num_seats == 2 and not _has_partners(game)


def quick_exploitability(game: Game, agent: Agent) -> float | None:
    """If it costs next to nothing: the game is played on its tree, and the agent gives its probabilities."""
    tree = isinstance(game, OpenSpielGame) and is_two_player_zero_sum(game) and game.is_small and game.tree
    if not tree or (agent.usage() and len(tree.states.nodes) > _FEW_QUESTIONS):
        return None
    try:
        return exploitability(game, agent) if gives_policy(agent) else None
    except CoevError:  # Nobody asked for it, and `exploit` gives the cause.
        return None


def exploitability(game: Game, agent: Agent) -> float:
    """What a best response wins from `agent` in a game, as the mean over both seats. At an equilibrium it is 0."""
    return float(incentives(game, agent).mean())


def incentives(game: Game, agent: Agent) -> Floats:
    """What each seat would gain by a best response, when `agent` plays all. Their sum is NashConv."""
    spiel, tree = listed(game, _PURPOSE)
    plan = _plan(spiel, tree, agent)
    values = [_sequence_values(tree, plan, seat) for seat in range(game.num_seats)]
    return np.maximum([_best_value(tree, own.copy(), seat) - own @ plan for seat, own in enumerate(values)], 0)


def expected_return(game: Game, agent: Agent, opponent: Agent) -> float:
    """The mean over all seats: the number that the arena's `mean_return` estimates."""
    spiel, tree = listed(game, _PURPOSE)
    ours, theirs = _plan(spiel, tree, agent), _plan(spiel, tree, opponent)
    return float(np.mean([_sequence_values(tree, theirs, seat) @ ours for seat in range(game.num_seats)]))


def gives_policy(agent: Agent) -> bool:
    return all(map(gives_policy, agent.agents)) if isinstance(agent, Group) else type(agent).policy is not Agent.policy


def _has_partners(game: Game) -> bool:
    return any(len(team) > 1 for team in game.teams or ())


def _sequence_values(tree: GameTree, plan: Floats, seat: int) -> Floats:
    """What `seat` gets from the games that end after each of its sequences, if the others follow `plan`."""
    ends = np.flatnonzero(tree.mover == OVER)
    others = plan[np.delete(tree.sequences[ends], seat, axis=1)].prod(axis=1)
    weighted = tree.reach[ends] * others * tree.returns[ends, seat]
    return np.bincount(tree.sequences[ends, seat], weighted, len(plan)).astype(float)


def _best_value(tree: GameTree, values: Floats, seat: int) -> float:
    states, by_action = tree.states, values[1:].reshape(len(tree.states.nodes), -1)
    for level in reversed(list(_levels(tree))):
        own = level[tree.mover[states.nodes[level]] == seat]
        legal = tree.masks[tree.positions[states.nodes[own], seat]]
        np.add.at(values, states.sequences[own], np.where(legal, by_action[own], -np.inf).max(axis=1))
    return values[0]


def _levels(tree: GameTree) -> Iterator[Ints]:
    """The information states, by how many moves their mover has made."""
    return (np.flatnonzero(tree.states.depths == depth) for depth in range(tree.states.depths.max() + 1))


def _plan(game: FlatGame, tree: GameTree, agent: Agent) -> Floats:
    """The probability that `agent` makes all the moves of each sequence, if it is given the chance."""
    if isinstance(agent, Mixture):
        return np.sum([weight * _plan(game, tree, member) for member, weight in agent.members()], axis=0)
    if isinstance(agent, BySeat):
        seats = np.concatenate([[0], tree.mover[tree.states.nodes].repeat(game.num_actions)])
        return np.stack([_plan(game, tree, member) for member in agent.agents])[seats, np.arange(len(seats))]
    plan = np.ones(1 + len(tree.states.nodes) * game.num_actions)
    by_action = plan[1:].reshape(-1, game.num_actions)
    with torch_threads(1):
        for level in _levels(tree):
            for states in np.array_split(level, -(-len(level) // _ROWS_AT_ONCE)):
                by_action[states] = plan[tree.states.sequences[states], None] * _policy(game, tree, agent, states)
    return plan


def _policy(game: FlatGame, tree: GameTree, agent: Agent, states: Ints) -> Floats:
    """`states` are of one level."""
    if agent.sees_everything:
        raise NotExactError(f"{agent.name} sees the hidden state")
    view = tree.view(game, tree.states.nodes[states])
    if getattr(getattr(agent, "network", None), "recurrent", False):  # Its memory is of what it was shown alone.
        agent, earlier = agent.fork(), [states]
        for _ in range(tree.states.depths[states[0]]):
            earlier.insert(0, (tree.states.sequences[earlier[0]] - 1) // game.num_actions)
        for before in earlier[:-1]:
            agent.act(tree.view(game, tree.states.nodes[before]))
    elif agent.fork() is not agent and not (agent.usage() and gives_policy(agent)):  # A model forks to count.
        raise NotExactError(f"{agent.name} may keep a memory of its own")
    if not gives_policy(agent):
        return _only_moves(agent, view, max(2, _ASKINGS // len(tree.states.nodes)))
    table = np.asarray(agent.policy(view), float)
    is_legal = table.shape == view.mask().shape and (table >= 0).all() and not (table[~view.mask()] > 1e-6).any()
    if not (is_legal and np.allclose(table.sum(axis=1), 1, atol=1e-3)):
        raise CoevError(f"{agent.name}: each row of its policy must share a probability of 1 among the legal actions")
    table = table * view.mask()
    return table / table.sum(axis=1, keepdims=True)  # A network's 32-bit probabilities do not quite add up to 1.


def _only_moves(agent: Agent, view: View, times: int) -> Floats:
    actions = np.asarray(agent.act(view))
    table = np.arange(view.game.num_actions) == actions.reshape(-1, 1)
    if table.shape != view.mask().shape or not (table & view.mask()).any(axis=1).all():
        raise IllegalActionError(f"{agent.name} chose an illegal action")
    for _ in range(times - 1):
        view.keys = draws(view.keys, 0)
        if not np.array_equal(agent.act(view), actions):
            raise NotExactError(f"{agent.name} moves at random, and does not say how likely its moves are")
    return table.astype(float)
