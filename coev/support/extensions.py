"""Config fields that take a user's own class or function, or `file.py:Name` for one."""

import inspect
from collections.abc import Callable
from typing import Any

from pydantic import PlainSerializer, PlainValidator

from coev.support.errors import CoevError, blame
from coev.support.fingerprints import name_of, named_with_digest, note_initial_state
from coev.support.references import is_reference, resolved

AS_TEXT = PlainSerializer(named_with_digest, when_used="json-unless-none")


def own_or(*words: str) -> PlainValidator:
    """Takes an object that can be called, a reference to one, or one of `words` in any letter case."""

    def validate(value: Any) -> Any:
        if isinstance(value, str) and value.strip().lower() in words:
            return value.strip().lower()
        if callable(value) or (isinstance(value, str) and is_reference(value.strip())):
            return value.strip() if isinstance(value, str) else value
        choices = "".join(f"'{word}', " for word in words) + "or " * bool(words)
        raise ValueError(f"expected {choices}your own as file.py:Name, not {value!r}")

    return PlainValidator(validate)


def load_function(field: str, given: Any, argument: str) -> Callable[[Any], Any]:
    """The function of one `argument` that a field names. A class is made first, with no arguments."""
    with blame(field):
        function: Any = resolved(given)
        note_initial_state(function)
        try:
            if inspect.isclass(function):
                inspect.signature(function).bind()
        except TypeError:
            raise CoevError(f"{name_of(function)} is a class, so it must take no arguments") from None
    made: Any = function() if inspect.isclass(function) else function
    try:
        inspect.signature(made).bind(None)
    except TypeError:
        raise CoevError(f"{field}: {name_of(function)} must be a function of one argument, the {argument}") from None
    return made
