"""Many hands in one array, behind the batched-game interface."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from coev.games.base import OVER, Batch, Game
from coev.gin_rummy.engine.actions import action_name
from coev.gin_rummy.engine.cards import count
from coev.gin_rummy.engine.melds import deadwood, deadwood_after_discard
from coev.gin_rummy.engine.play import deal, is_legal, look, play, shuffle
from coev.gin_rummy.engine.state import DEAD, GINNED, HAND, SIGHT, UNDERCUT
from coev.gin_rummy.engine.view import GinView
from coev.support.arrays import Ints, Record, Records, Seeds
from coev.support.compiled import kernel
from coev.support.errors import IllegalActionError


class OpenView(GinView):
    """A view with copies of the whole hands: the rival's cards and the order of the stock."""

    def __init__(self, view: GinView, hands: Records) -> None:
        super().__init__(view.game, view.rules, view.rows, view.sights)
        self.hands = hands


class GinBatch(Batch):
    def __init__(self, game: Game, rules: Records, size: int) -> None:
        self.game = game
        self.rules = rules
        self.hands = np.zeros(size, HAND)
        self.hands["mover"] = OVER
        self.mover = self.hands["mover"]
        self.moves = self.hands["moves"]
        self.returns = self.hands["returns"]
        self.outcomes = self.hands["outcomes"]
        self.traces = self.hands["trace"]
        self.truncated = np.zeros(size, bool)

    def reset(self, rows: Ints, seeds: Seeds, keys: Seeds) -> None:
        self.hands["key"][rows] = keys
        _shuffle_rows(self.hands, rows, seeds)
        _deal_rows(self.hands, self.rules, rows)

    def redeal(self, rows: Ints, dealers: Ints | int | None, deck: Sequence[int] | None = None) -> None:
        """Start just-reset rows again with chosen dealers, a chosen deck, or both."""
        if dealers is not None:
            self.hands["dealer"][rows] = dealers
        if deck is not None:
            self.hands["deck"][rows] = deck
        _deal_rows(self.hands, self.rules, rows)

    def step(self, rows: Ints, actions: Ints) -> None:
        refused = _play_rows(self.hands, self.rules, rows, np.asarray(actions, np.int64))
        if refused < 0:
            return
        row, action = rows[refused : refused + 1], int(actions[refused])
        if self.mover[row[0]] == OVER:
            raise IllegalActionError(f"illegal action {action}: the hand is over")
        legal = np.flatnonzero(self.view(row).mask()[0]).tolist()
        raise IllegalActionError(f"illegal action {action} ({action_name(action)}); the legal ones are {legal}")

    def view(self, rows: Ints, seats: Ints | None = None) -> GinView:
        sights = np.empty(len(rows), SIGHT)
        _look_rows(self.hands, rows, self.mover[rows] if seats is None else seats.astype(np.int8), sights)
        return GinView(self.game, self.rules, rows, sights)

    def open_view(self, rows: Ints) -> OpenView:
        return OpenView(self.view(rows), self.hands[rows])

    def potential(self, rows: Ints, seats: Ints) -> Ints:
        return _standings(self.hands, rows, seats.astype(np.int64))

    def statistics(self, rows: Ints, seats: Ints) -> dict[str, Any]:
        ending, mine = self.hands["ending"][rows], self.hands["ender"][rows] == seats
        statistics = ways_out(ending, mine) | {"dead_rate": ending == DEAD}
        if self.rules["standard"][0]:
            statistics["undercut_rate"] = ~mine & (ending == UNDERCUT)
            statistics["undercut_against_rate"] = mine & (ending == UNDERCUT)
            statistics["points_per_hand"] = self.returns[rows, seats]
        return statistics


def ways_out(ending: Any, mine: Any) -> dict[str, Any]:
    """`mine` says whether the seat made the last move. Both are arrays, or both tensors."""
    return {"knock_rate": mine & (ending != GINNED) & (ending != DEAD), "gin_rate": mine & (ending == GINNED)}


@kernel
def least_deadwood(held: int) -> int:
    """Of a hand of eleven, what its best discard would leave."""
    return deadwood_after_discard(held) if count(held) == 11 else deadwood(held)


@kernel
def standing(hand: Record, seat: int) -> int:
    """The potential for reward shaping: the seat's lead in the match, if there is one, less its deadwood."""
    return hand.scores[seat] - hand.scores[1 - seat] - least_deadwood(hand.held[seat])


@kernel
def _shuffle_rows(hands: Records, rows: Ints, seeds: Seeds) -> None:
    for i, row in enumerate(rows):
        shuffle(hands[row], seeds[i])


@kernel
def _deal_rows(hands: Records, rules: Records, rows: Ints) -> None:
    for row in rows:
        deal(hands[row], rules[0])


@kernel
def _play_rows(hands: Records, rules: Records, rows: Ints, actions: Ints) -> int:
    """Make every move and return -1, or make none and return the index of an illegal one."""
    for i, row in enumerate(rows):
        if not is_legal(hands[row], actions[i]):
            return i
    for i, row in enumerate(rows):
        play(hands[row], rules[0], actions[i])
    return -1


@kernel
def _look_rows(hands: Records, rows: Ints, seats: Ints, sights: Records) -> None:
    for i, row in enumerate(rows):
        look(hands[row], seats[i], sights[i])


@kernel
def _standings(hands: Records, rows: Ints, seats: Ints) -> Ints:
    found = np.empty(len(rows), np.int64)
    for i, row in enumerate(rows):
        found[i] = standing(hands[row], seats[i])
    return found
