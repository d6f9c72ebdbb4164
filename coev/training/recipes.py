"""Recipes: a config's fields in a TOML file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from coev.curriculum.schedule import Schedule
from coev.support.errors import CoevError
from coev.support.files import read_toml
from coev.support.settings import lower_keys


def read_recipe(path: Path) -> dict[str, Any]:
    if not (table := read_toml(path)):  # A failed copy must not pass for a wish to train the defaults.
        raise CoevError(f"{path}: sets no field; to train with the defaults, give no recipe")
    return written_out(table, path.parent)


def written_out(table: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """`table` with its short forms as tables, so that others can be laid over it field by field.

    `network` may be a kind alone, and `curriculum` the path of a schedule, relative to `folder`.
    """
    fields = lower_keys(table)
    if isinstance(network := fields.get("network"), str) or callable(network):
        fields["network"] = {"kind": network}
    if isinstance(name := fields.get("curriculum"), str | Path):
        written = read_toml(path := folder / Path(name).expanduser())
        fields["curriculum"] = Schedule.parse(written, path).model_dump()
        if stand_in := fields["curriculum"]["stand_in"]:  # Its defaults depend on the game, which is not yet known.
            stand_in["network"] = lower_keys(lower_keys(written)["stand_in"]).get("network")
    return fields
