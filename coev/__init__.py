"""Train game-playing agents against a rising curriculum of opponents, and grade them honestly.

The names here, and those listed in docs/api.md, are the public interface. The rest is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from coev.roster.grading import evaluate
    from coev.roster.loading import load_agent
    from coev.roster.player import make_player
    from coev.support.errors import CoevError
    from coev.training.config import CoevConfig
    from coev.training.trainer import train

__all__ = ["CoevConfig", "CoevError", "evaluate", "load_agent", "make_player", "train"]

# Imported on first use: torch and numba take seconds to load, and `coev --help` needs neither.
_HOMES = {
    "CoevConfig": "coev.training.config",
    "CoevError": "coev.support.errors",
    "evaluate": "coev.roster.grading",
    "load_agent": "coev.roster.loading",
    "make_player": "coev.roster.player",
    "train": "coev.training.trainer",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("coev")
    if name not in _HOMES:
        raise AttributeError(f"module 'coev' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
