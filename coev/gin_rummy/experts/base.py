"""The base of the agents that know only Gin Rummy."""

from abc import abstractmethod
from typing import cast

from coev.agents.base import Agent
from coev.games.base import Game, View
from coev.gin_rummy.engine.view import GinView
from coev.gin_rummy.game import GinRummy
from coev.support.arrays import Ints
from coev.support.errors import CoevError


class GinAgent(Agent):
    def check(self, game: Game) -> None:
        if not isinstance(game, GinRummy):
            raise CoevError(f"{self.name} plays only gin and gin-standard, not {game.name}")

    def act(self, view: View) -> Ints:
        return self.decide(cast(GinView, view))

    @abstractmethod
    def decide(self, view: GinView) -> Ints: ...
