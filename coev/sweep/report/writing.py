"""`write_report`: the results in a folder, as one self-contained page and as CSV."""

import csv
import io
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from coev.support.errors import CoevError, unknown
from coev.support.files import write_atomically
from coev.sweep.report.collection import Collection, collect
from coev.sweep.report.page import render_page
from coev.sweep.report.ranking import Board, rank

_CELL_COLUMNS = [
    *("game", "opponent", "metric", "rank", "cell", "seeds", "games"),
    *(f"{name}{end}" for name in ("mean", "iqm", "difference") for end in ("", "_low", "_high")),
    *("pairs", "baseline", "verdict", "rules"),
]


@dataclass(frozen=True)
class Report:
    collection: Collection
    page: Path


def write_report(path: Path, metric: str | None = None, baseline: str | None = None) -> Report:
    """Write report.html, report.csv and report-runs.csv into the folder `path`."""
    collection = collect(path)
    baseline = _choose_baseline(collection, baseline)
    metric = _choose_metric(collection, metric, baseline)
    boards = rank(collection.results, metric, baseline)
    runs = list(_run_rows(collection))
    run_columns = list(dict.fromkeys(["cell", "seed", *(column for row in runs for column in row)]))
    files = {
        "report.html": render_page(collection, boards, metric, baseline),
        "report.csv": _csv(_CELL_COLUMNS, list(_cell_rows(boards, metric, baseline))),
        "report-runs.csv": _csv(run_columns, runs),
    }
    try:
        for name, text in files.items():
            write_atomically(collection.path / name, text.encode(errors="replace"))
    except PermissionError:
        raise CoevError(f"{path}: no permission to write the report here") from None
    return Report(collection, collection.path / "report.html")


def _choose_baseline(collection: Collection, asked: str | None) -> str | None:
    if asked is not None and asked not in collection.cells:
        raise unknown("baseline cell", asked, collection.cells)
    named = "baseline" if "baseline" in collection.cells else None
    return asked or collection.baseline or named or next(iter(collection.cells), None)


def _choose_metric(collection: Collection, asked: str | None, baseline: str | None) -> str:
    """By default, the score by which the baseline's runs chose their weights."""
    known = {name: None for run in collection.results for grade in run.grades.values() for name in grade.intervals}
    if asked is None:
        runs = collection.cells.get(baseline or "") or collection.results
        return "mean_return" if runs and runs[0].config.get("select_by") == "mean_return" else "win_rate"
    if known and asked.lower() not in known:
        raise unknown("metric", asked, known)
    return asked.lower()


def _cell_rows(boards: list[Board], metric: str, baseline: str | None) -> Iterator[dict[str, Any]]:
    for board in boards:
        shared = {"game": board.terms.game, "opponent": board.terms.opponent, "metric": metric, "baseline": baseline}
        for row in board.rows:
            fields = {"rank": row.rank, "cell": row.cell, "seeds": len(row.entries), "games": row.games}
            for name, estimate in (("mean", row.mean), ("iqm", row.iqm), ("difference", row.difference)):
                if estimate:
                    fields |= {name: estimate.value, f"{name}_low": estimate.low, f"{name}_high": estimate.high}
            yield shared | fields | {"pairs": row.pairs, "verdict": row.verdict, "rules": board.rules}


def _run_rows(collection: Collection) -> Iterator[dict[str, Any]]:
    for run in collection.results:
        for grade in run.grades.values():
            row = {"cell": run.cell, "seed": run.seed, "game": grade.game, "opponent": grade.opponent}
            row |= {"steps": run.steps, "train_seconds": run.train_seconds, "games": grade.games}
            for name, interval in grade.intervals.items():
                low, high = interval or (None, None)
                row |= {name: getattr(grade, name), f"{name}_low": low, f"{name}_high": high}
            yield row


def _csv(columns: list[str], rows: list[dict[str, Any]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_csv_field, columns))
    writer.writerows([_csv_field(row.get(column)) for column in columns] for row in rows)
    return text.getvalue()


def _csv_field(value: Any) -> Any:
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"  # Or a spreadsheet would run it as a formula.
    return round(value, 6) if isinstance(value, float) else value
