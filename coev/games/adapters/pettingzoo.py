"""Any PettingZoo env, AEC or Parallel, as a game."""

import copy
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from functools import partial
from typing import Any, get_args

import cloudpickle
import numpy as np
from pettingzoo import AECEnv, ParallelEnv

from coev.games.adapters.batch import EnvBatch
from coev.games.adapters.generators import GameStream, lent
from coev.games.adapters.group import EnvMaker
from coev.games.adapters.single import Observation, SingleEnv
from coev.games.base import OVER, Batch, Score
from coev.games.flat import FlatGame
from coev.games.layout import MASK, Layout, seat_layouts
from coev.support.arrays import Bools
from coev.support.errors import CoevError, blame, unknown

# The built-in games show what these envs show, so a network moves freely between the two.
_BUILT_IN = {"tictactoe_v3": "tictactoe", "connect_four_v3": "connect_four"}
_MOST_IDLE_ROUNDS = 10_000


class PettingZooGame(FlatGame):
    batch_size = 128

    def __init__(
        self, env_fn: Callable[[], Any], env: AECEnv | ParallelEnv, settings: dict[str, Any], draws_when_made: bool
    ) -> None:
        """`env` is one that `env_fn` made. It is reset once, to see that it can be played, and closed."""
        name = getattr(env, "metadata", {}).get("name") or type(env.unwrapped).__name__
        with blame(f"{name} cannot be played"), closing(env), lent(for_streams=True), GameStream(0):
            single = _adapted(env)
            single.reset(0)
            self.seat_names, self._layouts = single.agents, single.layouts
            super().__init__(_BUILT_IN.get(name, name), len(single.agents), single.layouts[0])
            if single.mover != OVER:
                single.observe(single.mover)
                observation, info = single.shown(single.mover)
                in_observation = isinstance(observation, Mapping) and MASK in observation
                self.mask_in = "observation" if in_observation else "info" if info and MASK in info else None
            elif not self.layout.holds_mask:
                self.mask_in = None
            metadata = getattr(env, "metadata", {})
            self.teams, self.score = _teams(metadata.get("teams"), single.agents), _score(metadata.get("score"))
        self._maker = EnvMaker(partial(_make, env_fn, self._layouts), draws_when_made and _keeps_its_draws(env_fn))
        self._env_class = type(env.unwrapped)
        self._settings = settings

    def batch(self, size: int, workers: int = 0) -> Batch:
        return EnvBatch(self, self._maker, size, workers)

    def layout_of(self, seat: int) -> Layout:
        return self._layouts[seat]

    def native_action(self, action: int, seat: int | None = None) -> Any:
        if seat is None and any(layout.actions.space != self.layout.actions.space for layout in self._layouts):
            raise CoevError(f"the seats of {self.name} have different actions, so name the seat")
        return self._layouts[seat or 0].actions.native(action)

    def action_name(self, action: int) -> str:
        forms = {layout.actions.words(action): None for layout in self._layouts if action < layout.actions.count}
        return f"action {' or '.join(forms)}"

    def describe_rules(self) -> dict[str, Any]:
        return self._settings

    def sources(self) -> Any:
        return self._env_class


def _teams(declared: Any, agents: list[Any]) -> list[list[int]] | None:
    if declared is None:
        return None
    try:
        teams = [list(team) for team in (declared.values() if isinstance(declared, Mapping) else declared)]
        seats = [[agents.index(one) if one in agents else one for one in team] for team in teams]
        if all(seats) and sorted(seat for team in seats for seat in team) == list(range(len(agents))):
            return [[int(seat) for seat in team] for team in seats]
    except TypeError:
        pass
    raise CoevError(
        f'metadata["teams"] must be lists that hold each of {agents} once, by name or by seat; found {declared!r}'
    )


def _score(declared: Any) -> Any:
    if declared is not None and declared not in get_args(Score):
        raise unknown('metadata["score"]', str(declared), get_args(Score))
    return declared


def _keeps_its_draws(env_fn: Callable[[], Any]) -> bool:
    """Whether what its constructor draws from the global generators outlasts a reset."""
    states = set()
    with lent(for_streams=True):
        for seed in range(8):  # A coin can fall the same way a few times.
            with GameStream(seed):
                env = env_fn()
            with closing(env), GameStream(0):
                env.reset(seed=0)
                try:
                    states.add(cloudpickle.dumps([vars(env), vars(env.unwrapped)]))
                except Exception:  # Any object may refuse, in a way of its own.
                    return True
    return len(states) > 1


def _make(env_fn: Callable[[], Any], layouts: Sequence[Layout]) -> SingleEnv:
    return _adapted(env_fn(), layouts)


def _adapted(env: Any, layouts: Sequence[Layout] = ()) -> "_PettingZooEnv":
    return _ParallelEnv(env, layouts) if isinstance(env, ParallelEnv) else _AecEnv(env, layouts)


def _copied(observation: Any) -> Any:
    """An env may write its next observation into the same arrays."""
    if isinstance(observation, np.ndarray):
        return observation.copy()
    if type(observation) is dict:
        return {key: _copied(value) for key, value in observation.items()}
    return copy.deepcopy(observation)


