"""Recipes: a config's fields in a TOML file."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from coev.curriculum.schedule import Schedule
from coev.support.errors import CoevError
from coev.support.files import expand_home, read_toml
from coev.support.settings import lower_keys

STORED_DEFAULTS = {"algo": "ppo"}  # What a recipe or grid means by leaving these out, whatever a config now does.
# The fields that name a user's code as `file.py:Name`. Games and agents are found from the working folder alone.
_OWN_CODE = [("network", "kind"), ("algo",), ("extra_loss",), ("callbacks",), ("curriculum", "pool", "sampling")]


def read_recipe(path: Path) -> dict[str, Any]:
    if not (table := read_toml(path)):  # A failed copy must not pass for a wish to train the defaults.
        raise CoevError(f"{path}: sets no field; to train with the defaults, give no recipe")
    return written_out(table, path.parent)


def written_out(table: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """`table` with its short forms as tables, so that others can be laid over it field by field.

    `network` may be a kind alone, and `curriculum` the path of a schedule, relative to `folder`. Files of the user's
    code that are in `folder` get their paths from the working folder.
    """
    fields = lower_keys(table)
    if isinstance(network := fields.get("network"), str) or callable(network):
        fields["network"] = {"kind": network}
    fields = with_code_in(fields, folder, Path())
    if isinstance(name := fields.get("curriculum"), str | Path):
        written = read_toml(path := folder / expand_home(name))
        fields["curriculum"] = Schedule.parse(written, path).model_dump()
        fields |= with_code_in({"curriculum": fields["curriculum"]}, path.parent, Path())
        if stand_in := fields["curriculum"]["stand_in"]:  # Its defaults depend on the game, which is not yet known.
            stand_in["network"] = lower_keys(lower_keys(written)["stand_in"]).get("network")
    return fields


def with_code_in(fields: Mapping[str, Any], folder: Path, start: Path) -> dict[str, Any]:
    """`fields`, in which each `file.py:Name` that is found from `folder` has its path from `start`."""

    def moved(value: Any, route: tuple[str, ...]) -> Any:
        if isinstance(value, Mapping) and route:
            table = lower_keys(value)
            return table | {route[0]: moved(table[route[0]], route[1:])} if route[0] in table else value
        if isinstance(value, list) and not route:
            return [moved(item, route) for item in value]
        file, _, name = value.strip().rpartition(":") if isinstance(value, str) and not route else ("", "", "")
        if file.endswith(".py") and not Path(file).is_absolute() and os.path.isfile(folder / file):  # noqa: PTH113
            return f"{os.path.relpath((folder / file).resolve(), start.resolve())}:{name}"
        return value

    fields = dict(fields)
    for route in _OWN_CODE if folder.resolve() != start.resolve() else ():
        fields = moved(fields, route)
    return fields
