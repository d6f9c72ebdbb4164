"""`module:function` and `file.py:function`: a user's Python object, named in text."""

import hashlib
import importlib.util
import re
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from coev.support.errors import CoevError, unknown
from coev.support.optional import not_installed

_REFERENCE = re.compile(r"(?P<home>.+\.py|\w+(\.\w+)*):(?P<name>\w+(\.\w+)*)")


def is_reference(text: str) -> bool:
    return _REFERENCE.fullmatch(text) is not None


def resolve(reference: str) -> Any:
    """Runs the module, once in a process. An error in the user's own code keeps its traceback."""
    home, _, name = reference.rpartition(":")
    try:
        found = _run_file(Path(home).expanduser()) if home.endswith(".py") else _import(home)
    except ModuleNotFoundError as error:
        raise not_installed(error, reference) from None
    for part in name.split("."):
        if not hasattr(found, part):
            public = [key for key, value in vars(found).items() if callable(value) and not key.startswith("_")]
            raise CoevError(f"{home}: {unknown('name', part, public)}")
        found = getattr(found, part)
    return found


def resolved(given: Any) -> Any:
    """The object itself, or the one that text names."""
    return resolve(given) if isinstance(given, str) else given


def _import(module: str) -> ModuleType:
    if not module.startswith("coev."):
        _search_last(Path.cwd())  # `python -m coev` looks there, and so should the `coev` command.
    return importlib.import_module(module)


def _run_file(path: Path) -> ModuleType:
    if not path.is_file():
        raise CoevError(f"{path}: no such file")
    path = path.resolve()
    # Named after the whole path, so that it shadows no package and no other file of that name.
    name = f"{path.stem}_{hashlib.sha256(bytes(path)).hexdigest()[:8]}"
    if name not in sys.modules:
        _search_last(path.parent)  # Like a script, it may import the files beside it.
        spec: Any = importlib.util.spec_from_file_location(name, path)
        sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(sys.modules[name])
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def _search_last(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
