"""The one style of the figures, and the marks that they share."""

from collections.abc import Callable, Mapping
from contextvars import ContextVar
from textwrap import fill

import matplotlib
from evidence import Missing, Score
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter
from matplotlib.transforms import ScaledTranslation

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, PURPLE, GREY = "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#666666"
Finder = Callable[[], Score]
NARROW = ContextVar("narrow", default=False)  # For a phone: panels are stacked, and words are wrapped.

matplotlib.rcParams.update(
    {
        "font.size": 10,
        "axes.titlesize": 10.5,
        "axes.titleweight": "bold",
        "axes.titlelocation": "left",
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.grid": True,
        "axes.axisbelow": True,
        "grid.color": "#E8E8E8",
        "legend.frameon": False,
        "savefig.dpi": 130,
        "pdf.fonttype": 42,
        "svg.hashsalt": "coev",  # So that the same results give the same bytes.
    }
)


def sheet(height: float, columns: int = 1, **options: object) -> tuple[Figure, list[Axes]]:
    size, shape = (
        ((4.3, height * (0.4 + 0.9 * columns)), (columns, 1)) if NARROW.get() else ((8.5, height), (1, columns))
    )
    figure = Figure(size, layout="constrained")
    return figure, list(figure.subplots(*shape, squeeze=False, **options).flat)


def wrapped(text: str, letters: int) -> str:
    """To so many `letters` a line, on a phone."""
    return fill(text, letters) if NARROW.get() else text


def legend_below(axes: Axes) -> None:
    below = axes.transAxes + ScaledTranslation(0, -0.5, axes.figure.dpi_scale_trans)
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, 0), bbox_transform=below, ncols=2 - NARROW.get(), fontsize=9)


def as_rates(axis: matplotlib.axis.Axis, style: str = "rate") -> None:
    if style == "rate":
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{100 * value:g}%"))
    elif style == "points":
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{100 * value:g}".replace("-", "\N{MINUS SIGN}")))


def dots(axes: Axes, rows: Mapping[str, Finder], label: str, colours: Mapping[str, str] | None = None) -> list[Score]:
    """A row for each score, with its interval, and its figure at the right. A missing one is named in its row."""
    scores, places = [], []
    for place, (name, find) in enumerate(rows.items()):
        try:
            score = find()
        except Missing as gap:
            where = {"transform": axes.get_yaxis_transform(), "va": "center", "in_layout": False}
            axes.text(0.02, place, str(gap), color=GREY, size=8.5, **where)
            continue
        scores.append(score)
        places.append(place)
        arms, colour = [[score.value - score.low], [score.high - score.value]], (colours or {}).get(name, BLUE)
        axes.errorbar(score.value, place, xerr=arms, fmt="o", color=colour, capsize=3, markersize=5)
    axes.set_yticks(range(len(rows)), [wrapped(name, 22) for name in rows], size=10 - NARROW.get())
    axes.set(ylim=(len(rows) - 0.4, -0.6), xlabel=wrapped(label, 28))
    if scores:
        as_rates(axes.xaxis, scores[0].style)
        figures = axes.secondary_yaxis("right")
        figures.set_yticks(places, [score.show(score.value) for score in scores], size=9)
        figures.tick_params(length=0)
        figures.spines[:].set_visible(False)
    else:
        axes.set_xticks([])
    return scores


def series(axes: Axes, points: Mapping[float, Finder], name: str, colour: str) -> None:
    """A line through scores. Missing ones are named in the legend."""
    found, gaps = {}, []
    for x, find in points.items():
        try:
            found[x] = find()
        except Missing:
            gaps.append(f"{x:g}")
    values = [score.value for score in found.values()]
    arms = [[s.value - s.low for s in found.values()], [s.high - s.value for s in found.values()]]
    label = f"{name} (no result at {', '.join(gaps)})" if gaps else name
    axes.errorbar(list(found), values, arms, fmt="o-", color=colour, capsize=3, markersize=4, label=label)


def mark(axes: Axes, x: float, text: str = "", colour: str = GREY) -> None:
    axes.axvline(x, color=colour, linestyle="--", linewidth=1, zorder=1)
    axes.annotate(text, (x, 1), (0, 3), ("data", "axes fraction"), "offset points", ha="center", color=colour, size=9)


def footnote(figure: Figure, scores: list[Score]) -> None:
    """Says what the scores rest on."""
    bases = "; ".join(dict.fromkeys(score.basis for score in scores))
    if scores:
        figure.supxlabel(fill(f"95% intervals, from {bases}", 58 if NARROW.get() else 125), size=8.5, color=GREY)
