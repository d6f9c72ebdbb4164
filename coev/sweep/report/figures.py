"""A report's figures, as one PDF with a figure to a page: each board's ranking, and then its learning curves."""

import io
import textwrap
import warnings
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from coev.support.optional import require
from coev.sweep.report.formats import show_number
from coev.sweep.report.ranking import Board, Row
from coev.sweep.results import is_rate

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_ROWS, _MOST_CURVES = 30, 6  # More could not be told apart, and would make a large sweep's report slow.
_WIDTH = 6.0  # Inches.
_STYLE = {
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.color": "#e1e5ea",
    "text.parse_math": False,  # A name with dollar signs stays text.
    "pdf.fonttype": 42,  # Publishers refuse the default, Type 3.
}
_VERDICT_COLOURS = {"higher": "#11753f", "lower": "#b3362b", "baseline": "black"}


def draw_figures(boards: list[Board], baseline: str | None) -> bytes:
    require("matplotlib", "report.pdf")
    from matplotlib import style
    from matplotlib.backends.backend_pdf import PdfPages

    file = io.BytesIO()
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # It is drawn as a box.
        with PdfPages(file, metadata={"CreationDate": None}) as pages:
            for board in boards:
                pages.savefig(_ranking(board, baseline).figure)
                if curves := _curves(board, baseline):
                    pages.savefig(curves.figure)
    return file.getvalue()


def _ranking(board: Board, baseline: str | None) -> "Axes":
    rows = _leaders(board.rows, _MOST_ROWS, baseline)
    names = [_name(row) for row in rows]
    lines = max(name.count("\n") + 1 for name in names)
    axes = _axes(board, len(rows), len(board.rows), 0.7 + len(rows) * (0.08 + 0.13 * lines))
    colours = [_VERDICT_COLOURS.get(row.verdict, "#3b6fb6") for row in rows]
    means, lows, highs = np.array([row.mean[:3] for row in rows], float).T
    places = np.arange(len(rows))
    seeds = [(getattr(grade, board.metric), place) for place, row in enumerate(rows) for _, grade in row.entries]
    axes.hlines(places, lows, highs, colours)
    scores, heights = np.array(seeds).T
    axes.scatter(scores, heights, s=30, marker="|", color="#7b8794", linewidths=0.7)
    axes.scatter(means, places, s=22, color=colours, zorder=3)
    axes.set_yticks(places, names)
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.grid(axis="x")
    axes.set_xlabel(f"{board.label}: each seed, their mean and its 95% interval")
    if is_rate(board.metric):
        axes.xaxis.set_major_formatter(_percent)
    return axes


def _curves(board: Board, baseline: str | None) -> "Axes | None":
    """Only the win rate and the mean return are followed in training."""
    metric = board.metric if board.metric in ("win_rate", "mean_return") else board.terms.score
    graded = [row for row in board.rows if row.entries[0].run.benchmark == board.terms.opponent]
    rows = _leaders(graded, _MOST_CURVES, baseline)
    curves = {cell: points[metric] for cell, points in replace(board, rows=rows).curves().items() if points[metric]}
    if not (rows := [row for row in rows if row.cell in curves]):
        return None
    axes = _axes(board, len(rows), len(graded), 3.0 + 0.1 * len(rows))
    lines = []
    for row in rows:
        steps, means, lows, highs = np.array([(at, *estimate[:3]) for at, estimate in curves[row.cell]], float).T
        colour, marker = "black" if row.cell == baseline else None, "o" if len(steps) <= 25 else ""
        lines += axes.plot(steps, means, color=colour, marker=marker, markersize=2.5, linewidth=1.2)
        axes.fill_between(steps, lows, highs, color=lines[-1].get_color(), alpha=0.12, linewidth=0)
    axes.figure.legend(lines, [_name(row) for row in rows], loc="outside lower center", ncols=2, frameon=False)
    axes.set_xlim(left=0)
    axes.grid(axis="y")
    axes.set_xlabel("training steps")
    axes.set_ylabel(f"{metric.replace('_', ' ')} on the selection deals\n(mean over seeds, 95% interval)")
    axes.xaxis.set_major_formatter(lambda steps, _: show_number(steps))
    if is_rate(metric):
        axes.yaxis.set_major_formatter(_percent)
    return axes


def _axes(board: Board, shown: int, cells: int, height: float) -> "Axes":
    from matplotlib.figure import Figure

    title = f"Against {board.terms.opponent} in {board.setting}"
    title += f": {shown} of {cells:,} cells, from the top" if shown < cells else ""
    lines = textwrap.wrap(title, 90, max_lines=4)
    figure = Figure(figsize=(_WIDTH, height + 0.14 * len(lines)), layout="constrained")
    figure.suptitle("\n".join(lines), fontsize=8)
    axes = figure.add_subplot()
    axes.set_axisbelow(True)
    return axes


def _leaders(rows: list[Row], most: int, baseline: str | None) -> list[Row]:
    """The first few, and the baseline wherever it stands."""
    return [row for place, row in enumerate(rows) if place < most or row.cell == baseline]


def _name(row: Row) -> str:
    remarks = [row.verdict] * (row.verdict in _VERDICT_COLOURS and row.verdict != row.cell)
    remarks += ["ended early"] * bool(row.stopped_early)
    return textwrap.fill(f"{row.cell} ({', '.join(remarks)})" if remarks else row.cell, 40)


def _percent(rate: float, _: float) -> str:
    return f"{round(100 * rate, 6):g}%"
