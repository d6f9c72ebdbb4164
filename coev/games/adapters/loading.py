"""Finds other libraries' games, and gives each its adapter."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import pettingzoo
from pettingzoo.env_registry.exceptions import FailedToImport
from pettingzoo.utils.wrappers import OrderEnforcingWrapper

from coev.games.adapters.generators import lent
from coev.games.adapters.openspiel import OpenSpielGame, is_openspiel
from coev.games.adapters.pettingzoo import PettingZooGame
from coev.games.base import Game
from coev.support.errors import CoevError, unknown


def adapt(env: Any, env_fn: Callable[[], Any], label: str, settings: dict[str, Any]) -> Game:
    """`env` is what `env_fn` returned."""
    if is_openspiel(env):
        return OpenSpielGame(env, env_fn, settings)
    if not isinstance(env, pettingzoo.AECEnv | pettingzoo.ParallelEnv):
        raise CoevError(
            f"{label} must return a PettingZoo AECEnv or ParallelEnv, or a pyspiel.Game, not a {type(env).__name__}"
        )
    with lent() as loan:
        another = env_fn()
    if env.unwrapped is another.unwrapped:
        raise CoevError(f"{label} returns the same env each time; games run side by side, so make a new one")
    another.close()
    return _compiled_game(env) or PettingZooGame(env_fn, env, settings, draws_when_made=loan.drawn_from)


def _compiled_game(env: Any) -> Game | None:
    """An env that is only a face of a batched game gives it as `compiled_game`. A wrapper or subclass may alter it."""
    inner = env.env if type(env) is OrderEnforcingWrapper else env
    return inner.compiled_game if "compiled_game" in vars(type(inner)) else None


def registered_env(name: str, settings: dict[str, Any], other_names: Iterable[str]) -> Callable[[], Any]:
    """By its PettingZoo id, in which the namespace may be left out, and the version may follow `_` or `-`."""
    ids = {}
    for kind, registry in (("parallel", pettingzoo.parallel_registry), ("aec", pettingzoo.aec_registry)):
        for entry in registry.values():
            for form in (entry.id, entry.id.rpartition("/")[2]):
                ids[form] = ids["_v".join(form.rsplit("-v", 1))] = kind, entry
    if name in ids:
        return partial(_make_registered, *ids[name], settings)
    if name.endswith(".py"):
        raise CoevError(f"{name}: name the function that makes the env too, as in {name}:env")
    raise unknown("game", name, ids if "/" in name or name[-1:].isdigit() else other_names)


def _make_registered(kind: Any, entry: Any, settings: dict[str, Any]) -> Any:
    """Worker processes are sent this by name, with its arguments."""
    try:
        return pettingzoo.make(kind, entry, **settings)
    except FailedToImport as error:
        raise error.__cause__ or error from None
