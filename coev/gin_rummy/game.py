"""`gin` and `gin-standard` as games."""

from typing import Any

from coev.games.base import Batch, Game
from coev.gin_rummy.engine.actions import NUM_ACTIONS
from coev.gin_rummy.engine.batch import GinBatch
from coev.gin_rummy.engine.match import MatchBatch
from coev.gin_rummy.engine.observer import GinObserver
from coev.gin_rummy.engine.rules import RaceRules, StandardRules, compile_rules
from coev.gin_rummy.engine.view import NUM_PLANES

RULE_SETS: dict[str, type[RaceRules | StandardRules]] = {"gin": RaceRules, "gin-standard": StandardRules}


class GinRummy(Game):
    num_seats = 2
    num_actions = NUM_ACTIONS
    observation_size = NUM_PLANES * 52
    batch_size = 4096

    def __init__(self, rules: RaceRules | StandardRules, match_to: int | None = None) -> None:
        self.rules = rules
        self.standard = isinstance(rules, StandardRules)
        self.name = "gin-standard" if self.standard else "gin"
        self._match_to = match_to
        self.compiled_rules = compile_rules(rules)

    def hands(self, size: int) -> GinBatch:
        return GinBatch(self, self.compiled_rules, size)

    def batch(self, size: int, workers: int = 0) -> Batch:
        return MatchBatch(self.hands(size), self._match_to) if self._match_to else self.hands(size)

    def observer(self) -> GinObserver:
        return GinObserver(self, self.compiled_rules)

    def describe_rules(self) -> dict[str, Any]:
        return self.rules.model_dump() | ({"match_to": self._match_to} if self._match_to else {})

    def matches(self, target: int) -> Game:
        return GinRummy(self.rules, target) if self.standard else super().matches(target)
