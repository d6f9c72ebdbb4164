"""Ranks cells, and compares each with the baseline. Only grades from one game and opponent share a table."""

import json
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from coev.arena.evaluation import Evaluation
from coev.support.arrays import Floats
from coev.sweep.report.results import RunResult, is_rate
from coev.sweep.report.statistics import Estimate, holm, interquartile_mean, mean_over_seeds

NO_DIFFERENCE = "no difference shown"


class Graded(NamedTuple):
    run: RunResult
    grade: Evaluation


@dataclass
class Row:
    cell: str
    entries: list[Graded]
    mean: Estimate
    iqm: Estimate
    rank: int = 0
    difference: Estimate | None = None
    pairs: int = 0
    verdict: str = "not compared"
    why: str = ""

    @property
    def games(self) -> int:
        return sum(entry.grade.games for entry in self.entries)


@dataclass
class Board:
    """The cells that were graded under the same terms."""

    terms: Evaluation
    """Any one of its grades, for the game, the rules and the opponent."""
    rows: list[Row]

    @property
    def rules(self) -> str:
        rules = self.terms.rules | ({"openings": self.terms.openings} if self.terms.openings else {})
        return ", ".join(f"{name}={value}" for name, value in rules.items())

    @property
    def is_benchmark(self) -> bool:
        return any(row.entries[0].run.benchmark == self.terms.opponent for row in self.rows)

    def curves(self) -> dict[str, dict[str, list[tuple[int, Estimate]]]]:
        """By cell and metric. A run has a curve only against its own benchmark."""
        rows = [row for row in self.rows if row.entries[0].run.benchmark == self.terms.opponent]
        return {row.cell: _mean_curves([entry.run for entry in row.entries]) for row in rows}


def rank(results: list[RunResult], metric: str, baseline: str | None) -> list[Board]:
    """The boards of the benchmark agents come first."""
    groups: dict[str, dict[str, list[Graded]]] = defaultdict(lambda: defaultdict(list))
    for run in results:
        for grade in run.grades.values():
            if metric in grade.intervals:
                terms = json.dumps([grade.game, grade.rules, grade.opponent, grade.openings], sort_keys=True)
                groups[terms][run.cell].append(Graded(run, grade))
    boards = []
    for cells in groups.values():
        rows = sorted((_row(cell, entries, metric) for cell, entries in cells.items()), key=lambda row: -row.mean.value)
        for place, row in enumerate(rows):
            tied = place and row.mean.value == rows[place - 1].mean.value
            row.rank = rows[place - 1].rank if tied else place + 1
        _compare(rows, metric, baseline)
        boards.append(Board(rows[0].entries[0].grade, rows))
    return sorted(boards, key=lambda board: not board.is_benchmark)


def mean_grade(grades: list[Evaluation], metric: str) -> Estimate:
    """Over seeds, with one grade for each."""
    return _bounded(mean_over_seeds(*_scores(grades, metric)), metric)


def _scores(grades: list[Evaluation], metric: str) -> tuple[Floats, Floats]:
    """Each run's score, and the longer arm of its own interval over games."""
    scores = np.array([getattr(grade, metric) for grade in grades], float)
    bounds = [grade.intervals[metric] or (score, score) for grade, score in zip(grades, scores, strict=True)]
    return scores, np.abs(np.array(bounds) - scores[:, None]).max(axis=1)


def _bounded(estimate: Estimate, metric: str) -> Estimate:
    return estimate.within(0, 1) if is_rate(metric) else estimate


def _row(cell: str, entries: list[Graded], metric: str) -> Row:
    grades = [entry.grade for entry in entries]
    iqm = _bounded(interquartile_mean(*_scores(grades, metric)), metric)
    return Row(cell, entries, mean_grade(grades, metric), iqm)


def _compare(rows: list[Row], metric: str, baseline: str | None) -> None:
    base = next((row for row in rows if row.cell == baseline), None)
    for row in rows:
        if base is None:
            row.why = "the baseline has no result here"
        elif row is base:
            row.verdict = "baseline"
        else:
            _pair(row, base, metric)
    tested = [(row, row.difference) for row in rows if row.difference and row.pairs > 1]
    for (row, difference), stands in zip(tested, holm(np.array([one.p_value for _, one in tested])), strict=True):
        if stands:
            row.verdict = "higher" if difference.value > 0 else "lower"
        elif difference.p_value < 0.05:
            row.why = f"could be luck among {len(tested)} comparisons"


def _pair(row: Row, base: Row, metric: str) -> None:
    """A pair is two runs with the same seed that were graded on the same deals."""

    def key(entry: Graded) -> tuple[int, int, int]:
        return entry.run.seed, entry.grade.seed, entry.grade.games

    theirs = {key(entry): entry for entry in base.entries}
    paired = [entry for entry in row.entries if key(entry) in theirs]
    if not paired:
        row.why = "no run shares its seed and final deals with the baseline"
        return
    scores, margins = _scores([entry.grade for entry in paired], metric)
    base_scores, base_margins = _scores([theirs[key(entry)].grade for entry in paired], metric)
    difference = mean_over_seeds(scores - base_scores, np.hypot(margins, base_margins))
    row.difference = difference.within(-1, 1) if is_rate(metric) else difference
    row.pairs, row.verdict = len(paired), NO_DIFFERENCE
    if len(paired) == 1:
        row.why = "it takes two seeds or more"


def _mean_curves(runs: list[RunResult]) -> dict[str, list[tuple[int, Estimate]]]:
    by_steps = defaultdict(list)
    for run in runs:
        for point in run.curve:
            by_steps[int(point[0])].append(point[1:])
    curves: dict[str, list[tuple[int, Estimate]]] = {"win_rate": [], "mean_return": []}
    for steps in sorted(by_steps):
        returns, rates, lows, highs = np.array(by_steps[steps]).T
        curves["win_rate"].append((steps, mean_over_seeds(rates, np.maximum(rates - lows, highs - rates)).within(0, 1)))
        curves["mean_return"].append((steps, mean_over_seeds(returns)))
    return curves
