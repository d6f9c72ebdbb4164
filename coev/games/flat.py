"""What most games share: views that hold flat arrays, and outcomes that follow from returns."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

import numpy as np

from coev.games.base import DRAW, LOSS, OVER, WIN, Batch, Columns, Game, Observer, View
from coev.games.layout import MASK, Layout
from coev.support.arrays import Bools, Floats, Ints, Seeds
from coev.support.errors import CoevError, IllegalActionError


class FlatGame(Game):
    mask_in: Literal["observation", "info"] | None = "observation"

    def __init__(self, name: str, num_seats: int, layout: Layout) -> None:
        self.name = name
        self.num_seats = num_seats
        self.layout = layout
        self.num_actions = layout.num_actions
        self.observation_size = layout.size

    def layout_of(self, seat: int) -> Layout:
        return self.layout

    def tell(self, history: Sequence[int]) -> tuple[str, dict[int, str]]:
        """As `FlatView.tell`, for the mover after all these actions, chance's among them."""
        raise NotImplementedError

    def observer(self, seat: int | None = None) -> Observer:
        return _FlatObserver(self, seat)

    def _native(self, observation: Floats, mask: Bools, seat: int) -> Any:
        return self.layout_of(seat).rebuild(observation, mask)

    def view_of(self, columns: Columns) -> View:
        return FlatView.of_positions(self, columns["observation"], columns["mask"])


class FlatView(View):
    game: FlatGame
    tell: Callable[[int], tuple[str, dict[int, str]]] | None = None
    """The game's own text for a row, if its source has any: what the seat knows, and each legal action."""

    def __init__(
        self,
        game: FlatGame,
        rows: Ints,
        seats: Ints,
        keys: Seeds,
        moves: Ints,
        features: Floats,
        masks: Bools,
        natives: Sequence[Any] | None = None,
    ) -> None:
        """An observation that `natives` does not hold is rebuilt from the arrays when it is asked for."""
        super().__init__(game, rows, seats, keys, moves)
        self._features = features
        self._masks = masks
        self._natives = natives

    @classmethod
    def of_positions(cls, game: FlatGame, features: Floats, masks: Bools) -> "FlatView":
        """Positions that belong to no game in play."""
        zeros = np.zeros(len(masks), np.int64)
        seats = np.argmax([game.layout_of(seat).made(features) for seat in range(game.num_seats)], axis=0)
        return cls(game, np.arange(len(masks)), seats, zeros.astype(np.uint64), zeros, features, masks)

    def mask(self) -> Bools:
        return self._masks

    def observation(self) -> Floats:
        return self._features

    def native(self, index: int) -> Any:
        if self._natives is not None and self._natives[index] is not None:
            return self._natives[index]
        return self.game.layout_of(self.seats[index]).rebuild(self._features[index], self._masks[index])


class FlatBatch(Batch):
    def __init__(self, game: FlatGame, size: int) -> None:
        self.game = game
        self.mover = np.full(size, OVER)
        self.moves = np.zeros(size, np.int64)
        self.returns = np.zeros((size, game.num_seats))
        self.outcomes = np.zeros((size, game.num_seats), np.int64)
        self.truncated = np.zeros(size, bool)
        self.traces = np.zeros(size, np.uint64)
        self._keys = np.zeros(size, np.uint64)

    def _clear(self, rows: Ints, keys: Seeds) -> None:
        for array in (self.moves, self.returns, self.outcomes, self.truncated, self.traces):
            array[rows] = 0
        self._keys[rows] = keys

    def _check_legal(self, rows: Ints, actions: Ints, masks: Bools) -> None:
        exists = (actions >= 0) & (actions < self.game.num_actions)
        live = self.mover[rows] != OVER
        legal = live & exists & masks[np.arange(len(rows)), actions * exists]
        if legal.all():
            return
        index = int(legal.argmin())
        if not live[index]:
            raise IllegalActionError(f"illegal action {actions[index]}: the game is over")
        allowed = np.flatnonzero(masks[index]).tolist()
        more = f" and {len(allowed) - 20} more" if len(allowed) > 20 else ""
        raise IllegalActionError(f"illegal action {actions[index]}; the legal ones are {allowed[:20]}{more}")

    def _settle(self, rows: Ints) -> None:
        over = rows[self.mover[rows] == OVER]
        self.outcomes[over] = outcomes_of(self.returns[over])

    def _view(
        self, rows: Ints, seats: Ints, features: Floats, masks: Bools, natives: Sequence[Any] | None = None
    ) -> FlatView:
        masks = masks & ((seats == self.mover[rows]) & (seats != OVER))[:, None]
        return FlatView(self.game, rows, seats, self._keys[rows], self.moves[rows], features, masks, natives)


def outcomes_of(returns: Floats) -> Ints:
    """`returns` is (games, seats). The seats with the highest return win, unless all are level.

    A game of one seat has no rival to compare with, so the sign of its return decides.
    """
    returns = returns.round(9)  # Sums of the same rewards in another order must still be level.
    if returns.shape[1] == 1:
        return np.sign(returns).astype(np.int64)
    by_seat = np.ascontiguousarray(returns.T)  # numpy is slow along a short last axis.
    top = by_seat == by_seat.max(axis=0)
    return np.where(top.all(axis=0), DRAW, np.where(top, WIN, LOSS)).T


class _FlatObserver(Observer):
    def __init__(self, game: FlatGame, seat: int | None) -> None:
        self._game = game
        self._seats = range(game.num_seats) if seat is None else [seat]

    def view(self, observation: Any, key: Seeds) -> View:
        game = self._game
        if game.mask_in and not (isinstance(observation, Mapping) and MASK in observation):
            raise CoevError(
                f'{game.name} needs an action mask: pass a dict with "observation" and "{MASK}", or pass the info too'
            )
        seat, features, mask = self._read(observation)
        if not mask.any():
            raise CoevError("the action mask is empty: this seat is not to move")
        native = game.layout_of(seat).bare(observation) if game.mask_in == "info" else observation
        zero = np.zeros(1, np.int64)
        return FlatView(game, zero, zero + seat, key, zero, features[None], mask[None], [native])

    def _read(self, observation: Any) -> tuple[int, Floats, Bools]:
        """A seat whose spaces `observation` fits, with its features and mask. All such seats must agree."""
        layouts = {self._game.layout_of(seat): seat for seat in reversed(self._seats)}
        readings, misfits = {}, []
        for layout, seat in layouts.items():
            try:
                features, mask = layout.features(observation), layout.mask(observation)
            except CoevError as error:
                misfits.append(error)
            else:
                readings[features.tobytes(), mask.tobytes(), repr(layout.actions.space)] = seat, features, mask
        if len(readings) > 1:
            raise CoevError(f"the seats of {self._game.name} have different spaces, so give make_player a `seat`")
        if not readings:
            raise misfits[-1]
        return readings.popitem()[1]
