"""Keeps torch to the threads that a run was given. Surplus ones cost more than a small network does."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    torch = sys.modules.get("torch")
    if torch is None:  # No network is in play, and importing torch takes seconds.
        yield
        return
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)
