"""`make_player`: one of our agents in one seat of anybody's environment."""

from collections.abc import Mapping, Sequence, Set
from typing import Any, NamedTuple, cast

import numpy as np

from coev.agents.base import Agent
from coev.games.adapters.pettingzoo import PettingZooGame
from coev.games.base import Game, View
from coev.games.layout import MASK
from coev.games.registry import GameSpec, load_game
from coev.roster.loading import AgentSpec, load_agent
from coev.support.arrays import Bools, Floats, Ints
from coev.support.errors import CoevError, unknown
from coev.support.seeds import Stream, choice_keys
from coev.support.threads import torch_threads


class Features(NamedTuple):
    """What a network is shown at one turn."""

    observation: Floats
    """The input of its exported module."""
    mask: Bools
    """Which of its outputs are legal."""
    actions: Ints
    """The number of the action that each output stands for."""


class Player:
    """One seat. Call `reset` before each game, and `act` or `probabilities` each time that the seat is to move."""

    name: str
    """The agent's."""

    def __init__(self, agent: Agent, game: Game, seed: int, seat: int | None = None) -> None:
        self.name = agent.name
        self._agent = agent.fork()
        self._game = game
        self._seed = seed
        self._seat = seat
        self._games = 0
        self.reset()

    def reset(self, scores: Sequence[int] | None = None, target: int | None = None) -> None:
        """Forget the last game.

        In a match, give the `scores` before this game, the player's own first, and any `target` but the usual one.
        With no scores it plays a lone game, for points.
        """
        self._games += 1
        self._key = choice_keys(Stream.PLAY, self._seed, np.array([self._games]))
        game, seat = self._game, self._seat
        self._observer = (
            game.observer(seat) if seat is not None and isinstance(game, PettingZooGame) else game.observer()
        )
        if scores is not None:
            self._observer.keep_score(*_read_scores(scores, target))
        elif target is not None:
            raise CoevError("a target goes with the scores, so give those too")
        self._turns = 0
        self._unplayed: View | None = None  # A turn that was looked at, and for which `act` has not been called.

    def act(self, observation: Any, info: Mapping[str, Any] | None = None) -> Any:
        """The move, as the game's PettingZoo env takes it, for what that env shows. Give `info` if it has the mask."""
        view = self._view(observation, info)
        return view if isinstance(view, int) else self._game.native_action(self._play(view), int(view.seats[0]))

    def probabilities(self, observation: Any, info: Mapping[str, Any] | None = None) -> Floats:
        """How likely `act` is to play each action, (actions,). It is not a move, so `act` may follow it.

        Actions are numbered from 0, and `Game.native_action` gives each in the env's own form.
        A network plays its best move, which gets probability 1, unless it was loaded with `:sample=true`.
        """
        view = self._view(observation, info)
        if isinstance(view, int):
            return np.eye(self._game.num_actions)[view]
        with torch_threads(1):
            policy = self._agent.policy(view)[0].astype(float)
        return policy / policy.sum()  # A network's 32-bit probabilities do not quite add up to 1.

    def features(self, observation: Any, info: Mapping[str, Any] | None = None) -> Features:
        """What a network is shown at this turn, for running its exported module elsewhere."""
        if not hasattr(self._agent, "encoder"):
            raise CoevError(f"{self.name} is not a network, so it reads no features")
        view, encoder = self._view(observation, info), self._agent.encoder
        if isinstance(view, int):
            raise CoevError(f"the env only wants action {view} here, for its bookkeeping, so no network is asked")
        encoded = encoder.encode(view)
        actions = np.arange(encoder.num_choices) if encoded.meanings is None else encoded.meanings[0]
        return Features(encoded.inputs[0, : encoder.size], encoded.inputs[0, encoder.size :] > 0, actions)

    def _act_on_arrays(self, observation: Floats, mask: Bools) -> int:
        """`act`, in the numbers of a view."""
        view = self._view(self._game._native(observation, mask, self._seat or 0), {MASK: mask.astype(np.int8)})
        if not mask[action := view if isinstance(view, int) else self._play(view)]:
            raise CoevError(f"{self.name} chose {action}, so the legal actions do not fit the observation")
        return action

    def _view(self, observation: Any, info: Mapping[str, Any] | None) -> View | int:
        if info and MASK in info and not (isinstance(observation, Mapping) and MASK in observation):
            observation = {"observation": observation, MASK: info[MASK]}
        view, before = self._observer.view(observation, self._key), self._unplayed
        if isinstance(view, int):
            return view
        if before and not (
            np.array_equal(view.observation(), before.observation()) and (view.mask() == before.mask()).all()
        ):
            self._play(before)  # The caller chose that move, and an agent with memory must still see the turn.
        view.moves = np.array([self._turns + 1])  # Fresh random bits at every turn, whatever the observer can count.
        self._unplayed = view
        return view

    def _play(self, view: View) -> int:
        self._turns, self._unplayed = self._turns + 1, None
        with torch_threads(1):  # For one row, more threads only wait, and on a busy machine they wait long.
            return int(self._agent.act(view)[0])


def _read_scores(scores: Sequence[int], target: int | None) -> tuple[int, int, int | None]:
    try:
        own, rival = scores
        given = (own, rival) if target is None else (own, rival, target)
        if not isinstance(scores, Mapping | Set) and all(int(number) == number for number in given):
            return int(own), int(rival), None if target is None else int(target)
    except (TypeError, ValueError, OverflowError):
        pass
    raise CoevError(f"expected two whole scores, the player's own first, and any target; found {scores!r}, {target!r}")


def load_fair_agent(spec: AgentSpec, game: Game) -> Agent:
    if (agent := load_agent(spec, game)).sees_everything:
        raise CoevError(f"{agent.name} needs the hidden cards, and a player is shown only its own")
    return agent


def make_player(agent: AgentSpec, game: GameSpec = "gin", seed: int = 0, *, seat: int | str | None = None) -> Player:
    """`agent` as one seat of an environment that you run. `seed` fixes any random choices of its own.

    An agent that needs the history of the game rebuilds it from the observations that it is shown.
    `seat`, a number or the env's name for it, is needed where seats have different spaces that one observation fits.
    """
    if not 0 <= seed < 2**63:
        raise CoevError(f"the seed must be from 0 to 2**63 - 1, not {seed}")
    rules = load_game(game)
    names = list(getattr(rules, "seat_names", ()))
    if seat is not None and seat not in (*names, *range(rules.num_seats)):
        raise unknown("seat", str(seat), map(str, names or range(rules.num_seats)))
    loaded = load_fair_agent(agent, rules)
    return Player(loaded, rules, seed, names.index(seat) if seat in names else cast(int | None, seat))
