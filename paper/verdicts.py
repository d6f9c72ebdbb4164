"""The rules by which a claim is judged. Each reads a 95% interval, and never the estimate alone."""

from evidence import Score

REPRODUCED, CONTRADICTED, UNDECIDED = "reproduced", "contradicted", "undecided at this budget"
TOLERANCE = 0.02  # About the published figures' own margin of error.


def above(score: Score, bound: float = 0.0) -> str:
    return REPRODUCED if score.low > bound else CONTRADICTED if score.high < bound else UNDECIDED


def below(score: Score, bound: float = 0.0) -> str:
    return REPRODUCED if score.high < bound else CONTRADICTED if score.low > bound else UNDECIDED


def near(score: Score, *figures: float) -> str:
    """Near one figure, or the span of several. A wide interval decides nothing, unless it misses."""
    least, most = min(figures) - TOLERANCE, max(figures) + TOLERANCE
    if score.high < least or score.low > most:
        return CONTRADICTED
    is_tight = score.high - score.low <= 5 * TOLERANCE
    return REPRODUCED if is_tight and least <= score.value <= most else UNDECIDED


def even(difference: Score) -> str:
    if difference.low > -TOLERANCE and difference.high < TOLERANCE:
        return REPRODUCED
    return CONTRADICTED if difference.low > TOLERANCE or difference.high < -TOLERANCE else UNDECIDED


def at_budget(verdict: str, score: Score, their_steps: float) -> str:
    """A shorter run than theirs cannot contradict what theirs did."""
    shorter = score.steps is not None and score.steps < their_steps
    return UNDECIDED if verdict == CONTRADICTED and shorter else verdict
