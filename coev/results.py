"""A sweep's results in Python, for tables and figures of your own.

```python
from coev.results import compare, read_results

cells = read_results("sweep/results/levers").cells
for cell, difference in compare(cells, "baseline", against="gold").items():
    print(cell, difference)
```
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from coev.arena.evaluation import Evaluation
from coev.stats import Estimate
from coev.support.arrays import Floats
from coev.support.errors import CoevError, unknown
from coev.sweep.report.collection import collect
from coev.sweep.report.ranking import Board, rank
from coev.sweep.results import RunResult

__all__ = ["Difference", "Results", "Run", "compare", "mean_curve", "read_results"]


@dataclass(frozen=True, eq=False)
class Run:
    """One finished run, as `read_results` gives it."""

    name: str
    """`CELL_sSEED`."""
    seed: int
    """That of its config."""
    file: Path
    """The result that it was read from."""
    config: dict[str, Any]
    """Without the seed, and without the fields that only say where and how fast it ran."""
    steps: int
    """Decisions by the learner."""
    grades: dict[str, Evaluation]
    """The final grades, by opponent."""
    benchmark_grade: Evaluation
    """The one against its benchmark agent."""
    curve: Floats
    """(points, 5), with 100 points at most: the steps, the mean return, the win rate, and the ends of its interval."""
    _stored: RunResult = field(repr=False)


@dataclass(frozen=True)
class Results:
    """What `read_results` found in a folder."""

    cells: dict[str, list[Run]]
    """The runs of each cell. A cell is one config of a grid, and its runs differ only in their seeds."""
    missing: dict[str, str]
    """Each run that was planned or begun and has no result, and why."""
    left_out: list[str]
    """Each file that was refused, and why."""


class Difference(NamedTuple):
    """How far a cell lies above a baseline, on the seeds that both have."""

    estimate: Estimate
    """The mean of the differences, seed by seed."""
    pairs: int
    """How many seeds that is."""
    significant: bool
    """Whether it differs from 0 at the 5% level, after Holm's correction for the number of cells compared."""


def read_results(folder: str | Path) -> Results:
    """The results in a sweep's folder, or in one that holds run folders or the files of `coev report --export`.

    A damaged result, or one whose config is not that of its cell, is left out and listed.
    """
    found = collect(Path(folder))
    cells = {
        cell: [
            Run(one.name, one.seed, one.file, one.config, one.steps, one.grades, one.benchmark_grade, one.curve, one)
            for one in results
        ]
        for cell, results in found.cells.items()
    }
    return Results(cells, dict(found.missing), found.left_out)


def compare(
    cells: Mapping[str, Sequence[Run]], baseline: str, metric: str = "win_rate", against: str | None = None
) -> dict[str, Difference]:
    """Each cell's difference from the baseline, best first, as `coev report` works it out.

    Runs are paired if they share their seed, game, rules and final deals. A cell with no such pair is left out.

    Args:
        cells: Runs under names of your choice, so they may come from several sweeps.
        baseline: One of those names.
        metric: A rate or a mean of a grade.
        against: The opponent of the grades. By default, the baseline's benchmark agent.
    """
    if baseline not in cells:
        raise unknown("baseline", baseline, cells)
    return {
        row.cell: Difference(Estimate(*row.difference[:3]), row.pairs, row.verdict in ("higher", "lower"))
        for row in _board(cells, baseline, metric, against).rows
        if row.difference
    }


def mean_curve(runs: Sequence[Run], metric: str = "win_rate") -> dict[int, Estimate]:
    """The learning curve of one cell: by steps, the mean over its runs of `win_rate` or `mean_return`."""
    curves = _board({"the cell": runs}, "the cell", "win_rate", None).curves()["the cell"]
    if metric not in curves:
        raise unknown("metric of a curve", metric, curves)
    return {steps: Estimate(*estimate[:3]) for steps, estimate in curves[metric]}


def _board(cells: Mapping[str, Sequence[Run]], baseline: str, metric: str, against: str | None) -> Board:
    """The ranking that holds the baseline's grades against that opponent."""
    if not cells[baseline]:
        raise CoevError(f"{baseline} has no finished run")
    first = cells[baseline][0]
    if against is not None and against not in first.grades:
        raise unknown("opponent", against, first.grades)
    grade = first.benchmark_grade if against is None else first.grades[against]
    if metric not in grade.intervals:
        raise unknown("metric", metric, grade.intervals)
    boards = rank([replace(run._stored, cell=cell) for cell, runs in cells.items() for run in runs], metric, baseline)
    return next(board for board in boards if any(entry.grade is grade for row in board.rows for entry in row.entries))
