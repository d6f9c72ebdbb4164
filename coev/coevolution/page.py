"""The page of a co-evolution. Every value is escaped, so a model's words stay text."""

import numpy as np

from coev.arena.evaluation import Evaluation
from coev.coevolution.record import Coevolution
from coev.sweep.report.charts import chart, place, ticks
from coev.sweep.report.formats import MINUS, show_score
from coev.sweep.report.page import render
from coev.sweep.report.run_page import Panel

PAGE = "coevolution.html"
_WORDS = {"win_rate": "games won", "loss_rate": "games lost", "mean_return": "mean return"}
_SIDES = {"llm": "The language model", "network": "The network"}


def coevolution_page(title: str, result: Coevolution) -> str:
    rounds, last = result.rounds, result.rounds[-1].round
    grades = {side: [getattr(one, side) for one in rounds] for side in _SIDES}
    metric: str = rounds[0].llm.score
    if metric == "win_rate" and not any(grade.win_rate for side in grades.values() for grade in side):
        metric = "loss_rate"  # The expert cannot be beaten.
    panels = []
    for side, name in _SIDES.items():
        meaning = f"Against {grades[side][0].opponent}, in {grades[side][0].games:,} games, with the 95% interval."
        points = np.array([(number, *_with_interval(one, metric)) for number, one in enumerate(grades[side])])
        curve = chart(points, last, as_percent=metric != "mean_return")
        panels.append(Panel(f"{name}: {_WORDS[metric]}", meaning, curve, show_score(metric, points[-1, 1])))
    for side, name in _SIDES.items():
        if all(grade.exploitability is not None for grade in grades[side]):
            points = np.array([(number, *[one.exploitability] * 3) for number, one in enumerate(grades[side])])
            panels.append(Panel(f"{name}: exploitability", "Exact.", chart(points, last), f"{points[-1, 1]:.3f}"))

    lead = "mean_return" if metric == "mean_return" else "win_margin"
    leads = [[_with_interval(grade, lead) for grade in row] for row in result.cross_play]
    largest = max((abs(cell[0]) for row in leads for cell in row), default=0) or 1
    return render(
        "coevolution.html",
        __package__,
        title=title,
        result=result,
        panels=panels,
        marks=[(place(at, last), f"{at:g}") for at in ticks(0, max(last, 4)) if at <= last],
        notes=list(dict.fromkeys(note for side in grades.values() for grade in side for note in grade.notes)),
        fallbacks=sum(usage["fallbacks"] for grade in grades["llm"] for usage in grade.llm.values()),
        lead=lead,
        leads=leads,
        signed=lambda value: f"{value:+z.2f}".replace("-", MINUS),
        strength=lambda value: round(80 * (abs(value) / largest) ** 0.5),
    )


def _with_interval(grade: Evaluation, metric: str) -> tuple[float, float, float]:
    value = getattr(grade, metric)
    return value, *(grade.intervals[metric] or (value, value))