class _PettingZooEnv(SingleEnv):
    def __init__(self, env: Any, layouts: Sequence[Layout]) -> None:
        """With no `layouts`, they are read from the env at its first reset."""
        self._env = env
        self.layouts = layouts
        self._read_seats()

    def shown(self, seat: int) -> tuple[Any, Any]:
        return self._shown.get(seat, (None, None))

    def observe(self, seat: int) -> Observation:
        observation, layout, moves = self.shown(seat)[0], self.layouts[seat], seat == self.mover
        mask = self._mask(seat) if moves else np.zeros(layout.num_actions, bool)
        if observation is None and not moves:
            return Observation(np.zeros(layout.size, np.float32), mask, None)
        return Observation(layout.features(observation), mask, _copied(observation))

    def close(self) -> None:
        self._env.close()

    def _mask(self, seat: int) -> Bools:
        return self.layouts[seat].mask(*self._shown[seat])

    def _reset(self, seed: int) -> Any:
        """What the env's own reset returns. Seats and spaces need not exist before it."""
        try:
            first = self._env.reset(seed=seed)
        except Exception as error:
            if hasattr(self._env, "possible_agents") and not (self._env.possible_agents or self.layouts):
                raise CoevError(f"it has no possible_agents, and its reset fails ({error!r})") from None
            raise
        if not (self.agents and self._seat_of.keys() >= set(self._env.agents)):
            self._read_seats()
        self.layouts = self.layouts or self._read_layouts()
        if len(self.agents) != len(self.layouts):
            raise CoevError(f"an env has {len(self.agents)} possible_agents, and the first had {len(self.layouts)}")
        self.returns = [0.0] * len(self.agents)
        self.cut_short = [False] * len(self.agents)
        self._shown: dict[int, tuple[Any, Any]] = {}  # The observation and info of the mover, and of seats that left.
        return first

    def _read_seats(self) -> None:
        self.agents = list(getattr(self._env, "possible_agents", None) or ())
        self._seat_of = {agent: seat for seat, agent in enumerate(self.agents)}

    def _read_layouts(self) -> list[Layout]:
        if not self.agents:
            raise CoevError("it has no possible_agents; list every seat there")
        return seat_layouts([(self._env.observation_space(one), self._env.action_space(one)) for one in self.agents])


class _AecEnv(_PettingZooEnv):
    """Follows the loop of `agent_iter`, so a seat's return is the sum of what `last` pays it."""

    def reset(self, seed: int) -> None:
        self._reset(seed)
        self._find_mover()

    def step(self, action: int) -> None:
        seat = self.mover
        del self._shown[seat]
        self._env.step(self.layouts[seat].actions.native(action))
        self._find_mover()
        if self.mover == OVER and seat not in self._shown:  # Its last reward would be lost in silence.
            raise CoevError(f"{self.agents[seat]} left `agents` with no last turn; leave that to _was_dead_step")

    def shown(self, seat: int) -> tuple[Any, Any]:
        return self._shown.get(seat) or (self._env.observe(self.agents[seat]), None)

    def _find_mover(self) -> None:
        env = self._env
        left = set()
        while env.agents:
            seat = self._seat_of[env.agent_selection]
            if seat in left:
                raise CoevError(
                    f"{self.agents[seat]} stays in `agents` after it is done; step must call _was_dead_step"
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


class _JointAction(dict[Any, Any]):
    """Holds only the movers' actions. An env that looks up an idle seat gets what Gymnasium samples for no move."""

    idle: dict[Any, Layout]

    def __missing__(self, agent: Any) -> Any:
        return self.idle[agent].actions.native(0)


class _ParallelEnv(_PettingZooEnv):
    """The seats choose one after another, and none sees a choice until all are made.

    A seat with no observation or no legal action sits the round out.
    """

    def reset(self, seed: int) -> None:
        first = self._reset(seed)
        self._done: set[Any] = set()
        if self._find_mover(*first) and self.mover == OVER:
            raise CoevError("a game ended with no move: in every round, each observation is missing or its mask empty")

    def step(self, action: int) -> None:
        self._actions[self._waiting.pop(0)] = self.layouts[self.mover].actions.native(action)
        if self._waiting:
            self.mover = self._seat_of[self._waiting[0]]
        else:
            self._find_mover(*self._play_round())

    def _find_mover(self, observations: dict[Any, Any], infos: dict[Any, Any]) -> int:
        """Returns how many rounds passed in which every seat was idle."""
        for rounds in range(_MOST_IDLE_ROUNDS):
            self._begin_round(observations, infos)
            if self._waiting or not self._live:
                self.mover = self._seat_of[self._waiting[0]] if self._waiting else OVER
                return rounds
            observations, infos = self._play_round()
        raise CoevError(f"for {_MOST_IDLE_ROUNDS:,} rounds, each observation is missing or its action mask is empty")

    def _begin_round(self, observations: dict[Any, Any], infos: dict[Any, Any]) -> None:
        for agent, seat in self._seat_of.items():
            if observations.get(agent) is not None:
                self._shown[seat] = observations[agent], infos.get(agent)
        self._live = [agent for agent in self._env.agents if agent not in self._done]
        self._waiting, self._masks = [], {}
        self._actions = _JointAction()
        self._actions.idle = {}
        for agent in self._live:
            seat = self._seat_of[agent]
            if observations.get(agent) is not None and np.count_nonzero(mask := super()._mask(seat)):
                self._waiting.append(agent)
                self._masks[seat] = mask
            else:
                self._actions.idle[agent] = self.layouts[seat]

    def _mask(self, seat: int) -> Bools:
        return self._masks[seat]

    def _play_round(self) -> tuple[dict[Any, Any], dict[Any, Any]]:
        observations, rewards, terminations, truncations, infos = self._env.step(self._actions)
        for agent, reward in rewards.items():
            self.returns[self._seat_of[agent]] += float(reward)
        for agent in self._live:
            if terminations.get(agent) or truncations.get(agent):
                self._done.add(agent)
                self.cut_short[self._seat_of[agent]] = not terminations.get(agent)
        return observations, infos
