"""Errors that a user can mend. The command line prints them without a traceback."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class CoevError(ValueError):
    """A mistake that the caller can mend. The message names the thing, the cause and the way out."""


class IllegalActionError(CoevError):
    """A move that the rules forbid. The game is left as it was."""


class NeedsModuleError(CoevError):
    """A checkpoint of a user's own network was not given its class."""


class TrainingInterrupted(KeyboardInterrupt):
    """A signal stopped the run, and its state was saved first."""

    def __init__(self, signal_number: int, message: str) -> None:
        super().__init__(message)
        self.signal_number = signal_number


def unknown(kind: str, name: str, known: Iterable[str]) -> CoevError:
    """The error for a name that is not among `known`, with the nearest one that is."""
    names = list(known)
    close = get_close_matches(name, names, n=1)
    hint = f'did you mean "{close[0]}"?' if close else f"choose from: {', '.join(names) or 'none'}"
    return CoevError(f'unknown {kind} "{name}"; {hint}')


@contextmanager
def blame(source: object) -> Iterator[None]:
    """Start the message of any `CoevError` with `source`."""
    try:
        yield
    except CoevError as error:
        raise CoevError(f"{source}: {error}") from None
