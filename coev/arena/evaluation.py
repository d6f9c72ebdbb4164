"""What the arena reports."""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, model_validator

from coev.agents.base import Usage
from coev.arena.intervals import Interval, mean_interval, rate_interval
from coev.games.base import DRAW, LOSS, WIN, Score
from coev.games.registry import built_in_games
from coev.support.arrays import Bools, Floats, Ints, Seeds
from coev.support.settings import UNLESS_NONE, UNLESS_UNSET


class Evaluation(BaseModel):
    """A grade, from the side of `agent`. A game's own statistics are further attributes."""

    model_config = ConfigDict(extra="allow", frozen=True)

    format: Literal["coev-eval/1"] = "coev-eval/1"
    agent: str
    """The graded agent's name."""
    opponent: str
    """Who filled the other seats."""
    game: str
    """The game's name."""
    rules: dict[str, Any]
    """The game's settings."""
    teams: Annotated[list[list[int]] | None, UNLESS_UNSET] = None
    """The seats of each team, if the agent played whole teams."""
    seed: int
    """Of the deals."""
    openings: int = 0
    """The random moves that started each game."""
    games: int
    """How many were played."""
    distinct_games: int
    """How many of them differed. Two deterministic players repeat one game."""
    score: Score
    """The figure that the game is about: `win_rate`, or `mean_return` where there are stakes or no rivals."""
    win_rate: float
    """Of all games, as are the other rates."""
    loss_rate: float
    """Games lost."""
    draw_rate: float
    """Games in which all sides were level."""
    truncated_rate: float
    """Games cut short by a limit."""
    ci95: Interval
    """The 95% interval of the win rate."""
    win_margin: float
    """The win rate less the loss rate."""
    mean_return: float
    """Of the game's own rewards."""
    mean_length: float
    """Moves by all seats."""
    intervals: dict[str, Interval | None]
    """The 95% interval of every rate and mean, by its name."""
    advantage_ci95: Interval | None
    """The 95% interval of how far the agent's outcome or return, as `score` says, lay above the other seats' mean."""
    exploitability: Annotated[float | None, UNLESS_NONE] = None
    """The agent's own, exact, in a small two-player zero-sum game of OpenSpiel."""
    seconds: float
    """Playing only, with no loading or compiling."""
    llm: dict[str, Usage] = {}
    """Calls and fallbacks of `agent` or `opponent`, if it is a language model."""
    notes: Annotated[list[str], UNLESS_UNSET] = []
    """Reasons to doubt that this grade measures what was meant."""

    @model_validator(mode="before")
    @classmethod
    def _with_score(cls, grade: Any) -> Any:
        """Grades that were stored with no `score` get what their other fields show."""
        if not isinstance(grade, dict) or "score" in grade or not isinstance(grade.get("intervals"), dict):
            return grade
        known = built_in_games().get(str(grade.get("game")))
        has_stakes = grade.get("mean_return") != grade.get("win_margin")
        score = known.score if known else "mean_return" if has_stakes else "win_rate"
        score = "win_rate" if "match_to" in (grade.get("rules") or {}) else score
        wins, returns = (grade["intervals"].get(name) for name in ("win_margin", "mean_return"))
        advantage = wins if score == "win_rate" else returns if known or _sign(wins) == _sign(returns) else None
        return {"score": score, "advantage_ci95": advantage} | grade

    def __str__(self) -> str:
        unit = "matches" if "match_to" in self.rules else "games"
        asides = f"; {self.distinct_games:,} distinct" if self.distinct_games < self.games else ""
        fallbacks = sum(usage["fallbacks"] for usage in self.llm.values())
        asides += f"; fallback moves: {fallbacks:,}" if fallbacks else ""
        asides += "; but see its notes" if self.notes else ""
        wins = (
            f"wins {self.win_rate:.1%} of {self.games:,} {unit} against {self.opponent} "
            f"(95% interval {self.ci95[0]:.1%} to {self.ci95[1]:.1%}{asides})"
        )
        if self.score == "win_rate":
            return f"{self.agent} {wins}"
        interval = self.intervals["mean_return"]
        bounds = f"95% interval {interval[0]:+.3f} to {interval[1]:+.3f}" if interval else "too few for an interval"
        mean = f"{self.agent} has a mean return of {self.mean_return:+.3f}"
        if self.teams and len(self.teams) == 1:
            return f"{mean} in {self.games:,} {unit} as its own partner ({bounds}{asides})"
        if self.draw_rate == 1:
            return f"{mean} in {self.games:,} {unit} with {self.opponent} ({bounds}{asides})"
        return f"{mean} ({bounds}) and {wins}"

    def verdict(self) -> str:
        """Who did better by `score`, as the words between the two names."""
        if self.teams and len(self.teams) == 1:
            return "has no rival in this game, so it never met"
        return {1: "beats", 0: "shows no difference from", -1: "loses to"}[_sign(self.advantage_ci95)]

    def table(self) -> str:
        """Every figure with its interval, as `coev eval` prints them."""
        rules = ", ".join(f"{name}={value}" for name, value in self.rules.items())
        lines = [
            f"{self}.",
            f"{self.game}{f' ({rules})' if rules else ''}; {self.distinct_games:,} distinct games",
            "",
        ]
        for name, interval in sorted(self.intervals.items(), key=lambda item: item[0] != self.score):
            style = ".1%" if name.endswith("_rate") else ".3f"
            bounds = f"{interval[0]:{style}} to {interval[1]:{style}}" if interval else "too few deals for an interval"
            lines.append(f"{name.replace('_', ' '):<22}{getattr(self, name):>9{style}}   {bounds}")
        if self.exploitability is not None:
            lines.append(f"{'exploitability':<22}{self.exploitability:>9.3f}   exact, and the same against anyone")
        lines += [f"\n{describe_usage(getattr(self, side), usage)}" for side, usage in self.llm.items()]
        return "\n".join([*lines, *(f"\nNote: {note}" for note in self.notes)])


def _sign(interval: Interval | None) -> int:
    """The side of zero on which all of it lies."""
    low, high = interval or (0, 0)
    return 1 if low > 0 else -1 if high < 0 else 0


def score_of(returns: Floats, outcomes: Ints) -> Score:
    """Both are (games, sides). Wins are what counts where there are rivals, and the outcome fixes the return."""
    has_stakes = any(len(np.unique(returns[outcomes == outcome].round(9))) > 1 for outcome in (WIN, DRAW, LOSS))
    shared = returns.shape[1] == 1 or (returns.any() and not outcomes.any())
    return "mean_return" if has_stakes or shared else "win_rate"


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
