"""What a function's compiled code reads and changes. It is the code that runs, whatever its file now says."""

import dis
from collections.abc import Iterator
from functools import lru_cache
from types import CodeType
from typing import Any, NamedTuple

_LOADS = {"LOAD_GLOBAL", "LOAD_NAME", "LOAD_DEREF"}
_ATTRIBUTE_LOADS = {"LOAD_ATTR", "LOAD_METHOD"}
_CHANGING_METHODS = {
    *("add", "append", "appendleft", "clear", "discard", "extend", "fill", "insert"),
    *("pop", "popitem", "popleft", "remove", "reverse", "setdefault", "sort", "update"),
}


class Reading(NamedTuple):
    """Of one function, with those nested in it."""

    instructions: list[Any]  # With no line numbers or docstrings, so that comments and layout change nothing.
    variables: dict[str, set[str | None]]  # Globals and captured ones, each with the attributes read; None if whole.
    attributes: set[str]  # All that are read, of anything.
    imports: list[str]  # With a leading dot for each level.
    changed: set[str]  # Variables, and attributes as `.name`, that it changes in place or binds anew.
    changed_on_self: set[str]  # Attributes that a method other than `__init__` binds.


@lru_cache(maxsize=4096)
def read_code(code: CodeType) -> Reading:
    reading = Reading([], {}, set(), [], set(), set())
    for part in _with_nested(code):
        steps = [step for step in dis.get_instructions(part) if step.opname != "EXTENDED_ARG"]
        reading.instructions.append([(step.opname, _argument(step.argval)) for step in steps])
        for at, (step, following) in enumerate(zip(steps, [*steps[1:], steps[-1]], strict=True)):
            attribute = following.argval if following.opname in _ATTRIBUTE_LOADS else None
            if step.opname in _LOADS:
                reading.variables.setdefault(step.argval, set()).add(attribute)
            elif step.opname in _ATTRIBUTE_LOADS or step.opname == "IMPORT_FROM":
                reading.attributes.add(step.argval)
            elif step.opname == "IMPORT_NAME":
                reading.imports.append("." * steps[at - 2].argval + step.argval)
            _note_change(part, steps, at, attribute, reading)
    return reading


def _note_change(
    code: CodeType, steps: list[dis.Instruction], at: int, attribute: str | None, reading: Reading
) -> None:
    step = steps[at]
    if step.opname == "STORE_GLOBAL" or (step.opname == "STORE_DEREF" and step.argval in code.co_freevars):
        reading.changed.add(step.argval)
    elif step.opname in ("STORE_ATTR", "STORE_SUBSCR"):
        target = [earlier for earlier in steps[:at] if _begin_together(earlier, step)]
        if step.opname == "STORE_SUBSCR":
            reading.changed.update(filter(None, map(_name_loaded, target)))
        elif not any(earlier.argval == "self" for earlier in target):
            reading.changed.add(f".{step.argval}")
        elif code.co_name not in ("__init__", "__post_init__"):
            reading.changed_on_self.add(f".{step.argval}")
    elif attribute in _CHANGING_METHODS and (name := _name_loaded(step)):
        reading.changed.add(name)


def _name_loaded(step: dis.Instruction) -> str | None:
    return step.argval if step.opname in _LOADS else f".{step.argval}" if step.opname in _ATTRIBUTE_LOADS else None


def _begin_together(one: dis.Instruction, other: dis.Instruction) -> bool:
    """In `table[key] = value`, the load of `table` and the store begin at one place in the source."""
    here, there = one.positions, other.positions
    return bool(here and there and (here.lineno, here.col_offset) == (there.lineno, there.col_offset))


def _with_nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _with_nested(constant)


def _argument(value: Any) -> Any:
    if isinstance(value, frozenset):  # Its order differs from one process to the next.
        return sorted(map(repr, value))
    return value.co_name if isinstance(value, CodeType) else value
