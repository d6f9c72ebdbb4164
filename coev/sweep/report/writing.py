"""`write_report`: the results in a folder, as one self-contained page, CSV, LaTeX tables and PDF figures."""

import csv
import io
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from coev.support.errors import CoevError, unknown
from coev.support.files import write_atomically
from coev.sweep.attempts import one_line
from coev.sweep.report.collection import Collection, collect
from coev.sweep.report.figures import draw_figures
from coev.sweep.report.latex import render_tables
from coev.sweep.report.page import render_page
from coev.sweep.report.ranking import Board, rank
from coev.sweep.report.run_page import render_run_page

_CELL_COLUMNS = [
    *("game", "opponent", "metric", "rank", "cell", "seeds", "games"),
    *(f"{name}{end}" for name in ("mean", "iqm", "difference") for end in ("", "_low", "_high")),
    *("pairs", "baseline", "verdict", "rules", "digests", "stopped_early", "notes", "more_seeds"),
]


@dataclass(frozen=True)
class Report:
    collection: Collection
    page: Path
    warnings: list[str]
    """What was left out, split or not written, and why."""


def write_report(path: Path, metric: str | None = None, baseline: str | None = None) -> Report:
    """Write report.html, report.csv and report-runs.csv into `path`, and for several runs report.tex and report.pdf."""
    collection = collect(path)
    baseline, because = collection.choose_baseline(baseline)
    boards = rank(collection.results, metric and _known_metric(collection, metric), baseline)
    warnings = [f"left out {complaint}" for complaint in collection.left_out]
    warnings += dict.fromkeys(one_line(board.why_apart) for board in boards if board.version)
    runs = list(_run_rows(collection))
    run_columns = list(dict.fromkeys(["cell", "seed", *(column for row in runs for column in row)]))
    files: dict[str, str | bytes | None] = {
        "report.csv": _csv(_CELL_COLUMNS, list(_cell_rows(boards, baseline))),
        "report-runs.csv": _csv(run_columns, runs),
    }
    if collection.is_one_run:
        files["report.html"] = render_run_page(collection)
    else:
        files["report.html"] = render_page(collection, boards, baseline, because)
        files["report.tex"] = render_tables(boards, baseline, len(collection.missing))
        try:
            files["report.pdf"] = draw_figures(boards, baseline) if boards else None
        except CoevError as error:
            files["report.pdf"] = None
            warnings.append(str(error))
    for name, content in files.items():
        _replace(collection.path / name, content)
    return Report(collection, collection.path / "report.html", warnings)


def _replace(file: Path, content: str | bytes | None) -> None:
    """With no content the file goes, since an earlier one would pass for this report's."""
    if content is None:
        file.unlink(missing_ok=True)
    else:
        write_atomically(file, content.encode(errors="replace") if isinstance(content, str) else content)


def _known_metric(collection: Collection, asked: str) -> str:
    known = {name: None for run in collection.results for grade in run.grades.values() for name in grade.intervals}
    if known and asked.lower() not in known:
        raise unknown("metric", asked, known)
    return asked.lower()


def _cell_rows(boards: list[Board], baseline: str | None) -> Iterator[dict[str, Any]]:
    for board in boards:
        shared: dict[str, Any] = {"game": board.terms.game, "opponent": board.terms.opponent, "metric": board.metric}
        shared |= {"baseline": baseline, "rules": board.rules, "digests": board.digests, "notes": " ".join(board.notes)}
        for row in board.rows:
            fields = {"rank": row.rank, "cell": row.cell, "seeds": len(row.entries), "games": row.games}
            for name, estimate in (("mean", row.mean), ("iqm", row.iqm), ("difference", row.difference)):
                if estimate:
                    fields |= {name: estimate.value, f"{name}_low": estimate.low, f"{name}_high": estimate.high}
            fields |= {"pairs": row.pairs, "verdict": row.verdict, "more_seeds": row.more_seeds}
            yield shared | fields | {"stopped_early": row.stopped_early}


def _run_rows(collection: Collection) -> Iterator[dict[str, Any]]:
    for run in collection.results:
        for grade in run.grades.values():
            row = {"cell": run.cell, "seed": run.seed, "game": grade.game, "opponent": grade.opponent}
            row |= {"steps": run.steps, "train_seconds": run.train_seconds, "games": grade.games}
            for name, interval in grade.intervals.items():
                low, high = interval or (None, None)
                row |= {name: getattr(grade, name), f"{name}_low": low, f"{name}_high": high}
            yield row | {"stopped_early": int(run.stopped_early)}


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
