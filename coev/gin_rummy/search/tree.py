"""The tree of one seat's information sets (Cowling, Powley and Whitehouse, 2012).

A node stands for the moves that the seat has made since the root and all that it has seen meanwhile, so
every imagined deal that looks the same to it shares one node and one choice. The rival's moves are part of
what is seen: as in POMCP (Silver and Veness, 2010) they come from a fixed policy, which reads the rival's own
imagined cards. Moves below the root are chosen by PUCT.
"""

from collections.abc import Callable

import numpy as np

from coev.games.base import OVER
from coev.gin_rummy.engine.play import look
from coev.gin_rummy.engine.state import HAND, SIGHT
from coev.gin_rummy.search.rollouts import advance, policy_move
from coev.support.arrays import Floats, Ints, Record, Records
from coev.support.compiled import kernel
from coev.support.seeds import below, draw

MOST_SETS = 1 << 16  # Once so many have been met the tree takes no new ones, which bounds its memory.
_MOST_NODES = 1 << 12
_MOST_MOVES = 23  # Eleven discards, eleven knocks and gin.
_MOST_DEPTH = 16
_EXPLORATION = 1.0
_DOUBT = 8.0  # A move's mean starts as this many visits that were worth the node's mean.
_NO_NODE = -1

# An information set that has been met. It gets a node once it has been met often enough to learn from.
_SET = np.dtype([("key", np.uint64), ("visits", np.int32), ("node", np.int32)])
_NODE = np.dtype(
    [
        ("size", np.int32),  # The number of moves: 0 until the node has its priors.
        ("priors", np.float32, _MOST_MOVES),
        ("started", np.int32, _MOST_MOVES),  # Visits, with those of this wave that have no value yet.
        ("finished", np.int32, _MOST_MOVES),
        ("totals", np.float32, _MOST_MOVES),
        ("actions", np.int8, _MOST_MOVES),
    ],
    align=True,
)
_GROWTH = np.dtype([("sets", np.int64), ("nodes", np.int64), ("ripe_after", np.int64)])
_PATH = np.dtype([("depth", np.int16), ("nodes", np.int16, _MOST_DEPTH), ("moves", np.int8, _MOST_DEPTH)], align=True)


class Tree:
    """Walks go down in waves, so that a network can judge a whole wave's leaves at once.

    `prior` maps sights to weights over actions. A tree with room for no sets makes a flat search.
    """

    def __init__(
        self, rules: Records, plan: Records, prior: Callable[[Records], Floats], room: int, ripe_after: int
    ) -> None:
        self._rules = rules
        self._plan = plan
        self._prior = prior
        self._sets = np.zeros(2 * room, _SET)
        self._nodes = np.empty(min(room // ripe_after, _MOST_NODES), _NODE)
        self._sights = np.empty(len(self._nodes) + 1, SIGHT)  # One for each node, and then scratch space.
        self._growth = np.array([(0, 0, ripe_after)], _GROWTH)
        self._size = 0

    def descend(self, deals: Records, first_moves: Ints) -> Records:
        """Try each first move on each deal. A leaf is a finished hand, or one at the searching seat's turn."""
        leaves = np.empty(len(deals) * len(first_moves), HAND)
        self._paths = np.empty(len(leaves), _PATH)
        tree = (self._sets, self._nodes, self._sights, self._growth)
        size = _descend(deals, first_moves, self._rules, self._plan, *tree, leaves, self._paths)
        if size > self._size:
            _open_nodes(self._nodes[self._size : size], self._prior(self._sights[self._size : size]))
            self._size = size
        return leaves

    def back_up(self, values: Floats) -> None:
        """`values` are those of the last wave's leaves."""
        _back_up(self._nodes, self._paths, values)


@kernel
def _descend(
    deals: Records,
    first_moves: Ints,
    rules: Records,
    plans: Records,
    sets: Records,
    nodes: Records,
    sights: Records,
    growths: Records,
    leaves: Records,
    paths: Records,
) -> int:
    table, plan, growth, sight = rules[0], plans[0], growths[0], sights[len(nodes)]
    for walk in range(len(leaves)):
        leaves[walk] = deals[walk // len(first_moves)]
        hand, path, action, key = leaves[walk], paths[walk], first_moves[walk % len(first_moves)], np.uint64(0)
        path.depth = 0
        while True:
            advance(hand, table, plan, action)
            while hand.mover == 1 - plan.seat:
                advance(hand, table, plan, policy_move(hand, table, plan, sight))
            if hand.mover == OVER or path.depth == _MOST_DEPTH or len(sets) == 0:
                break
            look(hand, plan.seat, sight)
            key = _extended(key, action, sight)
            place = _place_of(key, sets)
            met = sets[place]
            if met.visits == 0:
                if 2 * growth.sets == len(sets):
                    break
                growth.sets += 1
                met.key, met.node = key, _NO_NODE
            met.visits += 1
            if met.node == _NO_NODE and met.visits >= growth.ripe_after and growth.nodes < len(nodes):
                met.node = growth.nodes
                growth.nodes += 1
                nodes[met.node].size = 0
                look(hand, plan.seat, sights[met.node])
            if met.node == _NO_NODE or nodes[met.node].size == 0:
                break
            node = nodes[met.node]
            move = _most_promising(node)
            node.started[move] += 1
            path.nodes[path.depth], path.moves[path.depth] = met.node, move
            path.depth += 1
            action = node.actions[move]
    return growth.nodes


@kernel
def _extended(key: np.uint64, action: int, sight: Record) -> np.uint64:
    """The key of the information set that follows from `key`, by `action` and what was then seen."""
    for seen in (np.int64(action), sight.hand, sight.pile, sight.rival_shown, np.int64(sight.top)):
        key = draw(key, int(seen))
    return key


@kernel
def _place_of(key: np.uint64, sets: Records) -> int:
    """Where `key` is in the hash table, or else where it would go. The table is never over half full."""
    place = int(below(key, len(sets)))
    while sets[place].visits and sets[place].key != key:
        place = place + 1 if place + 1 < len(sets) else 0
    return place


@kernel
def _most_promising(node: Record) -> int:
    started, finished, total = 0, 0, 0.0
    for move in range(node.size):
        started += node.started[move]
        finished += node.finished[move]
        total += node.totals[move]
    usual, urge = total / max(finished, 1), _EXPLORATION * np.sqrt(started + 1.0)
    best, best_score = 0, -np.inf
    for move in range(node.size):
        mean = (node.totals[move] + _DOUBT * usual) / (node.finished[move] + _DOUBT)
        score = mean + urge * node.priors[move] / (1 + node.started[move])
        if score > best_score:
            best, best_score = move, score
    return best


@kernel
def _open_nodes(nodes: Records, weights: Floats) -> None:
    for row, node in enumerate(nodes):
        total = 0.0
        for action in range(weights.shape[1]):
            if weights[row, action] > 0 and node.size < _MOST_MOVES:  # An outside env's mask could offer more.
                move = node.size
                # Sharper than at the root: here every trial of a poor move lowers the value of the moves above.
                node.actions[move], node.priors[move] = action, weights[row, action] ** 2
                node.started[move] = node.finished[move] = 0
                node.totals[move] = 0
                node.size += 1
                total += node.priors[move]
        for move in range(node.size):
            node.priors[move] /= total


@kernel
def _back_up(nodes: Records, paths: Records, values: Floats) -> None:
    for walk, path in enumerate(paths):
        for step in range(path.depth):
            node, move = nodes[path.nodes[step]], path.moves[step]
            node.finished[move] += 1
            node.totals[move] += values[walk]
