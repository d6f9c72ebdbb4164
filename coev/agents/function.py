"""A user's plain function of one observation, as an agent."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from coev.agents.base import Agent
from coev.games.base import View
from coev.support.arrays import Ints
from coev.support.errors import IllegalActionError


class FunctionAgent(Agent):
    """The function gets what the game's PettingZoo env would show, and returns an action."""

    def __init__(self, function: Callable[[Any], int]) -> None:
        self.name = getattr(function, "__name__", type(function).__name__)
        self._function = function

    def act(self, view: View) -> Ints:
        return np.array([self._ask(view.native(index)) for index in range(len(view))], np.int64)

    def sources(self) -> Any:
        return self._function

    def _ask(self, observation: Any) -> int:
        action = self._function(observation)
        try:
            return operator.index(action)
        except TypeError:
            raise IllegalActionError(f"{self.name} must return an integer action, not {action!r}") from None
