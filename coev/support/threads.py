"""The threads that a run was given: torch's own, or a pool for compiled kernels. Surplus ones cost time."""

import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import pairwise
from typing import TypeVar

Part = TypeVar("Part")
Found = TypeVar("Found")


class _Team(threading.local):
    """Each thread has its own, so a helper, or a thread of the arena, works alone."""

    size = 1
    pool: ThreadPoolExecutor


_team = _Team()


@contextmanager
def torch_threads(count: int | None) -> Iterator[None]:
    torch = sys.modules.get("torch")
    if torch is None or count is None:  # No network is in play, and importing torch takes seconds.
        yield
        return
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def kernel_threads(count: int) -> Iterator[None]:
    """Let this thread share out kernels. Torch gets one thread, since its idle ones spin on the same cores."""
    before = dict(vars(_team))
    with ThreadPoolExecutor(max(count - 1, 1)) as pool, torch_threads(1):
        _team.size, _team.pool = count, pool
        try:
            yield
        finally:
            vars(_team).clear()
            vars(_team).update(before)


def shares(rows: int, fewest: int) -> list[slice]:
    """`rows` split evenly over the threads, or over as many as can each have the `fewest` that are worth it."""
    count = max(1, min(_team.size, rows // max(fewest, 1)))
    return [slice(*ends) for ends in pairwise(rows * share // count for share in range(count + 1))]


def in_parallel(work: Callable[[Part], Found], parts: Sequence[Part]) -> list[Found]:
    if _team.size == 1:
        return [work(part) for part in parts]
    others = [_team.pool.submit(work, part) for part in parts[1:]]
    return [work(parts[0]), *(other.result() for other in others)]
