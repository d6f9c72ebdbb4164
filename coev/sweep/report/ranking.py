"""Ranks cells, and compares each with the baseline. Only grades from the same game and opponent share a table."""

import json
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from coev.arena.evaluation import Evaluation
from coev.support.arrays import Floats
from coev.sweep.report.statistics import (
    MOST_SEEDS,
    Estimate,
    holm,
    interquartile_mean,
    mean_over_seeds,
    over_looks,
    seeds_needed,
)
from coev.sweep.results import RunResult, disagreements, is_rate

NO_DIFFERENCE = "no difference shown"


class Graded(NamedTuple):
    run: RunResult
    grade: Evaluation

    def digests(self) -> dict[str, str]:
        """Of what it was graded against, which a name alone does not fix."""
        names = {"code of game": "code of the game"}
        if (opponent := self.grade.opponent) == self.run.benchmark:
            names |= {
                f"weights of {opponent}": f"weights of {opponent}",
                "code of benchmark_agent": f"code of {opponent}",
            }
        return {said: self.run.digests[name] for name, said in names.items() if name in self.run.digests}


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
    more_seeds: int | None = None  # That would settle an open comparison.

    @property
    def games(self) -> int:
        return sum(entry.grade.games for entry in self.entries)

    @property
    def stopped_early(self) -> int:
        return sum(entry.run.stopped_early for entry in self.entries)


@dataclass
class Board:
    """The cells that were graded under the same terms."""

    terms: Evaluation
    """Any one of its grades, for the game, the rules and the opponent."""
    metric: str
    rows: list[Row]
    version: dict[str, str | None]
    """The digests that set it apart from other boards with the same names. None is one that was not recorded."""

    @property
    def label(self) -> str:
        return self.metric.replace("_", " ")

    @property
    def setting(self) -> str:
        """The game, with all else that was the same for every grade."""
        details = ", ".join(filter(None, [self.rules, self.digests]))
        return f"{self.terms.game} ({details})" if details else self.terms.game

    @property
    def digests(self) -> str:
        return ", ".join(f"{name}: {digest[:8] if digest else 'not recorded'}" for name, digest in self.version.items())

    @property
    def why_apart(self) -> str:
        if not self.version:
            return ""
        opponent = self.terms.opponent
        # The digest of an agent's code covers its weights too, so with other weights it proves nothing more.
        implied = f"code of {opponent}" if f"weights of {opponent}" in self.version else None
        return (
            f"The grades against {opponent} in {self.terms.game} are in separate tables, "
            f"because the runs differ in the {' and the '.join(name for name in self.version if name != implied)}."
        )

    @property
    def notes(self) -> list[str]:
        return list(dict.fromkeys(note for row in self.rows for entry in row.entries for note in entry.grade.notes))

    @property
    def rules(self) -> str:
        rules = self.terms.rules | {
            name: value for name in ("openings", "teams") if (value := getattr(self.terms, name))
        }
        return ", ".join(f"{name}={value}" for name, value in rules.items())

    @property
    def looks(self) -> tuple[int, ...]:
        return self.rows[0].entries[0].run.looks

    @property
    def is_benchmark(self) -> bool:
        return any(row.entries[0].run.benchmark == self.terms.opponent for row in self.rows)

    def curves(self) -> dict[str, dict[str, list[tuple[int, Estimate]]]]:
        """By cell and metric. A run has a curve only against its own benchmark."""
        rows = [row for row in self.rows if row.entries[0].run.benchmark == self.terms.opponent]
        return {row.cell: _mean_curves([entry.run for entry in row.entries]) for row in rows}


def rank(results: list[RunResult], metric: str | None, baseline: str | None) -> list[Board]:
    """With no `metric`, each board has its own. The boards of the benchmark agents come first."""
    by_names: dict[str, list[Graded]] = defaultdict(list)
    for run in results:
        for grade in run.grades.values():
            if metric is None or metric in grade.intervals:
                names = [grade.game, grade.rules, grade.opponent, grade.openings, grade.teams]
                by_names[json.dumps(names, sort_keys=True)].append(Graded(run, grade))
    boards = []
    for entries in by_names.values():
        disputed = disagreements([entry.digests() for entry in entries])
        by_version = defaultdict(list)
        for entry in entries:
            by_version[tuple(map(entry.digests().get, disputed))].append(entry)
        chosen = metric or _usual_metric(entries, baseline)
        for version, alike in by_version.items():
            rows = _ranked_rows(alike, chosen, baseline)
            boards.append(Board(alike[0].grade, chosen, rows, dict(zip(disputed, version, strict=True))))
    return sorted(boards, key=lambda board: not board.is_benchmark)


