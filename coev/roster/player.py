"""`make_player`: one of our agents in one seat of anybody's environment."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from coev.agents.base import Agent
from coev.games.base import Game
from coev.games.layout import MASK
from coev.games.registry import GameSpec, load_game
from coev.roster.loading import AgentSpec, load_agent
from coev.support.errors import CoevError
from coev.support.seeds import Stream, choice_keys
from coev.support.threads import torch_threads


class Player:
    """Call `reset` before each game, and `act` each time that this seat is to move."""

    def __init__(self, agent: Agent, game: Game, seed: int) -> None:
        self.name = agent.name
        self._agent = agent.fork()
        self._game = game
        self._seed = seed
        self._games = 0
        self.reset()

    def reset(self) -> None:
        self._games += 1
        self._key = choice_keys(Stream.PLAY, self._seed, np.array([self._games]))
        self._observer = self._game.observer()
        self._turns = 0

    def act(self, observation: Any, info: Mapping[str, Any] | None = None) -> int:
        """`observation` is what the game's PettingZoo env shows. Give `info` too if the action mask is there."""
        if info and MASK in info and not (isinstance(observation, Mapping) and MASK in observation):
            observation = {"observation": observation, MASK: info[MASK]}
        view = self._observer.view(observation, self._key)
        if isinstance(view, int):
            return view
        self._turns += 1
        view.moves = np.array([self._turns])  # Fresh random bits at every turn, whatever the observer can count.
        with torch_threads(1):  # For one row, more threads only wait, and on a busy machine they wait long.
            return int(self._agent.act(view)[0])


def make_player(agent: AgentSpec, game: GameSpec = "gin", seed: int = 0) -> Player:
    """An agent that needs the history of the game rebuilds it from the observations that it is shown."""
    if not 0 <= seed < 2**63:
        raise CoevError(f"the seed must be from 0 to 2**63 - 1, not {seed}")
    rules = load_game(game)
    loaded = load_agent(agent, rules)
    if loaded.sees_everything:
        raise CoevError(f"{loaded.name} needs the hidden cards, and a player is shown only its own; use ismcts")
    return Player(loaded, rules, seed)
