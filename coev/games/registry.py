"""Names, references and functions to games. This is the one place that knows which games come with coev."""

import inspect
import json
import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, TypeAlias

from coev.games.adapters.generators import lent
from coev.games.adapters.loading import adapt, registered_env
from coev.games.adapters.openspiel import PREFIX, OpenSpielGame, is_openspiel, load_openspiel
from coev.games.base import Game
from coev.games.teams import with_teams
from coev.support.errors import CoevError
from coev.support.fingerprints import note_initial_state
from coev.support.optional import not_installed
from coev.support.references import Remade, is_reference, refusing_exit, resolve
from coev.support.settings import split_spec

GameSpec: TypeAlias = str | Game | Callable[[], Any]

_BUILT_IN = {
    "gin": "coev.gin_rummy.game:Gin",
    "gin-standard": "coev.gin_rummy.game:GinStandard",
    "tictactoe": "coev.classics.in_a_row:TicTacToe",
    "connect_four": "coev.classics.in_a_row:ConnectFour",
    "leduc": "coev.classics.leduc:Leduc",
}
_WITHDRAWN_GIN = re.compile(r"(classic/)?gin_rummy([_-]v\d+)?|pettingzoo\.classic\.(rlcard_envs\.)?gin_rummy\w*:\w+")


def built_in_games() -> dict[str, type[Game]]:
    return {name: resolve(reference) for name, reference in _BUILT_IN.items()}


def load_game(spec: GameSpec) -> Game:
    """The game that `spec` names.

    `spec` is a `Game`, a class or function that makes one, a PettingZoo env or a `pyspiel.Game`, or text. Text is a
    built-in name, a PettingZoo id, `module:Name` or `file.py:Name`, any of which may carry settings
    (`gin-standard:knock_limit=7`), or one of OpenSpiel's game strings after `openspiel:`.
    """
    with refusing_exit():
        return with_teams(_load(spec), None)


def declarations(spec: GameSpec) -> Game | type[Game]:
    """Where a config finds the defaults, networks and rewards of its game. A PettingZoo env declares none.

    Nor does a game that cannot be loaded, which the run reports when it starts.
    """
    with suppress(Exception, SystemExit):
        if isinstance(spec, Game):
            return spec
        if isinstance(spec, str):
            name, options = split_spec(spec)
            if spec.strip().lower().startswith(PREFIX):
                return _load(spec)
            if name.lower() in _BUILT_IN:
                built_in = resolve(_BUILT_IN[name.lower()])
                return _load(spec) if options or issubclass(built_in, OpenSpielGame) else built_in
            if not _is_own(name):
                return Game
            spec = _maker(name, options)
        with lent():
            if isinstance(made := _make(spec, "", {}), Game):
                return made
            if is_openspiel(made):
                return OpenSpielGame(made)
            made.close()
    return Game


def source_of(spec: GameSpec) -> Any:
    """The user's function, class or object that `spec` stands for, if there is one."""
    if not isinstance(spec, str):
        return spec
    name = split_spec(spec)[0]
    return resolve(name) if _is_own(name) else None


def _load(spec: GameSpec) -> Game:
    if isinstance(spec, Game):
        return spec
    if callable(spec):
        return _from_function(spec, getattr(spec, "__name__", "env_fn"), {})
    if not isinstance(spec, str):
        raise CoevError(f"a game is a name or a function that returns a PettingZoo env, not a {type(spec).__name__}")
    if spec.strip().lower().startswith(PREFIX):
        return load_openspiel(spec.strip()[len(PREFIX) :])
    name, options = split_spec(spec)
    if name.lower() in _BUILT_IN:
        game = resolve(_BUILT_IN[name.lower()])
        if options and not inspect.signature(game).parameters:
            raise CoevError(f'{name.lower()} has no settings; found "{", ".join(options)}"')
        return game.from_options(options)
    settings = _literals(options)
    try:
        function = _maker(name, options) if _is_own(name) else registered_env(name, settings, _BUILT_IN)
    except CoevError:
        if not _WITHDRAWN_GIN.fullmatch(name):
            raise
        raise CoevError(
            f'{name} is no longer in PettingZoo; use the game "gin", which has the same rules and observations, '
            "is compiled, and comes with experts"
        ) from None
    return _from_function(function, name, settings)


def _is_own(name: str) -> bool:
    return is_reference(name) and f"{name.lower().partition(':')[0]}:" not in (
        PREFIX,
        *(f"{one}:" for one in _BUILT_IN),
    )


def _maker(reference: str, options: dict[str, str]) -> Callable[[], Any]:
    named = Remade(partial(resolve, reference))  # Resolved once, so that an edit cannot change a game in play.
    note_initial_state(found := named.value)
    if isinstance(found, Game) and not options:
        return lambda: found
    _check_call(found, reference, settings := _literals(options))
    return partial(_call_reference, named, settings)


def _call_reference(named: Remade, settings: dict[str, Any]) -> Any:
    """Worker processes are sent this by name, with its arguments."""
    found = named.value
    return found.from_options(settings) if inspect.isclass(found) and issubclass(found, Game) else found(**settings)


def _from_function(function: Callable[[], Any], label: str, settings: dict[str, Any]) -> Game:
    with lent():
        made = _make(function, label, settings)
        return made if isinstance(made, Game) else adapt(made, function, label, settings)


def _make(function: Callable[[], Any], label: str, settings: dict[str, Any]) -> Any:
    _check_call(function, label, {})
    note_initial_state(function)
    try:
        return function()
    except ModuleNotFoundError as error:
        raise not_installed(error, label) from None
    except TypeError as error:
        if any(f"'{key}'" in str(error) for key in settings):
            raise CoevError(f"{label}: {error}") from None
        raise


def _check_call(function: Any, label: str, settings: dict[str, Any]) -> None:
    try:
        inspect.signature(function).bind(**settings)
    except TypeError as error:
        raise CoevError(f"{label} cannot be called to make an env: {error}") from None


def _literals(options: dict[str, str]) -> dict[str, Any]:
    """Numbers and truth values where the text reads as one."""

    def literal(text: str) -> Any:
        try:
            return json.loads(text.lower() if text.lower() in ("true", "false") else text)
        except (ValueError, RecursionError):
            return text

    return {key: literal(text) for key, text in options.items()}
