"""`cfr`: the average policy of OpenSpiel's CFR+ (Tammelin, 2014), which approaches a Nash equilibrium."""

import hashlib
from collections.abc import Mapping
from contextlib import suppress
from importlib.metadata import version
from typing import Annotated, Self

import numpy as np
from platformdirs import user_cache_path
from pydantic import Field

from coev.agents.tabular import TabularAgent, listed
from coev.games.base import Game
from coev.support.arrays import Floats
from coev.support.errors import CoevError
from coev.support.files import read_json, write_json
from coev.support.optional import require
from coev.support.settings import Count, Settings

_FORMAT = "coev-cfr/1"


class CfrOptions(Settings):
    iterations: Annotated[Count, Field(le=1_000_000)] = 500


class CfrAgent(TabularAgent):
    @classmethod
    def from_options(cls, game: Game, options: Mapping[str, str]) -> Self:
        return cls("cfr", game, _table(CfrOptions.parse(options, "cfr"), game))


def _table(options: CfrOptions, game: Game) -> Floats:
    """Solving takes seconds and always gives the same table, so it is kept in the user's cache folder."""
    if not (text := listed(game, "cfr")[0].text):  # Nothing tells it from another game of its name.
        return _solve(game, options.iterations)
    stem = text if text.isidentifier() else hashlib.sha256(text.encode()).hexdigest()[:16]
    name = f"{stem}-{options.iterations}-{version('open_spiel')}.json"
    path = user_cache_path("coev") / "cfr" / name
    try:
        table = np.array(read_json(path, _FORMAT)["table"])
    except CoevError:
        table = _solve(game, options.iterations)
        with suppress(OSError, CoevError):  # A read-only home costs only time.
            path.parent.mkdir(parents=True, exist_ok=True)
            write_json(path, {"format": _FORMAT, "table": table.tolist()})
    return table


def _solve(game: Game, iterations: int) -> Floats:
    spiel, tree = listed(game, "cfr")
    if not spiel.rules.get_type().provides_information_state_string:
        raise CoevError(f"cfr needs names for the information states, and {game.name} has none")
    solver = require("pyspiel", "the agent cfr").CFRPlusSolver(spiel.rules)
    for _ in range(iterations):
        solver.evaluate_and_update_policy()
    average = solver.tabular_average_policy().policy_table()
    table = np.zeros((len(tree.states.names), game.num_actions))
    for row, state in enumerate(tree.states.names):
        for action, probability in average[state]:
            table[row, action] = probability
    return table
