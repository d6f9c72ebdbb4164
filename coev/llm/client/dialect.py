"""The form of request that one server takes, learned from those that it rejects."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from coev.llm.client.errors import Rejected

_log = logging.getLogger(__name__)


class Rephrased(Exception):
    """The server rejected the request, and the next one will have another form."""


class _Feature(NamedTuple):
    named_by: str  # How an error message refers to it.
    forms: dict[str, str]  # Best first, each with what the user is told when it comes into use.


_FEATURES = {
    "format": _Feature(
        r"response.format|json.(schema|object|mode)|\bschema|structured.output|guided.(json|decoding)|grammar|\.format",
        {"schema": "", "json": "asking for JSON with no schema", "none": "asking for JSON in the prompt alone"},
    ),
    "limit": _Feature(
        r"max_(completion_)?tokens",
        {"max_tokens": "", "max_completion_tokens": "sending max_completion_tokens", "none": "sending no max_tokens"},
    ),
    "temperature": _Feature(
        r"temperature", {"sent": "", "none": "the model samples at the server's own temperature, not the one given"}
    ),
    "seed": _Feature(r"seed\b", {"sent": "", "none": "sending no seed, so only the cache repeats a sampled reply"}),
    "system": _Feature(
        r"system.{0,3}(role|message|prompt|instruction)|role.*\bsystem",
        {"sent": "", "none": "putting the system message in the user's"},
    ),
}
# A value that is out of range is the user's to correct.
_OUT_OF_RANGE = r"(?i)less than|at most|between|maximum|range|<="


class Dialect:
    def __init__(self, *features: str) -> None:
        self._steps = dict.fromkeys(features or _FEATURES, 0)
        self._unreported: dict[str, str] = {}

    @contextmanager
    def attempt(self) -> Iterator[dict[str, str]]:
        """Gives the form of each feature to send. A rejection that names one of them raises `Rephrased`."""
        steps = dict(self._steps)
        try:
            yield {name: list(_FEATURES[name].forms)[step] for name, step in steps.items()}
        except Rejected as error:
            name = self._blamed(error.reason)
            if name is None or steps[name] + 1 == len(_FEATURES[name].forms):
                raise
            if self._steps[name] == steps[name]:  # Or else a request beside this one has found out already.
                self._steps[name] += 1
                change = list(_FEATURES[name].forms.values())[self._steps[name]]
                self._unreported[name] = f"{change}, because {error}"
            raise Rephrased from None
        if steps == self._steps:
            while self._unreported:
                _log.warning("llm: %s", self._unreported.popitem()[1])

    def _blamed(self, reason: str) -> str | None:
        """The feature that the reason names first."""
        named = {name: re.search(_FEATURES[name].named_by, reason, re.IGNORECASE) for name in self._steps}
        places = {name: match.start() for name, match in named.items() if match}
        name = min(places, key=places.__getitem__, default=None)
        return None if name == "temperature" and re.search(_OUT_OF_RANGE, reason) else name
