"""One game at a time of another library's env. Each adapter implements this."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

from coev.support.arrays import Bools, Floats


class Observation(NamedTuple):
    """What one seat is shown."""

    features: Floats
    mask: Bools
    native: Any
    history: Any = None  # From which the game can put it into words, when asked.


class SingleEnv(ABC):
    mover: int
    returns: list[float]
    cut_short: list[bool]  # For each seat: stopped by a time limit, not by the rules.

    @abstractmethod
    def reset(self, seed: int) -> None: ...

    @abstractmethod
    def step(self, action: int) -> None:
        """Play on until a seat has a move to make, or the game is over."""

    @abstractmethod
    def observe(self, seat: int) -> Observation: ...

    def close(self) -> None:  # noqa: B027 (not every game holds something)
        """Release the env."""
