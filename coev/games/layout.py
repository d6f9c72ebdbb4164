"""How a game's observations become flat features and a mask of legal actions."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from gymnasium import spaces

from coev.support.arrays import Bools, Floats
from coev.support.errors import CoevError

MASK = "action_mask"
_MOST_FEATURES = 2**20


class Layout:
    """Boxes are flattened as they are, and discrete values become one-hot. The mask is not a feature."""

    def __init__(self, space: spaces.Space[Any], num_actions: int) -> None:
        self.space = space
        self.num_actions = num_actions
        self.holds_mask = isinstance(space, spaces.Dict) and MASK in space.spaces
        self._features = space
        if isinstance(space, spaces.Dict):
            self._features = spaces.Dict({key: part for key, part in space.items() if key != MASK})
        try:
            self.size = int(spaces.flatdim(self._features))
        except (ValueError, NotImplementedError):
            raise CoevError(f"its observations, {space}, have no fixed size; show a Box, Discrete or Dict") from None
        if not 0 < self.size <= _MOST_FEATURES:
            raise CoevError(f"its observations flatten to {self.size:,} numbers; coev takes 1 to {_MOST_FEATURES:,}")

    @classmethod
    def masked(cls, features: spaces.Box, num_actions: int) -> Self:
        """The layout of PettingZoo's classic games."""
        return cls(spaces.Dict({"observation": features, MASK: spaces.Box(0, 1, (num_actions,), np.int8)}), num_actions)

    def bare(self, observation: Any) -> Any:
        """`observation` without a `{"observation": ..., "action_mask": ...}` wrapping that the space lacks."""
        wrapped = not self.holds_mask and isinstance(observation, Mapping) and MASK in observation
        return observation.get("observation", observation) if wrapped else observation

    def features(self, observation: Any) -> Floats:
        try:
            flat = np.asarray(spaces.flatten(self._features, self.bare(observation)), np.float32)
        except (LookupError, TypeError, ValueError, AssertionError):
            flat = None
        if flat is None or len(flat) != self.size:
            shown = " ".join(repr(observation).split())
            raise CoevError(f"the observation {shown:.100} does not fit the game's space, {self.space}")
        return flat

    def mask(self, observation: Any, info: Mapping[str, Any] | None = None) -> Bools:
        """From the observation, or else from `info`. With neither, every action is legal."""
        given = observation.get(MASK) if isinstance(observation, Mapping) else None
        if given is None and info:
            given = info.get(MASK)
        if given is None:
            return np.ones(self.num_actions, bool)
        mask = np.array(given, bool)
        if mask.shape != (self.num_actions,):
            raise CoevError(f"the action mask has shape {mask.shape}, but the game has {self.num_actions} actions")
        return mask

    def rebuild(self, features: Floats, mask: Bools) -> Any:
        """The observation that these stand for."""
        observation = spaces.unflatten(self._features, features.copy())
        return {**observation, MASK: mask.astype(np.int8)} if self.holds_mask else observation
