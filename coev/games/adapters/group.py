"""The envs of one process, stepped together."""

import hashlib
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from coev.games.adapters.generators import GameStream, lent
from coev.games.adapters.single import Observation, SingleEnv
from coev.games.base import OVER
from coev.support.references import refusing_exit

Pairs = Sequence[tuple[int, int]]


class EnvMaker(NamedTuple):
    make: Callable[[], SingleEnv]
    for_each_game: bool = False  # Its constructor deals from the global generators, so an env serves for one game.
    is_python: bool = True  # Other code cannot reach those generators.


class StepResult(NamedTuple):
    """An env after a reset or a move."""

    mover: int
    observation: Observation | None  # The mover's.
    returns: Sequence[float]
    cut_short: Sequence[bool]
    trace: int


class _History(NamedTuple):
    seed: int
    actions: list[int]
    traces: list[int]  # Before each action, and after the last.


class _Slot:
    """An env, and its game so far."""

    def __init__(self, maker: EnvMaker) -> None:
        self._maker = maker
        self.env = maker.make()
        self.history = _History(0, [], [])
        self.stream: GameStream | None = None

    def reset(self, seed: int) -> StepResult:
        self.history, self._trace = _History(seed, [], []), hashlib.blake2b(digest_size=8)
        if self._maker.for_each_game:
            self.env.close()
            self.env = self._maker.make()
        self.env.reset(seed)
        return self._result()

    def step(self, action: int) -> StepResult:
        self.history.actions.append(action)
        self.env.step(action)
        self._trace.update(action.to_bytes(4, "little"))
        return self._result()

    def observe(self, seat: int) -> Observation:
        return self.env.observe(seat)

    def replay(self, history: _History) -> StepResult:
        """Stops where the game goes another way, since its moves may no longer be legal."""
        result = self.reset(history.seed)
        for action, trace in zip(history.actions, history.traces, strict=False):
            if result.trace != trace or not (result.observation and result.observation.mask[action]):
                break
            result = self.step(action)
        return result

    def _result(self) -> StepResult:
        """The trace takes in what was seen and done, and no seed: two seeds can give the same game."""
        env = self.env
        observation = None if env.mover == OVER else env.observe(env.mover)
        self._trace.update((observation.features if observation else np.array(env.returns)).tobytes())
        self.history.traces.append(trace := int.from_bytes(self._trace.digest(), "little"))
        return StepResult(env.mover, observation, env.returns, env.cut_short, trace)


class EnvGroup:
    """Each method takes one pair for each env concerned: its number, and a seed, an action or a seat.

    Giving each game its own stream of the global generators takes time, so that begins only when an env is seen to
    draw from them. The call that drew is then made again, and no result depends on when that was.
    """

    def __init__(self, maker: EnvMaker, size: int) -> None:
        self._is_python, self._has_streams = maker.is_python, maker.for_each_game
        with refusing_exit(), lent():
            self._slots = [_Slot(maker) for _ in range(size)]

    def reset(self, seeds: Pairs) -> list[StepResult]:
        return self._call(_Slot.reset, seeds)

    def step(self, actions: Pairs) -> list[StepResult]:
        return self._call(_Slot.step, actions)

    def observe(self, seats: Pairs) -> list[Observation]:
        return self._call(_Slot.observe, seats)

    def repeats(self, count: int) -> bool:
        """Whether `count` finished games go the same way again, each in another's env. Those envs then need a reset."""
        if not self._is_python:
            return True
        starts = {(slot.history.seed, slot.history.traces[0]) for slot in self._slots}
        if len(starts) > len({seed for seed, _ in starts}):
            return False
        histories = [slot.history for slot in self._slots[:count]]
        histories.append(histories.pop(0))
        again = self._call(_Slot.replay, list(enumerate(histories)))
        return [result.trace for result in again] == [history.traces[-1] for history in histories]

    def close(self) -> None:
        with refusing_exit():
            while self._slots:
                self._slots.pop().env.close()

    def _call(self, method: Callable[[_Slot, Any], Any], pairs: Sequence[tuple[int, Any]]) -> list[Any]:
        calls = [(self._slots[number], value) for number, value in pairs]
        if not (calls and self._is_python):
            return [method(slot, value) for slot, value in calls]
        with refusing_exit():
            if not self._has_streams:
                with lent() as loan:
                    answers = [method(slot, value) for slot, value in calls]
                if not loan.drawn_from:
                    return answers
                self._has_streams = True
                if method is _Slot.step:  # A move cannot be taken back, so its game is played again from the start.
                    method, calls = _Slot.replay, [(slot, slot.history) for slot, _ in calls]
            with lent(for_streams=True):
                return [_in_stream(method, slot, value) for slot, value in calls]


def _in_stream(method: Callable[[_Slot, Any], Any], slot: _Slot, value: Any) -> Any:
    slot.stream = slot.stream or GameStream(slot.history.seed)
    if method in (_Slot.reset, _Slot.replay):
        slot.stream.seed(value if method is _Slot.reset else value.seed)
    with slot.stream:
        return method(slot, value)
