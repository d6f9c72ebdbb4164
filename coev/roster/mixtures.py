"""Mixtures as text, and on disk."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from coev.agents.program import is_command
from coev.support.errors import CoevError
from coev.support.files import expand_home, write_json
from coev.support.settings import split_unless_path
from coev.support.stored import read_stored

PREFIX = "mix:"
MIXTURE_FILE = "mixture.json"  # The agent of a league's folder.
_OPTION = r"\w+=(\w+|\d*\.\d+)"


class _Stored(BaseModel):
    format: Literal["coev-mixture/1"] = "coev-mixture/1"
    agents: dict[str, float]


def parse_mixture(spec: str) -> list[tuple[str, float]]:
    """`"mix:3*ace+gold"` gives `[("ace", 3), ("gold", 1)]`."""
    members = []
    terms = re.sub(r"(?i)((?:^|\+)\s*[\d.]+e)\+", r"\1", spec.strip()[len(PREFIX) :])  # 1e+2 is one weight.
    for term in terms.split("+"):
        weight, _, name = term.partition("*") if "*" in term else ("1", "", term)
        try:
            members.append((name.strip(), float(weight)))
        except ValueError:
            name = ""
        if not name.strip():
            raise CoevError(f'{spec}: write a mixture as {PREFIX}3*A+1*B; found "{term}"')
    return members


def write_mixture(file: Path, weights: Mapping[str, float]) -> None:
    """Paths are stored from the file's folder, so that it can be moved with them."""
    agents = {}
    for spec, weight in weights.items():
        name = spec if is_command(spec) else split_unless_path(spec)[0]
        if (path := expand_home(name)).is_file() or any(path.glob("*.safetensors")):
            agents[f"./{os.path.relpath(path.resolve(), file.parent.resolve())}{spec.strip()[len(name) :]}"] = weight
        else:
            agents[spec.strip()] = weight
    write_json(file, _Stored(agents=agents).model_dump())


def read_mixture(file: Path) -> list[tuple[str | Path, float]]:
    """Each agent is a checkpoint or a name, with plain options, since anything else could run a stranger's code."""
    members: list[tuple[str | Path, float]] = []
    for spec, weight in read_stored(file, _Stored).agents.items():
        if not (parts := re.fullmatch(rf"(\./[^:]*|\w+)(:{_OPTION}(,{_OPTION})*)?", spec)):
            raise CoevError(
                f'{file}: names "{spec}", and a file runs no code. If you trust it, write the agents as {PREFIX}3*A+1*B'
            )
        if not spec.startswith("./"):
            members.append((spec, weight))
        elif (path := file.parent / parts[1]).suffix == ".json" or (path / MIXTURE_FILE).exists():
            raise CoevError(f'{file}: names "{spec}", which is a mixture too; list its agents instead')
        else:
            members.append((f"{path.absolute()}{parts[2]}" if parts[2] else path, weight))
    return members
