"""How a stored config names a game's function, an agent or a reward transform.

Stored runs are found by these names, so they never change. They are shallow: `fingerprint` is what follows the code.
"""

import hashlib
from functools import partial
from pathlib import PurePath
from types import CodeType
from typing import Any

from coev.agents.base import Agent
from coev.games.base import Game
from coev.support.fingerprints import name_of, named_with_digest


def describe(value: Any) -> str:
    """Text stays as it is. A function gets its name and a digest of its code, which tells lambdas apart."""
    if isinstance(value, str):
        return value
    if isinstance(value, Agent):
        return value.name
    if isinstance(value, Game):
        return named_with_digest(value)
    return f"{name_of(value)}#{hashlib.sha256(repr(_essence(value, 3)).encode()).hexdigest()[:8]}"


def _essence(value: Any, depth: int) -> Any:
    """What is the same each time a script is run: code and constants, but no addresses or mutable state."""
    if value is None or isinstance(value, str | bytes | int | float | PurePath):
        return value
    if isinstance(value, tuple):
        return [_essence(item, depth) for item in value]
    if isinstance(value, CodeType):
        return value.co_code, value.co_names, _essence(value.co_consts, depth)
    if isinstance(value, partial):
        return _essence((value.func, value.args, tuple(sorted(value.keywords.items()))), depth)
    if depth and hasattr(value, "__code__"):
        captured = tuple(cell.cell_contents for cell in value.__closure__ or ())
        return _essence((value.__code__, value.__defaults__, captured), depth - 1)
    return getattr(value, "__qualname__", type(value).__qualname__)
