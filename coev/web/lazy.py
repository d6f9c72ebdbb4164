"""An opponent that is loaded at its first move, so that the server starts without waiting for a download."""

import threading

from coev.agents.base import Agent
from coev.games.base import Game, View
from coev.roster.loading import load_agent
from coev.support.arrays import Ints


class LazyAgent(Agent):
    """For an agent with no memory. If it cannot be loaded, the next move tries again."""

    def __init__(self, spec: str, game: Game) -> None:
        self.name, self._spec, self._game = spec.partition(":")[0], spec, game
        self._agent: Agent | None = None
        self._lock = threading.Lock()

    def act(self, view: View) -> Ints:
        with self._lock:
            self._agent = self._agent or load_agent(self._spec, self._game)
        return self._agent.act(view)
