"""Atomic writes, and reads whose errors name the file."""

import json
import os
import tomllib
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any

from coev.support.errors import CoevError

_DEEPEST = 32
_LONGEST_NUMBER = 100  # Digits.


class WriteError(CoevError, OSError):
    """A file could not be written. What it held before is still there."""


def expand_home(path: str | os.PathLike[str]) -> Path:
    """As a shell does. `Path.expanduser` raises for an unknown user."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def write_atomically(path: Path, content: bytes | str) -> None:
    """A reader, or a crash at any moment, finds the old file or the new one and never a part."""
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.tmp")
    try:
        with draft.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise _cannot_write(path, error) from None
    finally:
        with suppress(OSError):
            draft.unlink()


def _cannot_write(path: Path, error: OSError) -> WriteError:
    failure = WriteError(f"{path}: cannot be written ({error.strerror})")
    failure.strerror = error.strerror
    return failure


def write_json(path: Path, data: Any) -> None:
    write_atomically(path, json.dumps(data, indent=1, allow_nan=False) + "\n")


def make_folder(path: Path) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise CoevError(f"{path}: cannot be made ({error.strerror})") from None


def append_line(path: Path, line: str | None) -> None:
    """In one write, so that the lines of two processes do not mix. With None, only make sure that it could."""
    make_folder(path.parent)
    try:
        with path.open("ab", buffering=0) as file:
            unwritten = b"" if line is None else f"{line}\n".encode()
            while unwritten:  # A disk that fills takes a part, and says why only at the next write.
                unwritten = unwritten[file.write(unwritten) :]
    except OSError as error:
        raise _cannot_write(path, error) from None


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return parse_toml(read_text(path), path)
    except tomllib.TOMLDecodeError as error:
        raise CoevError(f"{path}: not valid TOML: {error}") from None


def parse_toml(text: str, source: object) -> dict[str, Any]:
    """Text that is not TOML raises tomllib's own error. Values past the limits raise one that names `source`."""
    too_deep = CoevError(f"{source}: tables and lists may be nested {_DEEPEST} deep at most")
    too_long = CoevError(f"{source}: a number may have {_LONGEST_NUMBER} digits at most")
    try:
        table = tomllib.loads(text)
    except RecursionError:
        raise too_deep from None
    except ValueError as error:
        raise error if isinstance(error, tomllib.TOMLDecodeError) else too_long from None
    level: list[Any] = [table]
    for _ in range(_DEEPEST):
        if any(isinstance(value, int) and abs(value) >= 10**_LONGEST_NUMBER for value in level):
            raise too_long
        nested = [
            value.values() if isinstance(value, dict) else value for value in level if isinstance(value, dict | list)
        ]
        level = [value for values in nested for value in values]
    if level:
        raise too_deep
    return table


def read_json(path: Path, expected_format: str) -> dict[str, Any]:
    """A stored JSON object whose `format` field is `expected_format`."""
    text = read_text(path)
    try:
        data = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise CoevError(f"{path}: not valid JSON: {error}") from None
    check_format(path, data, expected_format)
    return data


def check_format(path: Path | str, data: Any, expected: str) -> None:
    """Formats are named `kind/version`, such as `coev-result/1`."""
    found = data.get("format") if isinstance(data, dict) else None
    if found == expected:
        return
    kind = expected.partition("/")[0]
    if isinstance(found, str) and found.partition("/")[0] == kind:
        raise CoevError(f"{path}: its format is {found} and this release reads {expected}; upgrade coev")
    raise CoevError(f"{path}: not a {kind} file")


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise CoevError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise CoevError(f"{path}: {error.strerror}") from None
