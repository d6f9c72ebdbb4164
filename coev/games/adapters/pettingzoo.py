"""Any PettingZoo env, AEC or Parallel, as a game."""

import copy
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv, ParallelEnv

from coev.games.adapters.batch import TableBatch
from coev.games.adapters.table import Sight, Table
from coev.games.base import OVER, Batch
from coev.games.flat import FlatGame
from coev.games.layout import MASK, Layout
from coev.support.errors import CoevError

# The built-in games show what these envs show, so a network moves freely between the two.
_BUILT_IN = {"tictactoe_v3": "tictactoe", "connect_four_v3": "connect_four"}


class PettingZooGame(FlatGame):
    batch_size = 128

    def __init__(self, env_fn: Callable[[], Any], env: AECEnv | ParallelEnv, settings: dict[str, Any]) -> None:
        """`env` is one that `env_fn` made. It is reset once, to see that it can be played, and closed."""
        name = getattr(env, "metadata", {}).get("name") or type(env.unwrapped).__name__
        try:
            super().__init__(_BUILT_IN.get(name, name), len(_seats(env)), _layout(env))
            table = _table_for(env, self.layout)
            table.reset(0)
            if table.mover != OVER:
                table.look(table.mover)
                observation, info = table.shown(table.mover)
                in_observation = isinstance(observation, Mapping) and MASK in observation
                self.mask_in = "observation" if in_observation else "info" if info and MASK in info else None
            elif not self.layout.holds_mask:
                self.mask_in = None
        except CoevError as error:
            raise CoevError(f"{name} cannot be played: {error}") from None
        finally:
            env.close()
        self._env_fn = env_fn
        self._env_class = type(env.unwrapped)
        self._settings = settings

    def batch(self, size: int, workers: int = 0) -> Batch:
        return TableBatch(self, partial(_open_table, self._env_fn, self.layout), size, workers)

    def describe_rules(self) -> dict[str, Any]:
        return self._settings

    def sources(self) -> Any:
        return self._env_class


def _seats(env: Any) -> list[Any]:
    if not getattr(env, "possible_agents", None):
        raise CoevError("it has no possible_agents; list every seat there")
    return list(env.possible_agents)


def _layout(env: Any) -> Layout:
    """One network plays every seat, so all must see and act alike."""
    shapes = {}
    for agent in _seats(env):
        actions, observations = env.action_space(agent), env.observation_space(agent)
        if not isinstance(actions, spaces.Discrete):
            kind = "continuous" if isinstance(actions, spaces.Box) else "not Discrete"
            raise CoevError(f"its actions are {kind}, {actions}; coev needs one Discrete space of actions")
        if actions.start != 0:
            raise CoevError(f"its actions start at {actions.start}; number them from 0")
        layout = Layout(observations, int(actions.n))
        shapes[layout.size, layout.num_actions] = agent
    if len(shapes) > 1:
        found = " and ".join(f"{agent} has {size} inputs and {n} actions" for (size, n), agent in shapes.items())
        raise CoevError(f"{found}; one network plays every seat, so pad them to the same spaces")
    return layout


def _open_table(env_fn: Callable[[], Any], layout: Layout) -> Table:
    return _table_for(env_fn(), layout)


def _table_for(env: Any, layout: Layout) -> "_EnvTable":
    return _ParallelTable(env, layout) if isinstance(env, ParallelEnv) else _AecTable(env, layout)


def _copied(observation: Any) -> Any:
    """An env may write its next observation into the same arrays."""
    if isinstance(observation, np.ndarray):
        return observation.copy()
    if type(observation) is dict:
        return {key: _copied(value) for key, value in observation.items()}
    return copy.deepcopy(observation)


class _EnvTable(Table):
    def __init__(self, env: Any, layout: Layout) -> None:
        self._env = env
        self._layout = layout
        self._agents = _seats(env)
        self._seat_of = {agent: seat for seat, agent in enumerate(self._agents)}

    def reset(self, seed: int) -> None:
        self.returns = [0.0] * len(self._agents)
        self.cut_short = [False] * len(self._agents)
        self._shown: dict[int, tuple[Any, Any]] = {}  # The observation and info of the mover, and of seats that left.

    def shown(self, seat: int) -> tuple[Any, Any]:
        return self._shown[seat]

    def look(self, seat: int) -> Sight:
        observation, info = self.shown(seat)
        layout = self._layout
        mask = layout.mask(observation, info) if seat == self.mover else np.zeros(layout.num_actions, bool)
        return Sight(layout.features(observation), mask, _copied(observation))

    def close(self) -> None:
        self._env.close()


class _AecTable(_EnvTable):
    """Follows the loop of `agent_iter`, so a seat's return is the sum of what `last` pays it."""

    def reset(self, seed: int) -> None:
        super().reset(seed)
        self._env.reset(seed=seed)
        self._find_mover()

    def step(self, action: int) -> None:
        seat = self.mover
        del self._shown[seat]
        self._env.step(action)
        self._find_mover()
        if self.mover == OVER and seat not in self._shown:  # Its last reward would be lost in silence.
            raise CoevError(f"{self._agents[seat]} left `agents` with no last turn; leave that to _was_dead_step")

    def shown(self, seat: int) -> tuple[Any, Any]:
        return self._shown.get(seat) or (self._env.observe(self._agents[seat]), None)

    def _find_mover(self) -> None:
        env = self._env
        left = set()
        while env.agents:
            seat = self._seat_of[env.agent_selection]
            if seat in left:
                raise CoevError(
                    f"{self._agents[seat]} stays in `agents` after it is done; step must call _was_dead_step"
                )
            observation, reward, terminated, truncated, info = env.last()
            self.returns[seat] += float(reward)
            if not (terminated or truncated):
                self._shown[seat] = observation, info
                self.mover = seat
                return
            self._shown[seat] = _copied(observation), None
            self.cut_short[seat] = not terminated
            left.add(seat)
            env.step(None)
        self.mover = OVER


class _ParallelTable(_EnvTable):
    """The seats choose one after another, and none sees a choice until all are made."""

    def reset(self, seed: int) -> None:
        super().reset(seed)
        self._done: set[Any] = set()
        self._begin_round(*self._env.reset(seed=seed))

    def step(self, action: int) -> None:
        self._actions[self._waiting.pop(0)] = action
        if self._waiting:
            self.mover = self._seat_of[self._waiting[0]]
            return
        observations, rewards, terminations, truncations, infos = self._env.step(self._actions)
        for agent, reward in rewards.items():
            self.returns[self._seat_of[agent]] += float(reward)
        for agent in self._actions:
            if terminations.get(agent) or truncations.get(agent):
                self._done.add(agent)
                self.cut_short[self._seat_of[agent]] = not terminations.get(agent)
        self._begin_round(observations, infos)

    def _begin_round(self, observations: dict[Any, Any], infos: dict[Any, Any]) -> None:
        for agent in self._agents:
            if agent in observations:
                self._shown[self._seat_of[agent]] = observations[agent], infos.get(agent)
        self._actions: dict[Any, int] = {}
        self._waiting = [agent for agent in self._env.agents if agent not in self._done]
        self.mover = self._seat_of[self._waiting[0]] if self._waiting else OVER
