"""What a table plays: one of the engine's two rule sets, and for the standard one, the house rules on top."""

from collections.abc import Sequence
from functools import cache
from typing import Annotated, Literal, Self, cast

from pydantic import BaseModel, Field, model_validator

from coev.games.registry import load_game
from coev.gin_rummy.engine.cards import VALUES
from coev.gin_rummy.engine.rules import MOST_POINTS, USUAL_TARGET
from coev.gin_rummy.game import GinRummy
from coev.support.arrays import Records

GAME_BONUS, BOX_BONUS, SHUTOUT_BONUS = 100, 25, 100


class Rules(BaseModel, extra="forbid", frozen=True):
    game: Literal["gin-standard", "gin"] = "gin-standard"
    target: Annotated[int, Field(ge=1, le=MOST_POINTS)] = USUAL_TARGET
    bonuses: bool = False
    oklahoma: bool = False

    @model_validator(mode="after")
    def _suit_the_game(self) -> Self:
        if self.game == "gin" and (self.bonuses or self.oklahoma or self.target != USUAL_TARGET):
            raise ValueError("the benchmark has no points, so it takes no target, bonuses or Oklahoma")
        return self

    @property
    def engine(self) -> GinRummy:
        return _game(self.game)

    @property
    def match_to(self) -> int | None:
        return self.target if self.engine.standard else None

    def of_hand(self, upcard: int) -> tuple[Records, int]:
        """The engine's rules for a hand that turns up this card, and what its points are multiplied by."""
        rules = self.engine.compiled_rules.copy()
        if not self.oklahoma:
            return rules, 1
        rules["knock_limit"] = VALUES[upcard] if upcard % 13 else 0
        return rules, 2 if upcard < 13 else 1


def match_bonuses(winner: int, scores: Sequence[int], hands_won: Sequence[int]) -> dict[str, list[int]]:
    """By name and seat. They are added once the match is won, so they never count toward the target."""
    won = [int(seat == winner) for seat in range(2)]
    bonuses = {"game": [GAME_BONUS * share for share in won], "box": [BOX_BONUS * hands for hands in hands_won]}
    return bonuses | ({} if scores[1 - winner] else {"shutout": [SHUTOUT_BONUS * share for share in won]})


@cache
def _game(name: str) -> GinRummy:
    return cast(GinRummy, load_game(name))
