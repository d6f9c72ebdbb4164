"""The global generators of `random`, `numpy.random` and torch, for envs that draw from them and not from their seed."""

import random
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from typing import Any, TypeVar

import numpy as np
from numpy.random.mtrand import get_bit_generator, set_bit_generator

Part = TypeVar("Part")
Found = TypeVar("Found")

_lending = threading.RLock()
_thread = threading.local()


class _NeedsOneThread(Exception):
    pass


class GlobalState:
    """The generators as they are now."""

    def __init__(self) -> None:
        self._python = random.getstate()
        self._bits = get_bit_generator()
        self._numpy: Any = np.random.get_state(legacy=False)
        self._torch = generator.get_state() if (generator := _torch_generator()) else None

    def has_changed(self) -> bool:
        generator = _torch_generator()
        return not (
            random.getstate() == self._python
            and _equal(np.random.get_state(legacy=False), self._numpy)
            and (generator is None or (self._torch is not None and generator.get_state().equal(self._torch)))
        )

    def restore(self) -> None:
        random.setstate(self._python)
        set_bit_generator(self._bits)
        np.random.set_state(self._numpy)
        if self._torch is not None:
            _torch_generator().set_state(self._torch)


class Loan:
    drawn_from = False  # Known once the loan has ended.


@contextmanager
def lent(for_streams: bool = False) -> Iterator[Loan]:
    """Lend the generators to an env, and put them back as they were. A `GameStream` may be entered `for_streams`."""
    is_shared, loan = getattr(_thread, "is_shared", False), Loan()
    if is_shared and for_streams:
        raise _NeedsOneThread
    with nullcontext() if is_shared else _lending:
        before = GlobalState()
        try:
            yield loan
        finally:
            loan.drawn_from = for_streams or before.has_changed()
            if loan.drawn_from and is_shared:
                raise _NeedsOneThread
            if loan.drawn_from:
                before.restore()


class GameStream:
    """While entered, the generators follow one game's seed, and carry on from where that game left them."""

    def __init__(self, seed: int) -> None:
        self._bits = np.random.MT19937(0)
        self.seed(seed)

    def seed(self, seed: int) -> None:
        self._seed = seed
        self._python: Any = None
        self._torch: Any = None

    def __enter__(self) -> None:
        set_bit_generator(self._bits)
        if self._python is None:
            random.seed(self._seed)
            np.random.seed(self._seed)
        else:
            random.setstate(self._python)
        if self._torch is not None:
            _torch_generator().set_state(self._torch)
        elif generator := _torch_generator():
            generator.manual_seed(self._seed + 1)  # From numpy's seed it would draw numpy's bits.

    def __exit__(self, *exception: object) -> None:
        self._python = random.getstate()
        self._torch = generator.get_state() if (generator := _torch_generator()) else None


def map_in_threads(work: Callable[[Part], Found], parts: Sequence[Part], threads: int) -> list[Found]:
    """Threads share the generators, so a part whose env draws from them is dropped, and then done on its own."""

    def attempt(part: Part) -> list[Found]:
        _thread.is_shared = True
        try:
            return [work(part)]
        except _NeedsOneThread:
            return []

    if threads == 1:
        return [work(part) for part in parts]
    before = GlobalState()
    with ThreadPoolExecutor(threads) as pool:
        attempts = list(pool.map(attempt, parts))
    if not all(attempts):
        before.restore()
    return [found[0] if found else work(part) for part, found in zip(parts, attempts, strict=True)]


def _torch_generator() -> Any:
    return getattr(sys.modules.get("torch"), "default_generator", None)


def _equal(one: Any, other: Any) -> bool:
    if isinstance(one, dict):
        return one.keys() == other.keys() and all(_equal(value, other[key]) for key, value in one.items())
    return one.tobytes() == other.tobytes() if isinstance(one, np.ndarray) else one == other
