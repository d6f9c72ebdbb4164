"""Draw exploitability against core-seconds, and PSRO's against its rounds, from the committed results."""

import json
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from coev.bench import read_measurement, run_script

GAMES = {"kuhn_poker": "Kuhn poker", "leduc_poker": "Leduc poker", "liars_dice": "Liar's Dice"}
METHODS = {
    "mmd": ("coev's mmd", "#0072B2"),
    "deep-cfr": ("Deep CFR", "#D55E00"),
    "nfsp": ("NFSP", "#009E73"),
    "policy-gradient": ("Policy gradient", "#CC79A7"),
}


def main(results: Path = Path("sweep/results"), out: Path = Path("docs")) -> None:
    against_time(results / "equilibria").savefig(out / "equilibria.png", dpi=110)
    against_rounds(results / "leagues/psro.json").savefig(out / "psro.png", dpi=110)


def against_time(folder: Path) -> Figure:
    figure = Figure((9, 3.4), layout="constrained")
    for axes, (game, title) in zip(figure.subplots(1, 3, sharex=True, sharey=True), GAMES.items(), strict=True):
        for method, (label, colour) in METHODS.items():
            curves = read_measurement(folder / f"{game}_{method}.json")["curves"]
            points = np.array([[(one["core_seconds"], one["exploitability"]) for one in curve] for curve in curves])
            (seconds, medians), found = np.median(points, axis=0).T, points[:, :, 1]
            axes.loglog(seconds, medians, "o-", color=colour, markersize=4, label=label)
            axes.fill_between(seconds, found.min(axis=0), found.max(axis=0), color=colour, alpha=0.2, linewidth=0)
            print(f"{title:<13}{label:<17}", *(f"{y:.3f} at {x:.0f} s;" for x, y in zip(seconds, medians, strict=True)))
        axes.set(title=title, xlabel="Core-seconds", xlim=(1, 320))
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
            axis.set_minor_formatter("")
        axes.grid(color="#E8E8E8")
    figure.axes[0].set_ylabel("Exploitability")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=4, frameon=False)
    return figure


def against_rounds(file: Path) -> Figure:
    figure, rounds = Figure((6, 2.8), layout="constrained"), json.loads(file.read_text())["rounds"]
    axes = figure.subplots()
    axes.plot([one["round"] for one in rounds], [one["exploitability"] for one in rounds], "o-", markersize=4)
    axes.set(title="PSRO on Leduc poker", xlabel="Round", ylabel="Exploitability", ylim=0)
    axes.grid(color="#E8E8E8")
    return figure


if __name__ == "__main__":
    run_script(main)
