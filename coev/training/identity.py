"""What makes a run the run that it is: its config, the weights and data that it reads, and the user's code."""

import json
import sys
from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import BaseModel

from coev.support.fingerprints import joined


class Identity(BaseModel):
    """A run of version 1 recorded no code."""

    config: dict[str, Any] = {}
    weights: dict[str, str] = {}  # Digests, by the name of the agent or field.
    code: dict[str, dict[str, str]] | None = None  # A fingerprint for each part that a user can supply.
    python: str | None = (
        sys.implementation.cache_tag
    )  # Fingerprints are of bytecode, which each version has its own of.

    def can_compare_code(self, now: "Identity") -> bool:
        return self.code is not None and self.python == now.python

    def has_user_code(self) -> bool:
        return any(len(parts) > 1 for parts in (self.code or {}).values())

    def change(self, now: "Identity") -> str | None:
        """How `now` departs from this run, as words that follow "holds a run"."""
        for name, was, value in differences(self.config, now.config):
            if not (_same_name(was, value) and (edit := self._edit(now))):
                return f"with another config ({name} was {json.dumps(was)}, now {json.dumps(value)})"
            return edit
        for name, was, value in differences(self.weights, now.weights):
            return f"with another config (the digest of {name} was {json.dumps(was)}, now {json.dumps(value)})"
        return self._edit(now)

    def digests(self) -> dict[str, str]:
        """In brief, for a result."""
        code = {f"code of {role}": joined(parts) for role, parts in (self.code or {}).items()}
        return {f"weights of {name}": digest for name, digest in self.weights.items()} | code

    def _edit(self, now: "Identity") -> str | None:
        if not self.can_compare_code(now):
            return None
        for role, before in (self.code or {}).items():
            after = (now.code or {}).get(role, {})
            if before != after:
                names = [name for name in before.keys() & after.keys() if name and before[name] != after[name]]
                where = f", in {', '.join(sorted(names)[:5])}" if names else ""
                return f"of other code: its {role} has changed{where}"
        return None


def _same_name(was: Any, now: Any) -> bool:
    """Whether both are one Python object's name, with different digests."""
    return isinstance(was, str) and isinstance(now, str) and "#" in was and was.split("#")[0] == now.split("#")[0]


def differences(before: Any, now: Any, name: str = "") -> Iterator[tuple[str, Any, Any]]:
    """Each dotted field in which two tables differ, with both values."""
    if isinstance(before, Mapping) and isinstance(now, Mapping):
        for key in {**before, **now}:
            yield from differences(before.get(key), now.get(key), f"{name}.{key}" if name else key)
    elif before != now:
        yield name, before, now
