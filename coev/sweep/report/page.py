"""Fills in the report's page. Every value is escaped, so a cell's name stays text."""

import json
from collections import Counter
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from coev.sweep.report.collection import Collection
from coev.sweep.report.ranking import Board
from coev.sweep.report.results import is_rate
from coev.training.identity import differences

_MOST_CHANGES_SHOWN = 8


def render_page(collection: Collection, boards: list[Board], metric: str, baseline: str | None) -> str:
    def score(value: float) -> str:
        return f"{value:.1%}" if is_rate(metric) else f"{value:z.3f}".replace("-", "\N{MINUS SIGN}")

    def gap(value: float) -> str:
        return (f"{100 * value:+z.1f}" if is_rate(metric) else f"{value:+z.3f}").replace("-", "\N{MINUS SIGN}")

    templates = Environment(
        loader=PackageLoader("coev.sweep.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["count"] = "{:,}".format
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return templates.get_template("report.html").render(
        title=collection.path.name,
        collection=collection,
        boards=[_shown(board) for board in boards],
        metric=metric,
        score=score,
        gap=gap,
        is_rate=is_rate(metric),
        baseline=baseline,
        changes=_changes(collection, baseline),
    )


def _shown(board: Board) -> dict[str, Any]:
    ends = [end for row in board.rows for end in row.mean[:3] if end is not None]
    least, span = min(ends), max(ends) - min(ends)
    curves = board.curves()
    return {
        "board": board,
        "verdicts": Counter(row.verdict for row in board.rows),
        "place": lambda value: round(100 * (value - least) / span, 1) if span else 50,
        # A list, since a script would put cells with numbers for names in another order.
        "curves": [
            {"cell": row.cell, "seeds": len(row.entries)}
            | {
                metric: [[steps, *(end and round(end, 4) for end in estimate[:3])] for steps, estimate in points]
                for metric, points in curves[row.cell].items()
            }
            for row in board.rows
            if row.cell in curves and any(curves[row.cell].values())
        ],
    }


def _changes(collection: Collection, baseline: str | None) -> dict[str, str]:
    """How each cell's config departs from the baseline's."""
    if not (base := collection.cells.get(baseline or "")):
        return {}
    changes = {}
    for cell, runs in collection.cells.items():
        found = [_change(field, now) for run in runs[:1] for field, _, now in differences(base[0].config, run.config)]
        more = [f"and {len(found) - _MOST_CHANGES_SHOWN} more"] if len(found) > _MOST_CHANGES_SHOWN else []
        changes[cell] = ", ".join(found[:_MOST_CHANGES_SHOWN] + more)
    return changes


def _change(field: str, value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value)
    return f"{field}={text}" if len(text) <= 40 else f"other {field}"
