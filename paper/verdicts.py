"""The rules by which a claim is judged. Each reads a 95% interval, and never the estimate alone."""

from evidence import Score

REPRODUCED, CONTRADICTED, UNDECIDED = "reproduced", "contradicted", "undecided at this budget"
TOLERANCE = 0.02  # About the published figures' own margin of error.


def above(score: Score, bound: float = 0.0) -> str:
    return REPRODUCED if score.low > bound else CONTRADICTED if score.high < bound else UNDECIDED


def below(score: Score, bound: float = 0.0) -> str:
    return REPRODUCED if score.high < bound else CONTRADICTED if score.low > bound else UNDECIDED


def near(score: Score, low: float, high: float | None = None, tolerance: float = TOLERANCE) -> str:
    """Whether it agrees with a figure or a range. An interval much wider than the tolerance decides nothing."""
    least, most = low - tolerance, (low if high is None else high) + tolerance
    if score.high < least or score.low > most:
        return CONTRADICTED
    return REPRODUCED if least <= score.value <= most and score.high - score.low <= 5 * tolerance else UNDECIDED


def even(difference: Score) -> str:
    if difference.low > -TOLERANCE and difference.high < TOLERANCE:
        return REPRODUCED
    return CONTRADICTED if difference.low > TOLERANCE or difference.high < -TOLERANCE else UNDECIDED


def at_budget(verdict: str, score: Score, their_steps: float) -> str:
    """A shorter run than theirs cannot contradict what theirs did."""
    return UNDECIDED if verdict == CONTRADICTED and (score.steps or their_steps) < their_steps else verdict
