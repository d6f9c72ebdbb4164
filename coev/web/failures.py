"""Why an agent made no move, in words that are safe to show. An error's own text may quote the agent's cards."""

import re

from coev.support.errors import CoevError, IllegalActionError
from coev.support.programs import ProgramError

_OF_A_MODEL = {
    r"answered (?P<status>[45]\d\d)\b": "Its model's server answered with error {status}.",
    r"gave no answer in": "Its model did not answer in time.",
    r"cannot reach|lost the connection": "Its model's server cannot be reached.",
    r"no usable answer": "Its model answered, but named no legal move.",
}


class AbsentError(CoevError):
    """The agent sat down under an earlier server, and this one does not have it."""


def in_plain_words(error: Exception) -> str:
    if isinstance(error, AbsentError):
        return "This server was started without it. Start it with the same --agent as before."
    if isinstance(error, IllegalActionError):
        return "It chose a move that the rules forbid."
    if isinstance(error, ProgramError):
        return "Its program failed, and the server has printed how."
    if isinstance(error, CoevError):
        for pattern, words in _OF_A_MODEL.items():
            if found := re.search(pattern, str(error)):
                return words.format_map(found.groupdict())
    return "It failed, and the server has printed why."
