"""How a game's observations become flat features and a mask of legal actions."""

import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, Self

import numpy as np
from gymnasium import spaces

from coev.games.actions import Actions, brief
from coev.support.arrays import Bools, Floats, Ints
from coev.support.errors import CoevError

MASK = "action_mask"
_MOST_FEATURES = 2**20


class _Part:
    """A space that holds no others, and the keys that lead to its value in an observation."""

    def __init__(self, path: tuple[Any, ...], space: spaces.Space[Any]) -> None:
        self._path, self._space = path, space
        self._flatten = spaces.flatten.dispatch(type(space))
        self._in_range: Callable[[Any], Any] | None = None
        if isinstance(space, spaces.Discrete):
            self._in_range = partial(_is_within, int(space.start), int(space.start) + int(space.n))
        elif isinstance(space, spaces.MultiDiscrete):
            self._in_range = partial(_are_within, space.start, space.start.astype(np.int64) + space.nvec)

    def flatten(self, value: Any) -> Any:
        for key in self._path:
            value = value[key]
        # Gymnasium would take such a value for another, since a negative index counts from the end.
        if self._in_range and not self._in_range(value):
            name = "observation" + "".join(f"[{key!r}]" for key in self._path)
            raise CoevError(
                f"{name} is {brief(np.asarray(value).tolist())}, which does not fit the game's space, "
                f"{brief(self._space)}: it is out of range; mend the value, or widen the space"
            )
        return self._flatten(self._space, value)


def _is_within(start: int, stop: int, value: Any) -> Any:
    return start <= value < stop


def _are_within(starts: Ints, stops: Ints, values: Any) -> Any:
    return not np.count_nonzero((values < starts) | (values >= stops))


class Layout:
    """Of one seat. Boxes are flattened as they are, and discrete values become one-hot. The mask is not a feature."""

    def __init__(self, space: spaces.Space[Any], actions: spaces.Space[Any]) -> None:
        self.space = space
        self.actions = Actions(actions)
        self.num_actions = self.actions.count
        self.holds_mask = isinstance(space, spaces.Dict) and MASK in space.spaces
        self._features = space
        if isinstance(space, spaces.Dict):
            self._features = spaces.Dict({key: part for key, part in space.items() if key != MASK})
        try:
            self.size = self._own_size = int(spaces.flatdim(self._features))
        except (ValueError, NotImplementedError):
            raise CoevError(f"its observations, {space}, have no fixed size; show a Box, Discrete or Dict") from None
        if not 0 < self.size <= _MOST_FEATURES:
            raise CoevError(f"its observations flatten to {self.size:,} numbers; coev takes 1 to {_MOST_FEATURES:,}")
        self._parts = list(_parts(self._features))
        self._padding = np.zeros(0, np.float32)

    @classmethod
    def masked(cls, features: spaces.Box, num_actions: int) -> Self:
        """The layout of PettingZoo's classic games."""
        space = spaces.Dict({"observation": features, MASK: spaces.Box(0, 1, (num_actions,), np.int8)})
        return cls(space, spaces.Discrete(num_actions))

    def padded(self, padding: Floats, num_actions: int) -> Self:
        """With `padding` after its features, and never-legal actions after its own."""
        padded = copy.copy(self)
        padded._padding, padded.size, padded.num_actions = padding, self._own_size + len(padding), num_actions
        return padded

    def made(self, features: Floats) -> Bools:
        """Which rows of `features` end in this layout's padding."""
        return (features[:, self._own_size :] == self._padding).all(axis=1)

    def bare(self, observation: Any) -> Any:
        """`observation` without a `{"observation": ..., "action_mask": ...}` wrapping that the space lacks."""
        wrapped = not self.holds_mask and isinstance(observation, Mapping) and MASK in observation
        return observation.get("observation", observation) if wrapped else observation

    def features(self, observation: Any) -> Floats:
        bare = self.bare(observation)
        try:
            parts = [part.flatten(bare) for part in self._parts]
            flat = np.asarray(np.concatenate(parts) if len(parts) > 1 else parts[0], np.float32)
        except CoevError:
            raise
        except (LookupError, TypeError, ValueError, AssertionError):
            flat = None
        if flat is None or len(flat) != self._own_size:
            raise CoevError(f"the observation {brief(observation)} does not fit the game's space, {self.space}")
        return np.concatenate([flat, self._padding]) if len(self._padding) else flat

    def mask(self, observation: Any, info: Mapping[str, Any] | None = None) -> Bools:
        """From the observation, or else from `info`. With neither, every action is legal."""
        given = observation.get(MASK) if isinstance(observation, Mapping) else None
        if given is None and info:
            given = info.get(MASK)
        mask = np.ones(self.actions.count, bool) if given is None else self.actions.mask(given)
        spare = self.num_actions - len(mask)
        return np.concatenate([mask, np.zeros(spare, bool)]) if spare else mask

    def rebuild(self, features: Floats, mask: Bools) -> Any:
        """The observation that these stand for."""
        observation = spaces.unflatten(self._features, features[: self._own_size].copy())
        return {**observation, MASK: mask[: self.actions.count].astype(np.int8)} if self.holds_mask else observation


def seat_layouts(seats: Sequence[tuple[spaces.Space[Any], spaces.Space[Any]]]) -> list[Layout]:
    """From each seat's spaces of observations and actions.

    One network plays every seat, so seats of different sizes are padded, and are shown which kind of seat they are.
    """
    kinds = [pair for seat, pair in enumerate(seats) if seats.index(pair) == seat]
    layouts = [Layout(*pair) for pair in kinds]
    if len({(layout.size, layout.num_actions) for layout in layouts}) > 1:
        size, num_actions = max(layout.size for layout in layouts), max(layout.num_actions for layout in layouts)
        layouts = [
            layout.padded(np.append(np.zeros(size - layout.size, np.float32), one_hot), num_actions)
            for layout, one_hot in zip(layouts, np.eye(len(kinds), dtype=np.float32), strict=True)
        ]
    return [layouts[kinds.index(pair)] for pair in seats]


def _parts(space: spaces.Space[Any], path: tuple[Any, ...] = ()) -> Iterator[_Part]:
    """In the order in which Gymnasium flattens them."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for key, part in space.spaces.items() if isinstance(space, spaces.Dict) else enumerate(space.spaces):
            yield from _parts(part, (*path, key))
    else:
        yield _Part(path, space)
