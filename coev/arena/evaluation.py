"""What the arena reports."""

from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict

from coev.agents.base import Usage
from coev.arena.intervals import Interval, mean_interval, rate_interval
from coev.games.base import DRAW, LOSS, WIN
from coev.support.arrays import Bools, Floats, Ints, Seeds

# By the side of zero on which a whole interval lies.
_VERDICTS = {1: "beats", 0: "shows no difference from", -1: "loses to"}
_LEADS = {1: "more wins than losses", 0: "no clear lead in wins", -1: "more losses than wins"}
_RETURNS = {1: "above", 0: "not clear of", -1: "below"}


class Evaluation(BaseModel):
    """From the side of `agent`. A game's own statistics, such as `gin_rate`, are further attributes."""

    model_config = ConfigDict(extra="allow", frozen=True)

    format: Literal["coev-eval/1"] = "coev-eval/1"
    agent: str
    opponent: str
    game: str
    rules: dict[str, Any]
    seed: int
    openings: int = 0
    games: int
    distinct_games: int
    win_rate: float
    loss_rate: float
    draw_rate: float
    truncated_rate: float
    ci95: Interval  # Of the win rate.
    win_margin: float  # The win rate less the loss rate.
    mean_return: float
    mean_length: float  # Moves by all seats.
    intervals: dict[str, Interval | None]  # Of every rate and mean, by its name.
    seconds: float
    llm: dict[str, Usage] = {}  # For "agent" or "opponent", if it is a language model.

    def __str__(self) -> str:
        low, high = self.ci95
        unit = "matches" if "match_to" in self.rules else "games"
        repeats = f"; {self.distinct_games:,} distinct" if self.distinct_games < self.games else ""
        fallbacks = sum(usage["fallbacks"] for usage in self.llm.values())
        repeats += f"; fallback moves: {fallbacks:,}" if fallbacks else ""
        return (
            f"{self.agent} wins {self.win_rate:.1%} of {self.games:,} {unit} against {self.opponent} "
            f"(95% interval {low:.1%} to {high:.1%}{repeats})"
        )

    def verdict(self) -> str:
        """Who did better, as the words between the two names. docs/agents.md gives the rule."""
        for_points = "points_per_hand" in self.intervals and "match_to" not in self.rules
        lead, returns = self._sign("points_per_hand" if for_points else "win_margin"), self._sign("mean_return")
        # Such a game need not be zero-sum, so its returns can cast doubt on a verdict but cannot give one.
        has_stakes = "knock_rate" not in self.intervals and self.mean_return != self.win_margin
        if has_stakes and returns != lead:
            return f"has {_LEADS[lead]}, and a mean return {_RETURNS[returns]} zero, against"
        return _VERDICTS[lead]

    def _sign(self, name: str) -> int:
        low, high = self.intervals[name] or (0, 0)
        return 1 if low > 0 else -1 if high < 0 else 0

    def table(self) -> str:
        rules = ", ".join(f"{name}={value}" for name, value in self.rules.items())
        lines = [
            f"{self}.",
            f"{self.game}{f' ({rules})' if rules else ''}; {self.distinct_games:,} distinct games",
            "",
        ]
        for name, interval in self.intervals.items():
            style = ".1%" if name.endswith("_rate") else ".3f"
            bounds = f"{interval[0]:{style}} to {interval[1]:{style}}" if interval else "too few deals for an interval"
            lines.append(f"{name.replace('_', ' '):<22}{getattr(self, name):>9{style}}   {bounds}")
        lines += [f"\n{describe_usage(getattr(self, side), usage)}" for side, usage in self.llm.items()]
        return "\n".join(lines)


def describe_usage(name: str, usage: Usage) -> str:
    asked = usage["moves"] - usage["forced"] - usage["cached"]
    pace = f", {usage['seconds'] / asked:.2f} s for each move asked" if asked else ""
    return (
        f"{name} made {usage['moves']:,} moves (forced: {usage['forced']:,}, from the cache: {usage['cached']:,}, "
        f"fallbacks: {usage['fallbacks']:,}) with {usage['calls']:,} calls{pace}."
    )


def outcome_statistics(outcomes: Ints, truncated: Bools, returns: Floats, moves: Ints) -> dict[str, Any]:
    """What is averaged in every game, from arrays of (games,)."""
    return {
        "win_rate": outcomes == WIN,
        "loss_rate": outcomes == LOSS,
        "draw_rate": outcomes == DRAW,
        "truncated_rate": truncated,
        "win_margin": outcomes,
        "mean_return": returns,
        "mean_length": moves,
    }


def summarise(per_game: dict[str, Floats], per_hand: dict[str, Floats], traces: Seeds) -> dict[str, Any]:
    """The statistics of an `Evaluation`. Values are totals, (deals,); `traces` is (deals, seats)."""
    deals, seats = traces.shape
    distinct_by_seat = [len(np.unique(traces[:, seat])) for seat in range(seats)]
    games = np.full(deals, float(seats))
    hands = per_hand.get("hands", games)
    summary: dict[str, Any] = {"games": traces.size, "distinct_games": sum(distinct_by_seat), "intervals": {}}
    for totals, counts in ((per_game, games), (per_hand, hands)):
        for name, total in totals.items():
            if name == "hands":
                summary[name] = int(total.sum())
            elif name.endswith("_rate"):
                summary[name], summary["intervals"][name] = rate_interval(total, counts, max(distinct_by_seat))
            else:
                summary[name], summary["intervals"][name] = mean_interval(total, counts)
    return summary | {"ci95": summary["intervals"]["win_rate"]}
