"""Fills in the report's page. Every value is escaped, so a cell's name stays text."""

import json
from collections import Counter
from functools import partial
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from coev.sweep.report.collection import Collection
from coev.sweep.report.formats import show_difference, show_score
from coev.sweep.report.ranking import Board
from coev.sweep.results import RunResult, disagreements, is_rate
from coev.training.identity import differences

_MOST_CHANGES_SHOWN = 8
_FIELD_OF_CODE = {
    "code of network": "network.kind",
    "code of algo": "algo",
    "code of extra_loss": "extra_loss",
    "code of pool sampling": "curriculum.pool.sampling",
    "code of seed_models": "seed_models",
    "code of imitation.teacher": "imitation.teacher",
    "weights of imitation.dataset": "imitation.dataset",
    "weights of network.embedding": "network.embedding.file",
}
_NAMED_AGENTS = ("weights of ", "code of opponent ")


def render_page(collection: Collection, boards: list[Board], baseline: str | None, because: str) -> str:
    return render(
        "report.html",
        title=collection.path.name,
        collection=collection,
        boards=[_shown(board) for board in boards],
        labels=list(dict.fromkeys(board.label for board in boards)),
        baseline=baseline,
        because=because,
        changes=_changes(collection, baseline),
    )


def render(template: str, package: str | None = None, /, **values: Any) -> str:
    """`package` has further templates."""
    templates = Environment(
        loader=ChoiceLoader([PackageLoader(name) for name in (package, "coev.sweep.report") if name]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["count"] = "{:,}".format
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return templates.get_template(template).render(values)


def _shown(board: Board) -> dict[str, Any]:
    ends = [end for row in board.rows for end in row.mean[:3] if end is not None]
    least, span = min(ends), max(ends) - min(ends)
    curves = board.curves()
    return {
        "board": board,
        "score": partial(show_score, board.metric),
        "gap": partial(show_difference, board.metric),
        "is_rate": is_rate(board.metric),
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
        found = _departures(base[0], runs[0]) if runs else []
        more = [f"and {len(found) - _MOST_CHANGES_SHOWN} more"] if len(found) > _MOST_CHANGES_SHOWN else []
        changes[cell] = ", ".join(found[:_MOST_CHANGES_SHOWN] + more)
    return changes


def _departures(base: RunResult, run: RunResult) -> list[str]:
    """In what one name stood for, and in the config."""
    fields = {field: now for field, _, now in differences(base.config, run.config)}
    edited = [
        name
        for name in disagreements([base.digests, run.digests])
        if (_FIELD_OF_CODE[name] not in fields if name in _FIELD_OF_CODE else name.startswith(_NAMED_AGENTS))
    ]
    return [f"other {name}" for name in edited] + [_change(field, now) for field, now in fields.items()]


def _change(field: str, value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value)
    return f"{field}={text}" if len(text) <= 40 else f"other {field}"
