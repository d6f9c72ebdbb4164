"""Digests of a user's code and of all that it reaches: helpers, classes, constants and captured values.

Installed libraries count by name alone, as do objects of theirs that hold no plain data, such as loggers and random
generators. A value that the code itself changes, such as a counter or a cache, counts as this process first saw it.
"""

import dataclasses
import hashlib
import importlib
import importlib.metadata
import importlib.util
import re
import sys
from argparse import Namespace
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from enum import Enum
from functools import cache, cached_property, partial
from numbers import Number
from pathlib import PurePath
from types import FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np
from gymnasium import Space
from pydantic import BaseModel

from coev.support.bytecode import Reading, read_code

_PLAIN = (type(None), Number, str, bytes, bytearray, range, slice, PurePath, re.Pattern, np.dtype, np.bool_, Space)
_DEEPEST = 60
_first_seen: dict[tuple[int, str], tuple[Any, str]] = {}  # Each holds its owner, so that no other gets the same id.


def fingerprint(value: Any) -> dict[str, str]:
    """A digest for each named part that `value` reaches. That of `value` itself has an empty name."""
    survey = _Walk(None)
    survey.essence(value)
    return _Walk(survey).parts_of(value)


def note_initial_state(value: Any) -> None:
    """Call before a user's code first runs, so that what it changes as it runs is seen as it was written."""
    fingerprint(value)


def named_with_digest(value: Any) -> str:
    """Text stays as it is. An object gets its name, and a digest that tells it from others of that name."""
    return value if isinstance(value, str) else f"{name_of(value)}#{joined(fingerprint(value))[:8]}"


def joined(parts: Mapping[str, str]) -> str:
    """One digest for a whole fingerprint."""
    return _digest(sorted(parts.items()))


def name_of(value: Any) -> str:
    named = value.func if isinstance(value, partial) else value
    return getattr(named, "__qualname__", type(named).__qualname__)


