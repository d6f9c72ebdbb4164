"""A user's plain function of one observation, as an agent."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from coev.agents.base import Agent
from coev.games.actions import brief
from coev.games.base import View
from coev.games.flat import FlatGame
from coev.support.arrays import Ints
from coev.support.errors import IllegalActionError


class FunctionAgent(Agent):
    """The function gets what the game's PettingZoo env would show, and returns an action in the form that it takes."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self.name = getattr(function, "__name__", type(function).__name__)
        self._function = function

    def act(self, view: View) -> Ints:
        return np.array([self._ask(view, index) for index in range(len(view))], np.int64)

    def sources(self) -> Any:
        return self._function

    def _ask(self, view: View, index: int) -> int:
        action = self._function(view.native(index))
        actions = view.game.layout_of(view.seats[index]).actions if isinstance(view.game, FlatGame) else None
        if actions and not actions.are_numbers:
            if (number := actions.number(action)) is None:
                raise IllegalActionError(f"{self.name} must return an action of {actions.space}, not {brief(action)}")
            if not view.mask()[index, number]:
                raise IllegalActionError(f"{self.name} chose an illegal action {brief(action)}; its mask forbids it")
            return number
        try:
            return operator.index(action)
        except TypeError:
            raise IllegalActionError(f"{self.name} must return an integer action, not {action!r}") from None
