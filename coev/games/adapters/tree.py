"""A small OpenSpiel game, listed node by node, so that a batch of moves is a few array look-ups."""

import random
from array import array
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from coev.games.base import OVER, View
from coev.games.flat import FlatBatch, FlatGame, FlatView
from coev.support.arrays import Bools, Floats, Ints, Seeds
from coev.support.compiled import kernel
from coev.support.seeds import draw, draws

MOST_NODES = 2_000_000
MOST_NUMBERS = 100_000_000  # In its observations and masks.
_CHANCE = -2  # As a mover.
_SAMPLED_NODES = 256


class InformationStates(NamedTuple):
    """The nodes that a mover cannot tell apart, though it forgets nothing. Each array has a row for each such set.

    A *sequence* stands for all of one seat's moves so far. It is 0 for none, and else 1 + the place of the last move
    in a flattened table of (information states, actions).
    """

    names: list[str]  # OpenSpiel's, if the game has them.
    nodes: Ints  # One of its nodes.
    sequences: Ints  # The mover's, before it.
    depths: Ints  # How many moves the mover has made.


@dataclass(frozen=True)
class GameTree:
    """Node 0 is the root, and a node's children are neighbours, in the order of their actions."""

    mover: Ints
    moves: Ints  # How many all seats have made.
    children: Ints  # (nodes + 1,): those of node i are from children[i] up to children[i + 1].
    actions: Ints  # The one that leads to this node.
    odds: Floats  # The probability that chance picks this node among its siblings. 0 if a seat picks.
    reach: Floats  # The probability that chance allows all of the way to it.
    returns: Floats  # (nodes, seats)
    sequences: Ints  # (nodes, seats)
    positions: Ints  # (nodes, seats): rows of the next two, which hold each distinct view once.
    features: Floats
    masks: Bools
    states: InformationStates

    @cached_property
    def running_odds(self) -> Floats:
        return np.concatenate([[0], self.odds.cumsum()])

    @cached_property
    def child_of_action(self) -> Ints:
        """(positions, actions): which child, counted from the first."""
        return self.masks.cumsum(axis=1, dtype=np.int32) - 1

    def view(self, game: FlatGame, nodes: Ints) -> FlatView:
        """What the movers at `nodes` are shown, each as a game of its own."""
        rows, seats = np.arange(len(nodes)), self.mover[nodes]
        positions, keys = self.positions[nodes, seats], draws(0, rows)
        view = FlatView(game, rows, seats, keys, self.moves[nodes], self.features[positions], self.masks[positions])
        view.tell = lambda index: game.tell(self.history(nodes[index]))
        return view

    def history(self, node: int) -> list[int]:
        """The actions that lead to `node`, chance's among them."""
        actions = []
        while node:
            actions.append(int(self.actions[node]))
            node = int(self.children.searchsorted(node, "right")) - 1
        return actions[::-1]


def estimate_nodes(rules: Any) -> float:
    """From a sample of each level (Chen, 1992). It stops counting well past `MOST_NODES`."""
    chooser, level, weight, total = random.Random(0), [rules.new_initial_state()], 1.0, 1.0
    while total < 2 * MOST_NODES and (moves := [(one, action) for one in level for action in one.legal_actions()]):
        total += weight * len(moves)
        sample = chooser.sample(moves, min(len(moves), _SAMPLED_NODES))
        level, weight = [one.child(action) for one, action in sample], weight * len(moves) / len(sample)
    return total


