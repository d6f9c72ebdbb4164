"""The shape of curriculum that the small games share."""

from typing import Any


def league(random: float, pool: float, itself: float) -> dict[str, Any]:
    opponents = {"random": random, "pool": pool, "self": itself}
    first = {"name": "random", "until": 0.02, "opponents": {"random": 1}}
    return {"stages": [first, {"name": "league", "opponents": opponents}], "sample": True}
