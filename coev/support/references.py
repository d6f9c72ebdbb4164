"""`module:function` and `file.py:function`: a user's Python object, named in text."""

import re
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from coev.support.errors import CoevError, unknown
from coev.support.files import expand_home
from coev.support.imports import import_file, import_named
from coev.support.optional import not_installed

_REFERENCE = re.compile(r"(?P<home>.+\.py|\w+(\.\w+)*):(?P<name>\w+(\.\w+)*)")


def is_reference(text: str) -> bool:
    return _REFERENCE.fullmatch(text) is not None


def resolve(reference: str) -> Any:
    """Runs the module once in a process, and again after an edit. An error in it keeps its traceback."""
    home, _, name = reference.rpartition(":")
    file = expand_home(home) if home.endswith(".py") else None
    if file and not file.is_file():
        raise CoevError(f"{file}: no such file")
    try:
        with refusing_exit():
            found = import_file(file) if file else import_named(home)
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


class Remade:
    """Holds what `make` returns. Another process is sent `make`, and calls it for itself."""

    def __init__(self, make: Callable[[], Any]) -> None:
        self._make = make
        self.value = make()

    def __reduce__(self) -> tuple[Any, ...]:
        return Remade, (self._make,)


@contextmanager
def refusing_exit() -> Iterator[None]:
    """A user's code that calls `sys.exit(0)` would end a run as if it had succeeded."""
    try:
        yield
    except SystemExit as error:
        frames = traceback.extract_tb(error.__traceback__)
        where = next(frame for frame in reversed(frames) if not frame.filename.startswith("<frozen"))
        status = "" if error.code is None else repr(error.code)
        raise CoevError(
            f"{where.filename}, line {where.lineno}, called sys.exit({status:.100}) while coev was using it; "
            "return, or raise an error, instead"
        ) from None