class _Walk:
    def __init__(self, survey: "_Walk | None") -> None:
        """`survey` is an earlier walk, which found what the code changes."""
        self.changed: set[str] = set()
        self.changed_on_self: set[str] = set()
        self._survey = survey
        self._parts: dict[str, list[Any]] = {}
        self._seen: dict[Any, tuple[Any, Any]] = {}
        self._depth = 0

    def parts_of(self, value: Any) -> dict[str, str]:
        self._parts[""] = [self.essence(value)]
        return {name: _digest(part) for name, part in self._parts.items()}

    def essence(self, value: Any) -> Any:
        """What stays the same each time that a script is run."""
        if isinstance(value, Enum):
            return value.name, self.essence(value.value)
        if isinstance(value, _PLAIN):
            return hex(value) if type(value) is int else repr(value)  # Python refuses to print a long integer.
        if id(value) in self._seen:
            return self._seen[id(value)][1]
        if self._depth > _DEEPEST:
            return "..."
        self._seen[id(value)], self._depth = (value, "..."), self._depth + 1
        self._seen[id(value)] = value, (found := _digest(self._essence(value)))
        self._depth -= 1
        return found

    def _essence(self, value: Any) -> Any:
        torch = sys.modules.get("torch")
        if isinstance(value, FunctionType) and _is_users(value.__globals__.get("__name__")):
            return self._part(value.__qualname__, lambda: self._function(value))
        if isinstance(value, type):
            return (
                self._part(value.__name__, lambda: self._class(value))
                if _is_users(value.__module__)
                else name_of(value)
            )
        if isinstance(value, ModuleType):
            return self._module(value, ())
        if torch and isinstance(value, torch.Tensor):
            return self.essence(value.detach().cpu().to_dense().double().numpy())
        if isinstance(value, np.ndarray):
            return value.shape, self.essence(value.tolist()) if value.dtype.hasobject else _digest_of(value.tobytes())
        if torch and isinstance(value, torch.nn.Module):
            settings = [
                (type(part), {name: one for name, one in vars(part).items() if name[0] != "_" and name != "training"})
                for part in value.modules()
                if _is_users(type(part).__module__)
            ]
            return self._stateful(value, ".parameters", (settings, dict(value.state_dict())))
        if isinstance(value, Mapping) and value is not sys.modules and type(value).__module__ != "os":
            return sorted(_digest([self.essence(key), self.essence(item)]) for key, item in list(value.items()))
        if isinstance(value, set | frozenset):
            return sorted(self.essence(item) for item in value)
        if isinstance(value, list | tuple | deque):
            return [self.essence(item) for item in list(value)]
        if (inner := _inner_parts(value)) is not None:
            return self.essence(inner)
        return self._instance(value)

    def _part(self, name: str, describe: Callable[[], Any]) -> tuple[str, int]:
        """Filed under its own name, so that a change can be reported by that name."""
        alike = self._parts.setdefault(name, [])
        alike.append(None)
        place = len(alike) - 1
        alike[place] = describe()
        return name, place

    def _function(self, function: FunctionType) -> Any:
        reading = read_code(function.__code__)
        self.changed |= reading.changed
        self.changed_on_self |= reading.changed_on_self
        cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
        for name, cell in cells.items():
            with suppress(ValueError):  # It has no value yet.
                self._variable(cell, name, cell.cell_contents, reading)
        for name in reading.variables:
            if name not in cells and name in function.__globals__ and not name.startswith("__"):
                self._variable(function.__globals__, name, function.__globals__[name], reading)
        imported = [_imported(name, function.__globals__.get("__package__")) for name in reading.imports]
        modules = [self._module(module, reading.attributes) for module in imported if module]
        return reading.instructions, modules, self.essence([function.__defaults__, function.__kwdefaults__])

    def _variable(self, owner: Any, name: str, value: Any, reading: Reading | None = None) -> None:
        used = reading.variables.get(name, {None}) if reading else {None}
        if isinstance(value, ModuleType):
            self._part(name, lambda: self._module(value, reading.attributes if reading else ()))
        elif isinstance(value, Namespace | SimpleNamespace) and None not in used:  # Other flags do not matter.
            for field in sorted(filter(None, used)):
                self._variable(value, f".{field}", getattr(value, field, None))
        elif (id(owner), name) not in self._seen:
            self._seen[id(owner), name] = owner, None
            self._part(name.lstrip("."), lambda: self._stateful(owner, name, value))

    def _stateful(self, owner: Any, name: str, value: Any, changed: bool = False) -> Any:
        if self._survey is None or not (changed or name in self._survey.changed):
            return self.essence(value)
        if (key := (id(owner), name)) not in _first_seen:
            _first_seen[key] = owner, ""
            _first_seen[key] = owner, _digest(_Walk(self._survey).parts_of(value))
        return _first_seen[key][1]

    def _module(self, module: ModuleType, attributes: Iterable[str]) -> str:
        """Of a module of the user's, the `attributes` that it has, or else all of it."""
        key = (id(module), *sorted(attributes))
        if not _is_users(module.__name__):
            return module.__name__
        if key not in self._seen:
            self._seen[key], members = (module, None), vars(module)
            for name in [name for name in key[1:] if name in members] or [name for name in members if name[0] != "_"]:
                if isinstance(members[name], ModuleType):
                    self._module(members[name], attributes)
                else:
                    self._variable(members, str(name), members[name])
        return "module"

    def _class(self, kind: type) -> Any:
        members = {
            name: self._stateful(kind, f".{name}", member)
            for name, member in list(vars(kind).items())
            if (not name.startswith("__") or isinstance(member, FunctionType)) and name != "_abc_impl"
        }
        return self.essence(kind.__bases__), sorted(members.items())

    def _instance(self, value: Any) -> Any:
        kind = type(value)
        if kind.__module__.startswith("coev."):  # Not by its name, which a later release may change.
            return self.essence(value.sources()) if hasattr(value, "sources") else None
        holds_data = dataclasses.is_dataclass(value) or isinstance(value, Namespace | SimpleNamespace | BaseModel)
        if not (holds_data or _is_users(kind.__module__)):
            return name_of(value) if callable(value) else kind.__qualname__
        slots = {name: getattr(value, name, None) for name in getattr(kind, "__slots__", ()) if name[:2] != "__"}
        fields = slots | dict(getattr(value, "__dict__", {}))
        changing = self._survey.changed | self._survey.changed_on_self if self._survey else set()
        state = {name: fields.pop(name) for name in list(fields) if f".{name}" in changing}
        return self.essence(kind), self.essence(fields), self._stateful(value, "", state, changed=bool(changing))


def _inner_parts(value: Any) -> Any:
    """What a wrapper of a function is made of, or None if `value` is no wrapper."""
    if isinstance(value, partial):
        return value.func, value.args, value.keywords
    if isinstance(value, MethodType):
        return value.__func__, value.__self__
    if isinstance(value, property):
        return value.fget, value.fset
    if isinstance(value, cached_property):
        return value.func
    if isinstance(value, staticmethod | classmethod):
        return value.__func__
    return getattr(value, "__dict__", {}).get("__wrapped__") if callable(value) else None


def _imported(name: str, package: str | None) -> ModuleType | None:
    """The module of an import inside a function, if it is the user's. A library is not imported early."""
    with suppress(ImportError):
        name = importlib.util.resolve_name(name, package)
        if _is_users(name):
            return importlib.import_module(name)
    return None


def _is_users(module: str | None) -> bool:
    package = (module or "__main__").partition(".")[0]
    if package == "coev" or package in sys.stdlib_module_names:
        return False
    try:
        spec = getattr(sys.modules[package], "__spec__", None)
    except KeyError:
        spec = importlib.util.find_spec(package)
    home = PurePath((spec and (spec.origin or next(iter(spec.submodule_search_locations or ()), ""))) or "")
    return not {"site-packages", "dist-packages"} & set(home.parts) or package in _installed_from_folders()


@cache
def _installed_from_folders() -> set[str]:
    """The packages that `pip install .` put in place, which are the user's own."""
    local = [
        one for one in importlib.metadata.distributions() if "dir_info" in (one.read_text("direct_url.json") or "")
    ]
    return {file.parts[0].removesuffix(".py") for one in local for file in one.files or ()}


def _digest(essence: Any) -> str:
    return _digest_of(repr(essence).encode(errors="backslashreplace"))


def _digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
