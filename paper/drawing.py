"""The one style of the figures, and the marks that they share."""

from collections.abc import Callable, Mapping
from textwrap import fill

import matplotlib
from evidence import Missing, Score
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, PercentFormatter

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, PURPLE, GREY = "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#666666"
_LAST_LABEL = 0.64  # Where the figure stands on an interval that is too wide to show whole.
Finder = Callable[[], Score]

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
    figure = Figure((8.5, height), layout="constrained")
    return figure, list(figure.subplots(1, columns, squeeze=False, **options)[0])


def as_rates(axis: matplotlib.axis.Axis, style: str = "rate") -> None:
    if style == "rate":
        axis.set_major_formatter(PercentFormatter(1))
    elif style == "points":
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{100 * value:g}".replace("-", "\N{MINUS SIGN}")))


def dots(axes: Axes, rows: Mapping[str, Finder], label: str, colours: Mapping[str, str] | None = None) -> list[Score]:
    """A row for each score, with its interval and figure. A missing one is named in its row."""
    scores = []
    for place, (name, find) in enumerate(rows.items()):
        try:
            score = find()
        except Missing as gap:
            where = {"transform": axes.get_yaxis_transform(), "va": "center", "in_layout": False}
            axes.text(0.02, place, str(gap), color=GREY, size=8.5, **where)
            continue
        scores.append(score)
        arms, colour = [[score.value - score.low], [score.high - score.value]], (colours or {}).get(name, BLUE)
        axes.errorbar(score.value, place, xerr=arms, fmt="o", color=colour, capsize=3, markersize=5)
        box = {"color": "white", "pad": 0.5}
        text = score.show(score.value)
        at = (min(score.high, _LAST_LABEL), place) if score.style == "rate" and score.low == 0 else (score.high, place)
        axes.annotate(text, at, (6, 0), textcoords="offset points", va="center", size=9, bbox=box)
    axes.set_yticks(range(len(rows)), list(rows))
    axes.set(ylim=(len(rows) - 0.4, -0.6), xlabel=label)
    axes.grid(axis="y", visible=False)
    if scores:
        as_rates(axes.xaxis, scores[0].style)
        low, high = axes.get_xlim()
        axes.set_xlim(low, high + (high - low) * 0.4 / axes.get_position().width * 0.25)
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
        figure.supxlabel(fill(f"95% intervals. {bases}", 125), size=8.5, color=GREY)