def list_tree(rules: Any, tensor: str, for_play: bool) -> GameTree | None:
    """None if it is too large. Unless it is `for_play`, it holds only the movers' views."""
    seats, actions = range(rules.num_players()), rules.num_distinct_actions()
    has_names = rules.get_type().provides_information_state_string
    views: dict[tuple[bytes, tuple[int, ...]], int] = {}
    known: dict[tuple[int, int, str, int], int] = {}
    mover, children, positions, state_nodes, depths = (array("q") for _ in range(5))
    returns, odds, reach, moves = array("d"), array("d", [0]), array("d", [1]), array("q", [0])
    led_by, waiting, sequences = array("q", [0]), [rules.new_initial_state()], [(0,) * len(seats)]
    size = getattr(rules, f"{tensor}_size")()

    def position(state: Any, seat: int, legal: tuple[int, ...] = ()) -> int:
        return views.setdefault((array("f", getattr(state, tensor)(seat)).tobytes(), legal), len(views))

    for node, state in enumerate(waiting):  # It grows as it is walked.
        if len(waiting) > MOST_NODES or (len(views) + len(known)) * (size + actions) > MOST_NUMBERS:
            return None
        waiting[node], shown, before = None, [0] * len(seats), sequences[node]
        seat = _CHANCE if state.is_chance_node() else OVER if state.is_terminal() else state.current_player()
        mover.append(seat)
        children.append(len(waiting))
        returns.extend([0] * len(seats) if seat == _CHANCE else state.returns())
        if for_play and seat != _CHANCE:
            shown = [0 if other == seat else position(state, other) for other in seats]
        if seat == _CHANCE:
            for action, probability in sorted(state.chance_outcomes()):
                waiting.append(state.child(action))
                led_by.append(action)
                odds.append(probability)
                reach.append(reach[node] * probability)
                moves.append(moves[node])
                sequences.append(before)
        elif seat != OVER:
            legal, last = tuple(sorted(state.legal_actions())), before[seat]
            shown[seat] = position(state, seat, legal)
            name = state.information_state_string(seat) if has_names else ""
            if (number := known.setdefault((seat, last, name, shown[seat]), len(known))) == len(depths):
                state_nodes.append(node)
                depths.append(last and depths[(last - 1) // actions] + 1)
            for action in legal:
                waiting.append(state.child(action))
                led_by.append(action)
                odds.append(0)
                reach.append(reach[node])
                moves.append(moves[node] + 1)
                sequences.append((*before[:seat], 1 + number * actions + action, *before[seat + 1 :]))
        positions.extend(shown)

    masks = np.zeros((len(views), actions), bool)
    for row, (_, legal) in enumerate(views):
        masks[row, legal] = True
    _, lasts, names, _ = zip(*known, strict=True)
    return GameTree(
        mover=np.array(mover),
        moves=np.array(moves),
        children=np.array([*children, len(waiting)]),
        actions=np.array(led_by),
        odds=np.array(odds),
        reach=np.array(reach),
        returns=np.array(returns).reshape(-1, len(seats)),
        sequences=np.array(sequences),
        positions=np.array(positions).reshape(-1, len(seats)),
        features=np.frombuffer(b"".join(features for features, _ in views), np.float32).reshape(len(views), -1),
        masks=masks,
        states=InformationStates(list(names), np.array(state_nodes), np.array(lasts), np.array(depths)),
    )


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
        tree, actions, nodes = self._tree, np.asarray(actions, np.int64), self._nodes[rows]
        positions = tree.positions[nodes, self.mover[rows]]
        self._check_legal(rows, actions, tree.masks.take(positions, axis=0))
        self._nodes[rows] = tree.children[nodes] + tree.child_of_action[positions, actions]
        self.moves[rows] += 1
        self._find_movers(rows)

    def view(self, rows: Ints, seats: Ints | None = None) -> View:
        tree, seats = self._tree, self.mover[rows] if seats is None else seats
        positions = tree.positions[nodes := self._nodes[rows], seats]
        view = self._view(rows, seats, tree.features.take(positions, axis=0), tree.masks.take(positions, axis=0))
        view.tell = lambda index: self.game.tell(tree.history(nodes[index]))
        return view

    def _find_movers(self, rows: Ints) -> None:
        tree = self._tree
        _roll_rows(self._nodes, self._bits, rows, tree.mover, tree.children, tree.running_odds)
        nodes = self._nodes[rows]
        self.mover[rows], self.traces[rows] = tree.mover[nodes], nodes
        self.returns[rows] = tree.returns.take(nodes, axis=0)
        self._settle(rows)


@kernel
def past_chance(
    node: int, bits: np.uint64, movers: Ints, children: Ints, running_odds: Floats
) -> tuple[int, np.uint64]:
    """One roll for each chance event, so that both games of a deal get the same cards."""
    while movers[node] == _CHANCE:
        bits, first, end = draw(bits, 0), children[node], children[node + 1]
        low, high = running_odds[first], running_odds[end]
        rolled, node = low + (bits >> np.uint64(11)) * 2.0**-53 * (high - low), first
        while node + 1 < end and running_odds[node + 1] <= rolled:
            node += 1
    return node, bits


@kernel
def _roll_rows(nodes: Ints, bits: Seeds, rows: Ints, movers: Ints, children: Ints, running_odds: Floats) -> None:
    for row in rows:
        nodes[row], bits[row] = past_chance(nodes[row], bits[row], movers, children, running_odds)