def _usual_metric(entries: list[Graded], baseline: str | None) -> str:
    """Wins mislead where there are stakes or no rivals. Elsewhere, it is the score by which weights were chosen."""
    leader = next((entry for entry in entries if entry.run.cell == baseline), entries[0])
    scores = [leader.run.config.get("select_by"), *(entry.grade.score for entry in entries)]
    return "mean_return" if "mean_return" in scores else "win_rate"


def _ranked_rows(entries: list[Graded], metric: str, baseline: str | None) -> list[Row]:
    cells = defaultdict(list)
    for entry in entries:
        cells[entry.run.cell].append(entry)
    rows = sorted((_row(cell, own, metric) for cell, own in cells.items()), key=lambda row: -row.mean.value)
    for place, row in enumerate(rows):
        tied = place and row.mean.value == rows[place - 1].mean.value
        row.rank = rows[place - 1].rank if tied else place + 1
    _compare(rows, metric, baseline)
    return rows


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
    tested = []
    for row in rows:
        if base is None:
            row.why = "the baseline has no result here"
        elif row is base:
            row.verdict = "baseline"
        elif not (gaps := _gaps(row, base, metric)):
            row.why = "no run shares its seed and final deals with the baseline"
        else:
            difference = mean_over_seeds(*gaps)
            row.difference = difference.within(-1, 1) if is_rate(metric) else difference
            row.pairs, row.verdict = len(gaps[0]), NO_DIFFERENCE
            if row.pairs == 1:
                row.why = "it takes two seeds or more"
            else:
                tested.append((row, gaps, row.entries[0].run.looks or (row.pairs,)))
    found = [over_looks(*gaps, looks) for _, gaps, looks in tested]
    verdicts = holm(np.array([p_value for _, p_value in found]))
    for (row, gaps, looks), (gap, _), stands in zip(tested, found, verdicts, strict=True):
        if stands:
            row.verdict = "higher" if gap > 0 else "lower"
            continue
        needed = seeds_needed(*gaps, verdicts.count(False) * len(looks))
        row.more_seeds = needed and needed - row.pairs
        tests = f"{len(tested)} comparison{'s' * (len(tested) > 1)}" + f" at {len(looks)} looks" * (len(looks) > 1)
        luck = f"could be luck among {tests}; " if mean_over_seeds(*gaps).p_value < 0.05 else ""
        more = f"about {row.more_seeds} more seed{'s' * (row.more_seeds != 1)} would settle it"
        row.why = luck + (more if needed else f"even {MOST_SEEDS} seeds might not settle it")


def _gaps(row: Row, base: Row, metric: str) -> tuple[Floats, Floats] | None:
    """By seed, with their margins. A pair is two runs with the same seed that were graded on the same deals."""

    def key(entry: Graded) -> tuple[int, int, int]:
        return entry.run.seed, entry.grade.seed, entry.grade.games

    theirs = {key(entry): entry for entry in base.entries}
    if not (paired := sorted((entry for entry in row.entries if key(entry) in theirs), key=key)):
        return None
    scores, margins = _scores([entry.grade for entry in paired], metric)
    base_scores, base_margins = _scores([theirs[key(entry)].grade for entry in paired], metric)
    return scores - base_scores, np.hypot(margins, base_margins)


def _mean_curves(runs: list[RunResult]) -> dict[str, list[tuple[int, Estimate]]]:
    by_steps = defaultdict(list)
    for run in runs:
        for point in run.curve:
            by_steps[int(point[0])].append(point[1:])
    curves: dict[str, list[tuple[int, Estimate]]] = {"win_rate": [], "mean_return": []}
    # A mean over only the seeds that a callback let go on would flatter the cell.
    stopped = any(run.stopped_early for run in runs)
    for steps in sorted(steps for steps, points in by_steps.items() if len(points) == len(runs) or not stopped):
        returns, rates, lows, highs = np.array(by_steps[steps]).T
        rate = mean_over_seeds(rates, np.maximum(rates - lows, highs - rates)).within(0, 1)
        curves["win_rate"].append((steps, rate if len(runs) > 1 else Estimate(rates[0], lows[0], highs[0])))
        curves["mean_return"].append((steps, mean_over_seeds(returns)))
    return curves
