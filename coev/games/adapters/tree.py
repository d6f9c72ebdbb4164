"""A small OpenSpiel game, listed node by node, so that a batch of moves is a few array look-ups."""

from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np

from coev.games.base import OVER, View
from coev.games.flat import FlatBatch, FlatGame
from coev.support.arrays import Bools, Floats, Ints, Seeds
from coev.support.optional import require
from coev.support.seeds import as_uniform, draws

_CHANCE = -2  # As a mover.


@dataclass(frozen=True)
class GameTree:
    """The arrays have one row a node, and node 0 is the root."""

    mover: Ints
    children: Ints  # By action or chance outcome. 0 where there is none.
    masks: Bools
    odds: Floats  # Of the chance outcomes, as running totals.
    returns: Floats  # (nodes, seats)
    features: Floats  # (nodes, seats, size)
    decisions: dict[str, int]  # One node of each information state, by OpenSpiel's name for that state.

    @classmethod
    @cache
    def of(cls, name: str) -> Self:
        rules = require("pyspiel", f"the game {name}").load_game(name)
        seats, actions = range(rules.num_players()), rules.num_distinct_actions()
        states, edges = [rules.new_initial_state()], []
        for node, state in enumerate(states):  # It grows as it is walked.
            for action in state.legal_actions():
                edges.append((node, action, len(states)))
                states.append(state.child(action))

        mover = np.full(len(states), OVER)
        children = np.zeros((len(states), max(actions, rules.max_chance_outcomes())), np.int64)
        probabilities = np.zeros(children.shape)
        features = np.zeros((len(states), len(seats), rules.information_state_tensor_size()), np.float32)
        decisions = {}
        for node, action, child in edges:
            children[node, action] = child
        for node, state in enumerate(states):
            if state.is_chance_node():
                mover[node] = _CHANCE
                for outcome, chance in state.chance_outcomes():
                    probabilities[node, outcome] = chance
                continue
            features[node] = [state.information_state_tensor(seat) for seat in seats]
            if not state.is_terminal():
                mover[node] = state.current_player()
                decisions[state.information_state_string()] = node
        returns = np.array([state.returns() for state in states])
        return cls(
            mover, children, children[:, :actions] > 0, probabilities.cumsum(axis=1), returns, features, decisions
        )

    def positions(self) -> tuple[Floats, Bools]:
        """The features and the mask of each of `decisions`, in order."""
        nodes = np.array(list(self.decisions.values()))
        return self.features[nodes, self.mover[nodes]], self.masks[nodes]


class TreeBatch(FlatBatch):
    def __init__(self, game: FlatGame, tree: GameTree, size: int) -> None:
        super().__init__(game, size)
        self._tree = tree
        self._nodes = np.zeros(size, np.int64)
        self._bits = np.zeros(size, np.uint64)

    def reset(self, rows: Ints, seeds: Seeds, keys: Seeds) -> None:
        self._clear(rows, keys)
        self._nodes[rows] = 0
        self._bits[rows] = seeds
        self._find_movers(rows)

    def step(self, rows: Ints, actions: Ints) -> None:
        actions, nodes = np.asarray(actions, np.int64), self._nodes[rows]
        self._check_legal(rows, actions, self._tree.masks[nodes])
        self._nodes[rows] = self._tree.children[nodes, actions]
        self.moves[rows] += 1
        self._find_movers(rows)

    def view(self, rows: Ints, seats: Ints | None = None) -> View:
        nodes, seats = self._nodes[rows], self.mover[rows] if seats is None else seats
        return self._view(rows, seats, self._tree.features[nodes, seats], self._tree.masks[nodes])

    def _find_movers(self, rows: Ints) -> None:
        tree, rolling = self._tree, rows
        while len(rolling := rolling[tree.mover[self._nodes[rolling]] == _CHANCE]):
            # One roll for each chance event, so that both games of a deal get the same cards.
            self._bits[rolling] = draws(self._bits[rolling], 0)
            nodes = self._nodes[rolling]
            odds = tree.odds[nodes]
            outcomes = (odds > as_uniform(self._bits[rolling])[:, None] * odds[:, -1:]).argmax(axis=1)
            self._nodes[rolling] = tree.children[nodes, outcomes]
        nodes = self._nodes[rows]
        self.mover[rows], self.returns[rows], self.traces[rows] = tree.mover[nodes], tree.returns[nodes], nodes
        self._settle(rows)
