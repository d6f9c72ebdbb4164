"""Draw how the recipe of ace gains from compute and from width, from the committed results."""

import json
from collections import defaultdict
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from coev.bench import read_measurement, run_script

COLOURS = ["#E69F00", "#009E73", "#0072B2", "#CC79A7"]


def main(results: Path = Path("sweep/results"), out: Path = Path("docs/scaling.png")) -> None:
    by_width = defaultdict(list)
    for run in (json.loads(file.read_text()) for file in (results / "scaling").glob("*_s0.json")):
        by_width[run["config"]["network"]["hidden"][0]].append(point(run, run["eval"][run["benchmark"]]))
    duel = read_measurement(results / "agents/earlier-ace.json")["evaluations"][0]
    shipped = point(json.loads((results / "agents/gin-standard/ace.json").read_text()), duel)

    figure = Figure((9, 3.6), layout="constrained")
    for column, axes in enumerate(figure.subplots(1, 2, sharey=True)):
        lines = [(f"width {width}", sorted(points), "o-") for width, points in sorted(by_width.items())]
        for (label, points, style), colour in zip([*lines, ("ace", [shipped], "*")], [*COLOURS, "black"], strict=True):
            table = np.array(points).T
            axes.errorbar(table[column], table[2], abs(table[3:] - table[2]), fmt=style, color=colour, label=label)
        axes.axhline(0.5, color="grey", linewidth=0.8)
        axes.set(xscale="log", xlabel=["Millions of steps", "Core-minutes"][column])
        axes.xaxis.set_major_formatter("{x:g}")
        axes.spines[["top", "right"]].set_visible(False)
    figure.axes[0].set_ylabel("Matches won against the earlier ace")
    figure.axes[0].yaxis.set_major_formatter(PercentFormatter(1, 0))
    figure.axes[1].legend(frameon=False, loc="lower right")
    figure.savefig(out, dpi=110)


def point(run: dict, grade: dict) -> tuple[float, ...]:
    return run["steps"] / 1e6, run["core_seconds"] / 60, grade["win_rate"], *grade["ci95"]


if __name__ == "__main__":
    run_script(main)
