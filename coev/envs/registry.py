"""Names to games."""

from collections.abc import Callable
from typing import Any, TypeAlias

from coev.envs.base import Game
from coev.envs.gin_rummy.game import RULE_SETS, GinRummy
from coev.support.errors import unknown
from coev.support.settings import split_spec

GameSpec: TypeAlias = str | Game | Callable[[], Any]


def load_game(spec: GameSpec) -> Game:
    """`spec` is a name, which may carry settings: `gin-standard:knock_limit=7`."""
    if isinstance(spec, Game):
        return spec
    name, settings = split_spec(str(spec))
    if name.lower() in RULE_SETS:
        return GinRummy(RULE_SETS[name.lower()].parse(settings, name))
    raise unknown("game", name, RULE_SETS)
