"""`gin` and `gin-standard` as games, with all that they bring. Their parts are imported when first used."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar, cast

import numpy as np

from coev.games.base import Batch, Columns, Game, Pretrained, Score
from coev.gin_rummy.engine.actions import NUM_ACTIONS, action_name
from coev.gin_rummy.engine.batch import GinBatch
from coev.gin_rummy.engine.match import MatchBatch
from coev.gin_rummy.engine.observer import GinObserver
from coev.gin_rummy.engine.rules import RaceRules, StandardRules, compile_rules
from coev.gin_rummy.engine.state import SIGHT
from coev.gin_rummy.engine.view import NUM_PLANES, GinView
from coev.gin_rummy.network_kinds import KINDS
from coev.support.arrays import Bools, Floats
from coev.support.errors import CoevError
from coev.support.references import resolved

SHIPPED = Path(__file__).parent / "shipped"
MATCH_PAY = 4  # For winning one. That makes a point worth about as much as it is in a lone hand.

_DEFAULTS = {
    "total_steps": 1_500_000,
    "network": {"kind": "scorer"},
    "curriculum": {
        "stages": [
            {"name": "random", "until": 0.05, "win_rate": 0.9, "opponents": {"random": 1}},
            {"name": "league", "until": 0.4, "opponents": {"pool": 0.3, "self": 0.7}},
            {"name": "self-play", "opponents": {"self": 1}},
        ],
        "pool": {"active": 1},
        "sample": False,
    },
    "benchmark_agent": "gold",
    "n_envs": 2048,
    "n_steps": 8,
    "batch_size": 1024,
    "n_epochs": 1,
    "learning_rate": 5e-3,
    "gamma": 1.0,
    "gae_lambda": 0.8,
    "ent_coef": 0.005,
    "eval_games": 20_000,
    "selection_games": 8192,
}


def _experts(rule_set: str) -> dict[str, Any]:
    experts: dict[str, Any] = {
        "gold": "coev.gin_rummy.experts.gold:GoldAgent",
        "simple": "coev.gin_rummy.experts.simple:SimpleAgent",
        **{name: f"coev.gin_rummy.search.loading:{name}" for name in ("mastermind", "ismcts", "flat", "oracle")},
    }
    for path in sorted((SHIPPED / rule_set).glob("*.safetensors")):
        earlier = sorted((path.parent / "earlier").glob(f"{path.stem}.*.safetensors"), reverse=True)
        experts[path.stem] = Pretrained(path, "(trained against gold)" * (path.stem == "hunter"), tuple(earlier))
    return experts


class GinRummy(Game):
    """What the two rule sets share."""

    num_seats = 2
    num_actions = NUM_ACTIONS
    observation_size = NUM_PLANES * 52
    encoders: ClassVar = {
        "cards": "coev.gin_rummy.features.encoders:CardEncoder",
        "cards+belief": "coev.gin_rummy.features.encoders:CardBeliefEncoder",
        "history": "coev.gin_rummy.features.encoders:HistoryEncoder",
        "observation+belief": "coev.gin_rummy.features.encoders:PlaneBeliefEncoder",
    }
    networks: ClassVar = KINDS
    win_kinds: ClassVar[tuple[str, ...]] = ("knock", "gin")
    potential_name = "deadwood"
    narrator = "coev.gin_rummy.prompt.narrator:GinNarrator"

    _later_columns = ("shown", "thrown", "passed", "turns", "rival_turns", "score", "rival_score", "target")

    standard: ClassVar[bool]

    def __init__(self, rules: RaceRules | StandardRules) -> None:
        self.rules = rules
        self.compiled_rules = compile_rules(rules)

    def hands(self, size: int) -> GinBatch:
        return GinBatch(self, self.compiled_rules, size)

    def batch(self, size: int, workers: int = 0) -> Batch:
        return self.hands(size)

    def _device_batch(self) -> Any:
        return resolved("coev.gin_rummy.device:DeviceHands")

    def observer(self) -> GinObserver:
        return GinObserver(self, self.compiled_rules)

    def _native(self, observation: Floats, mask: Bools, seat: int) -> Any:
        return super()._native(observation.reshape(NUM_PLANES, 52), mask, seat)

    def view_of(self, columns: Columns) -> GinView:
        sights = np.zeros(len(columns["hand"]), SIGHT)
        for name in columns.keys() & set(SIGHT.names or ()):
            sights[name] = columns[name]
        return GinView(self, self.compiled_rules, np.arange(len(sights)), sights)

    def action_name(self, action: int) -> str:
        return action_name(action)

    def describe_rules(self) -> dict[str, Any]:
        return self.rules.model_dump()


class Gin(GinRummy):
    name = "gin"
    standard = False
    score = "win_rate"
    defaults: ClassVar = _DEFAULTS | {"reward": {"win": 1, "loss": -1, "draw": 0, "shaping": 0.04}, "select_by": score}
    experts: ClassVar = _experts(name) | {"smollm": "coev.gin_rummy.smollm:Smollm"}

    @classmethod
    def from_options(cls, options: Mapping[str, Any]) -> "Gin":
        return cls(RaceRules.parse(options, cls.name))

    def matches(self, target: int) -> Game:
        raise CoevError("gin keeps no score between games, so it has no matches; use gin-standard")


class GinStandard(GinRummy):
    name = "gin-standard"
    standard = True
    score: Score = "mean_return"
    defaults: ClassVar = _DEFAULTS | {"reward": {"scale": 0.04, "shaping": 0.04}, "select_by": score}
    experts: ClassVar = _experts(name)

    @classmethod
    def from_options(cls, options: Mapping[str, Any]) -> "GinStandard":
        rules = StandardRules.parse(options, cls.name)
        return _Matches(rules) if rules.match_to else cls(rules)

    def matches(self, target: int) -> Game:
        return self.from_options(self.describe_rules() | {"match_to": target})


class _Matches(GinStandard):
    rules: StandardRules
    score = "win_rate"
    win_kinds = ()
    # The shaping is all paid back at the end, so only the match counts.
    defaults: ClassVar = _DEFAULTS | {
        "reward": {"scale": 0, "win": MATCH_PAY, "loss": -MATCH_PAY, "draw": 0, "shaping": 0.04},
        "select_by": score,
        "eval_games": 4000,
        "selection_games": 1024,
    }

    def batch(self, size: int, workers: int = 0) -> Batch:
        return MatchBatch(self.hands(size), cast(int, self.rules.match_to))

    def _device_batch(self) -> Any:
        return resolved("coev.gin_rummy.device:DeviceMatches")


RULE_SETS: dict[str, type[GinRummy]] = {"gin": Gin, "gin-standard": GinStandard}
