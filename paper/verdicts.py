"""The tests by which a claim is judged. Each reads a 95% interval, and never the estimate alone."""

from collections.abc import Callable
from typing import NamedTuple

from evidence import Score

REPRODUCED, CONTRADICTED, UNDECIDED = "reproduced", "contradicted", "undecided at this budget"
TOLERANCE = 0.02  # About the published figures' own margin of error.


class Test(NamedTuple):
    words: str  # With a place for each bound.
    bounds: tuple[float, ...]
    holds: Callable[[Score], bool]
    fails: Callable[[Score], bool]

    def judge(self, score: Score) -> str:
        return CONTRADICTED if self.fails(score) else REPRODUCED if self.holds(score) else UNDECIDED

    def describe(self, score: Score) -> str:
        return self.words.format(*map(score.show, self.bounds))


NO_TEST = Test("none that our figure could pass or fail", (), lambda _: False, lambda _: False)


def above(bound: float = 0.0) -> Test:
    return Test("above {}", (bound,), lambda score: score.low > bound, lambda score: score.high < bound)


def below(bound: float = 0.0) -> Test:
    return Test("below {}", (bound,), lambda score: score.high < bound, lambda score: score.low > bound)


def better(level: float = 0.0) -> Test:
    """For a claim that gives no size. It fails once every gain of `TOLERANCE` or more is ruled out."""
    most = level + TOLERANCE
    return Test(
        "above {}; or else contradicted below {}",
        (level, most),
        lambda score: score.low > level,
        lambda score: score.low <= level and score.high < most,
    )


def worse() -> Test:
    return Test(
        "below {}; or else contradicted above {}",
        (0.0, -TOLERANCE),
        lambda score: score.high < 0,
        lambda score: score.high >= 0 and score.low > -TOLERANCE,
    )


def near(*figures: float) -> Test:
    """Near one figure, or the span of several. A wide interval decides nothing, unless it misses."""
    least, most = min(figures) - TOLERANCE, max(figures) + TOLERANCE
    return Test(
        f"from {{}} to {{}}, with an interval under {500 * TOLERANCE:.0f} points wide",
        (least, most),
        lambda score: least <= score.value <= most and score.high - score.low <= 5 * TOLERANCE,
        lambda score: score.high < least or score.low > most,
    )


def even() -> Test:
    return Test(
        "between {} and {}",
        (-TOLERANCE, TOLERANCE),
        lambda score: score.low > -TOLERANCE and score.high < TOLERANCE,
        lambda score: score.low > TOLERANCE or score.high < -TOLERANCE,
    )


def at_budget(verdict: str, score: Score, their_steps: float) -> str:
    """A shorter run than theirs cannot contradict what theirs did."""
    shorter = score.steps is not None and score.steps < their_steps
    return UNDECIDED if verdict == CONTRADICTED and shorter else verdict
