"""The two rule sets, as data. docs/gin-rules.md describes them."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from coev.support.arrays import Records
from coev.support.settings import UNLESS_UNSET, AnyCase, Count, Number, Settings, Whole

WALL = 2  # The cards of the stock that are never drawn.
USUAL_TARGET, MOST_POINTS = 100, 1000  # That a match is played to.

RULES = np.dtype(
    [
        ("standard", np.bool_),
        ("tie_undercuts", np.bool_),
        ("knock_limit", np.int32),
        ("max_moves", np.int32),
        ("gin_bonus", np.int32),
        ("undercut_bonus", np.int32),
        ("knock_reward", np.float64),
        ("gin_reward", np.float64),
    ],
    align=True,
)


class RaceRules(Settings):
    """`gin`: RLCard's game, a race to knock."""

    knock_reward: Number = 0.5
    gin_reward: Number = 1.0


class StandardRules(Settings):
    """`gin-standard`: the game that people play, as in the 2021 EAAI challenge."""

    knock_limit: Annotated[Whole, Field(le=10)] = 10
    gin_bonus: Annotated[Whole, Field(le=1000)] = 25
    undercut_bonus: Annotated[Whole, Field(le=1000)] = 25
    tie: Annotated[Literal["undercut", "draw"], AnyCase] = "undercut"
    """What equal deadwood after a knock means. OpenSpiel scores it as a draw."""
    max_moves: Annotated[Count, Field(le=10_000)] = 200
    """The hand is dead at the first discard from this move on, which ends endless taking of discards."""
    match_to: Annotated[Annotated[Count, Field(le=MOST_POINTS)] | None, UNLESS_UNSET] = None
    """A game is then a whole match to this many points, and not one hand."""


def compile_rules(rules: RaceRules | StandardRules) -> Records:
    """The rules as the one-element array that kernels read."""
    record = np.zeros(1, RULES)
    if isinstance(rules, RaceRules):
        # RLCard's cap is 200 recorded moves, and it records the deal as one.
        fields = {**rules.model_dump(), "knock_limit": 10, "max_moves": 199}
    else:
        fields = {
            **rules.model_dump(exclude={"tie", "match_to"}),
            "standard": True,
            "tie_undercuts": rules.tie == "undercut",
        }
    for name, value in fields.items():
        record[name] = value
    return record
