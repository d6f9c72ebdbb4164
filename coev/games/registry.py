"""Names, references and env functions to games."""

import inspect
import json
from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import pettingzoo
from pettingzoo.env_registry.exceptions import FailedToImport
from pettingzoo.utils.wrappers import OrderEnforcingWrapper

from coev.classics import in_a_row
from coev.envs import gin_rummy
from coev.games.adapters.openspiel import PREFIX, load_openspiel
from coev.games.adapters.pettingzoo import PettingZooGame
from coev.games.base import Game
from coev.gin_rummy.game import RULE_SETS, GinRummy
from coev.support.errors import CoevError, unknown
from coev.support.optional import not_installed
from coev.support.references import is_reference, resolve
from coev.support.settings import split_spec

GameSpec: TypeAlias = str | Game | Callable[[], Any]

_BUILT_IN: dict[str, Callable[[], Game]] = {
    "tictactoe": in_a_row.tictactoe,
    "connect_four": in_a_row.connect_four,
    "leduc": partial(load_openspiel, "leduc_poker"),
}


def load_game(spec: GameSpec) -> Game:
    """`spec` is a function that returns a PettingZoo env, or text.

    Text is a built-in name, a PettingZoo id, `module:function` or `file.py:function`, any of which may carry
    settings (`gin-standard:knock_limit=7`), or one of OpenSpiel's game strings after `openspiel:`.
    """
    if isinstance(spec, Game):
        return spec
    if callable(spec):
        return _from_function(spec, getattr(spec, "__name__", "env_fn"), {})
    if not isinstance(spec, str):
        raise CoevError(f"a game is a name or a function that returns a PettingZoo env, not a {type(spec).__name__}")
    if spec.strip().lower().startswith(PREFIX):
        return load_openspiel(spec.strip()[len(PREFIX) :])
    name, options = split_spec(spec)
    word = name.lower()
    if word in RULE_SETS:
        return GinRummy(RULE_SETS[word].parse(options, name))
    if word in _BUILT_IN:
        if options:
            raise CoevError(f'{word} has no settings; found "{", ".join(options)}"')
        return _BUILT_IN[word]()
    settings = {key: _literal(text) for key, text in options.items()}
    if is_reference(name) and word.partition(":")[0] not in RULE_SETS | _BUILT_IN:
        _check_call(resolve(name), name, settings)
        return _from_function(partial(_call_reference, name, settings), name, settings)
    kind, env_id = _pettingzoo_id(name)
    return _from_function(partial(_make_registered, kind, pettingzoo.spec(kind, env_id), settings), name, settings)


def _from_function(env_fn: Callable[[], Any], label: str, settings: dict[str, Any]) -> Game:
    _check_call(env_fn, label, {})
    try:
        env, another = env_fn(), env_fn()
    except ModuleNotFoundError as error:
        raise not_installed(error, label) from None
    except TypeError as error:
        if any(f"'{key}'" in str(error) for key in settings):
            raise CoevError(f"{label}: {error}") from None
        raise
    if not isinstance(env, pettingzoo.AECEnv | pettingzoo.ParallelEnv):
        raise CoevError(f"{label} must return a PettingZoo AECEnv or ParallelEnv, not a {type(env).__name__}")
    if env.unwrapped is another.unwrapped:
        raise CoevError(f"{label} returns the same env each time; games run side by side, so make a new one")
    another.close()
    return _own_gin(env) or PettingZooGame(env_fn, env, settings)


def _own_gin(env: Any) -> Game | None:
    """Our Gin Rummy env, where nothing alters it, is a face of the compiled game that `gold` plays."""
    inner = env.env if type(env) is OrderEnforcingWrapper else env
    if type(inner) is not gin_rummy.raw_env:
        return None
    rows, columns = env.observation_space(env.possible_agents[0])["observation"].shape
    return inner.game if rows * columns == inner.game.observation_size else None


def _check_call(function: Any, label: str, settings: dict[str, Any]) -> None:
    try:
        inspect.signature(function).bind(**settings)
    except TypeError as error:
        raise CoevError(f"{label} cannot be called to make an env: {error}") from None


def _literal(text: str) -> Any:
    """A number or a truth value where the text reads as one."""
    try:
        return json.loads(text.lower() if text.lower() in ("true", "false") else text)
    except json.JSONDecodeError:
        return text


def _pettingzoo_id(name: str) -> tuple[Any, str]:
    """The namespace may be left out, and the version may follow `_` or `-`."""
    ids = {}
    for kind, registry in (("parallel", pettingzoo.parallel_registry), ("aec", pettingzoo.aec_registry)):
        for entry in registry.values():
            for form in (entry.id, entry.id.rpartition("/")[2]):
                ids[form] = ids["_v".join(form.rsplit("-v", 1))] = kind, entry.id
    if name in ids:
        return ids[name]
    if name.endswith(".py"):
        raise CoevError(f"{name}: name the function that makes the env too, as in {name}:env")
    raise unknown("game", name, ids if "/" in name or name[-1:].isdigit() else RULE_SETS | _BUILT_IN)


# Worker processes are sent these two by name, with their arguments.


def _call_reference(reference: str, settings: dict[str, Any]) -> Any:
    return resolve(reference)(**settings)


def _make_registered(kind: Any, entry: Any, settings: dict[str, Any]) -> Any:
    try:
        return pettingzoo.make(kind, entry, **settings)
    except FailedToImport as error:
        raise error.__cause__ or error from None
