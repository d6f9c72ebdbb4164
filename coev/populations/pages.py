"""The pages of a tournament and of a league. Every value is escaped, so an agent's name stays text."""

import os
from typing import Any

import numpy as np

from coev.populations.cross_play import Tournament
from coev.populations.league_record import LeagueRecord
from coev.sweep.report.charts import chart, place, ticks
from coev.sweep.report.formats import MINUS, show_number
from coev.sweep.report.page import render
from coev.sweep.report.run_page import Panel

_MOST_CYCLES = 12


def tournament_page(title: str, table: Tournament) -> str:
    return render("tournament.html", __package__, title=title, **_shown(table))


def league_page(title: str, record: LeagueRecord, table: Tournament) -> str:
    rounds, last = record.rounds, record.rounds[-1].round
    known = [one for one in rounds if one.exploitability is not None]
    points = np.array([(one.round, one.exploitability, *(one.ci95 or [one.exploitability] * 2)) for one in known]).clip(
        0
    )
    panel = None
    if known:
        meaning = (
            "Exact."
            if known[-1].exact
            else "A lower bound: what the next round's exploiter won, with its 95% interval."
        )
        panel = Panel("exploitability", meaning, chart(points, last), show_number(points[-1, 1]))
    marks = [(place(at, last), f"{at:g}") for at in ticks(0, max(last, 4)) if at <= last]
    shown = _shown(table)
    return render("league.html", __package__, title=title, rounds=rounds, panel=panel, marks=marks, **shown)


def _shown(table: Tournament) -> dict[str, Any]:
    largest = np.abs(table.payoff).max() or 1
    digits = int(np.clip(2 - np.floor(np.log10(largest)), 0, 3))
    ends = np.array(table.elo_ci95)
    # Snapshots differ only in their steps.
    homes = {name.rpartition(os.sep)[0] for name in table.agents}
    home = homes.pop() if len(homes) == 1 else ""
    short = {
        name: name.removeprefix(home + os.sep if home else "").replace(".safetensors", "") for name in table.agents
    }
    return {
        "table": table,
        "home": home,
        "names": list(short.values()),
        "cycles": [[short[name] for name in cycle] for cycle in table.cycles[:_MOST_CYCLES]],
        "ranking": sorted(
            range(len(short)), key=lambda i: (-round(table.nash_average[i] / largest, 4), -table.nash[i])
        ),
        "signed": lambda value, digits=digits: f"{value:+z.{digits}f}".replace("-", MINUS),
        "strength": lambda value: round(80 * (abs(value) / largest) ** 0.5),
        "along": lambda elo: round(100 * (elo - ends.min()) / (np.ptp(ends) or 1), 2),
    }
