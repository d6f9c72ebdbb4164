"""Mixtures as text, and on disk."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from coev.support.errors import CoevError
from coev.support.files import write_json
from coev.support.stored import read_stored

PREFIX = "mix:"
MIXTURE_FILE = "mixture.json"  # The agent of a league's folder.


class _Stored(BaseModel):
    format: Literal["coev-mixture/1"] = "coev-mixture/1"
    agents: dict[str, float]


def parse_mixture(spec: str) -> list[tuple[str, float]]:
    """`"mix:3*ace+gold"` gives `[("ace", 3), ("gold", 1)]`."""
    members = []
    for term in spec.strip()[len(PREFIX) :].split("+"):
        weight, _, name = term.partition("*") if "*" in term else ("1", "", term)
        try:
            members.append((name.strip(), float(weight)))
        except ValueError:
            name = ""
        if not name.strip():
            raise CoevError(f'{spec}: write a mixture as {PREFIX}3*A+1*B; found "{term}"')
    return members


def write_mixture(file: Path, weights: Mapping[str | Path, float]) -> None:
    """Paths are stored from the file's folder, so that it can be moved with them."""
    home = file.parent.resolve()
    names = [one if isinstance(one, str) else f"./{os.path.relpath(one.resolve(), home)}" for one in weights]
    write_json(file, _Stored(agents=dict(zip(names, weights.values(), strict=True))).model_dump())


def read_mixture(file: Path) -> list[tuple[str | Path, float]]:
    """Each agent is a checkpoint or a plain name, since anything else could run a stranger's code."""
    members: list[tuple[str | Path, float]] = []
    for name, weight in read_stored(file, _Stored).agents.items():
        if not re.fullmatch(r"\./.*|\w+", name):
            raise CoevError(
                f'{file}: names "{name}", and a file runs no code. If you trust it, write the agents as {PREFIX}3*A+1*B'
            )
        if name.startswith("./") and (name.endswith(".json") or (file.parent / name / MIXTURE_FILE).exists()):
            raise CoevError(f'{file}: names "{name}", which is a mixture too; list its agents instead')
        members.append((file.parent / name if name.startswith("./") else name, weight))
    return members
