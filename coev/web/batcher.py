"""Tables that ask a network at the same moment share one pass through it, which costs little more than one row's."""

import asyncio
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import numpy as np

from coev.gin_rummy.engine.view import GinView

_ByRow: TypeAlias = Callable[[GinView], Iterable[Any]]


class Batcher:
    def __init__(self) -> None:
        self._waiting: dict[tuple[_ByRow, bytes], list[tuple[GinView, asyncio.Future[Any]]]] = {}

    async def ask(self, answer: _ByRow, view: GinView) -> Any:
        """What `answer` gives for the one row of `view`. The moment is one turn of the event loop."""
        loop, key = asyncio.get_running_loop(), (answer, view.rules.tobytes())
        if key not in self._waiting:
            loop.call_soon(self._answer, key)
        self._waiting.setdefault(key, []).append((view, future := loop.create_future()))
        return await future

    def _answer(self, key: tuple[_ByRow, bytes]) -> None:
        views, futures = zip(*self._waiting.pop(key), strict=True)
        try:
            sights = np.concatenate([view.sights for view in views])
            rows = list(key[0](GinView(views[0].game, views[0].rules, np.arange(len(views)), sights)))
        except Exception as error:
            for future in futures:
                future.set_exception(error)
        else:
            for future, row in zip(futures, rows, strict=True):
                future.set_result(row)
