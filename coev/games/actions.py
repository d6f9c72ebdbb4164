"""An env's own actions and masks, and the numbers from 0 that stand for them.

A compound action is one number. Its parts are the digits, in the order of the space, and the last changes fastest.
"""

import math
import operator
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import reduce
from itertools import islice, repeat
from typing import Any

import numpy as np
from gymnasium import spaces

from coev.support.arrays import Bools
from coev.support.errors import CoevError

_MOST_COMBINATIONS = 2**14  # A network has an output for each.
_MISFIT = (LookupError, TypeError, ValueError)


class Actions:
    def __init__(self, space: spaces.Space[Any]) -> None:
        self.space = space
        ranges = list(islice(_ranges(space), _MOST_COMBINATIONS + 1))
        self._starts, self._sizes = [start for start, _ in ranges], tuple(size for _, size in ranges)
        self.count = math.prod(self._sizes)
        self._is_discrete = isinstance(space, spaces.Discrete)
        self.are_numbers = self._is_discrete and self._starts == [0]
        if max(self.count, len(ranges)) > _MOST_COMBINATIONS and not self._is_discrete:
            raise CoevError(
                f"its actions, {brief(space)}, have more than the {_MOST_COMBINATIONS:,} combinations that coev takes; "
                "let a seat choose the parts in several moves"
            )

    def native(self, number: int) -> Any:
        if self._is_discrete:
            return number + self._starts[0]
        digits = np.unravel_index(number, self._sizes)
        return _assemble(self.space, (int(digit) + start for digit, start in zip(digits, self._starts, strict=True)))

    def number(self, action: Any) -> int | None:
        """None if `action` is not in the space."""
        try:
            digits = [value - start for value, start in zip(_values(self.space, action), self._starts, strict=True)]
            return int(np.ravel_multi_index(digits, self._sizes))
        except _MISFIT:
            return None

    def words(self, number: int) -> str:
        return str(_plain(self.native(number)))

    def mask(self, given: Any) -> Bools:
        """`given` has a form that Gymnasium's `sample` takes, or is flat: by number, or the parts' masks end to end."""
        if self._is_discrete:
            mask = np.array(given, bool)
            if mask.shape != (self.count,):
                raise CoevError(f"the action mask has shape {mask.shape}, but the game has {self.count} actions")
            return mask
        readings = self._readings(given)
        if not readings:
            raise CoevError(
                f"the action mask {brief(given)} does not fit the actions, {brief(self.space)}; give what that space's "
                f"`sample` takes as `mask`, or one flag for each of the {self.count} actions"
            )
        if any((reading != readings[0]).any() for reading in readings):
            raise CoevError(
                f"the action mask {brief(given)} could be by combination or by part of {brief(self.space)}; "
                "give what that space's `sample` takes as `mask`"
            )
        return readings[0]

    def _readings(self, given: Any) -> list[Bools]:
        readings = []
        with suppress(*_MISFIT):
            readings.append(_combined(list(_part_masks(self.space, given))))
        if isinstance(given, Mapping) or (readings and isinstance(given, tuple)):
            return readings
        with suppress(*_MISFIT):
            flat = np.array(given, float) != 0
            if flat.shape in ((self.count,), self._sizes):
                readings.append(flat.ravel())
            if flat.shape == (sum(self._sizes),):
                readings.append(_combined(np.split(flat, np.cumsum(self._sizes[:-1]))))
        return readings


def brief(value: Any) -> str:
    return f"{' '.join(repr(value).split()):.100}"


def _children(space: spaces.Tuple | spaces.Dict, value: Any) -> list[tuple[spaces.Space[Any], Any]]:
    """Each subspace, with its share of `value`."""
    if isinstance(space, spaces.Tuple):
        return list(zip(space.spaces, value, strict=True))
    if len(value) != len(space.spaces):
        raise ValueError
    return [(part, value[key]) for key, part in space.spaces.items()]


def _ranges(space: spaces.Space[Any]) -> Iterator[tuple[int, int]]:
    """The lowest value of each part, and how many it has."""
    if isinstance(space, spaces.Discrete):
        yield int(space.start), int(space.n)
    elif isinstance(space, spaces.MultiDiscrete):
        yield from zip(space.start.ravel().tolist(), space.nvec.ravel().tolist(), strict=True)
    elif isinstance(space, spaces.MultiBinary):
        yield from repeat((0, 2), math.prod(space.shape))
    elif isinstance(space, spaces.Tuple | spaces.Dict):
        for part in space.spaces.values() if isinstance(space, spaces.Dict) else space.spaces:
            yield from _ranges(part)
    else:
        kind = "continuous" if isinstance(space, spaces.Box) else "not discrete"
        raise CoevError(
            f"its actions are {kind}, {brief(space)}; coev takes Discrete, MultiDiscrete and MultiBinary, "
            "and a Tuple or Dict of those"
        )


def _assemble(space: Any, values: Iterator[int]) -> Any:
    if isinstance(space, spaces.Discrete):
        return next(values)
    if isinstance(space, spaces.Tuple):
        return tuple(_assemble(part, values) for part in space.spaces)
    if isinstance(space, spaces.Dict):
        return {key: _assemble(part, values) for key, part in space.spaces.items()}
    return np.fromiter(values, space.dtype, math.prod(space.shape)).reshape(space.shape)


def _values(space: Any, action: Any) -> Iterator[int]:
    if isinstance(space, spaces.Discrete):
        yield operator.index(action)
    elif isinstance(space, spaces.Tuple | spaces.Dict):
        for part, value in _children(space, action):
            yield from _values(part, value)
    elif np.shape(action) == space.shape:
        yield from map(operator.index, np.ravel(action).tolist())
    else:
        raise ValueError


def _part_masks(space: Any, given: Any) -> Iterator[Bools]:
    if given is None:
        yield from (np.ones(size, bool) for _, size in _ranges(space))
    elif isinstance(space, spaces.Tuple | spaces.Dict):
        for part, mask in _children(space, given):
            yield from _part_masks(part, mask)
    elif isinstance(space, spaces.MultiBinary):  # 0 and 1 fix a bit, and 2 leaves it free.
        if np.shape(given) != space.shape or not np.isin(given, (0, 1, 2)).all():
            raise ValueError
        yield from (np.array([rule != 1, rule != 0]) for rule in np.ravel(given))
    else:
        yield from _nested_masks(space.n if isinstance(space, spaces.Discrete) else space.nvec, given)


def _nested_masks(sizes: Any, given: Any) -> Iterator[Bools]:
    if np.ndim(sizes):
        for size, mask in zip(sizes, given, strict=True):
            yield from _nested_masks(size, mask)
    elif np.shape(given) == (sizes,):
        yield np.array(given, bool)
    else:
        raise ValueError


def _combined(parts: Sequence[Bools]) -> Bools:
    """As in Gymnasium, a part with no legal value takes its first. If no part has one, the seat has no move."""
    if any(part.any() for part in parts):
        parts = [part if part.any() else np.arange(len(part)) == 0 for part in parts]
    return reduce(np.logical_and.outer, parts).ravel()


def _plain(action: Any) -> Any:
    if isinstance(action, dict):
        return {key: _plain(value) for key, value in action.items()}
    return tuple(map(_plain, action)) if isinstance(action, tuple) else np.asarray(action).tolist()
