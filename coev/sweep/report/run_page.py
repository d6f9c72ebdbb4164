"""The page of one run, finished or not: its grades, its curve, and every metric of its updates."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np

from coev.sweep.report.charts import MOST_POINTS, Chart, chart, place, ticks
from coev.sweep.report.collection import Collection
from coev.sweep.report.formats import show_number, show_score
from coev.sweep.report.history import History, read_history
from coev.sweep.report.page import render
from coev.training.folder import RunFolder

_LARGEST = 1e100  # Beyond it, a number is drawn no more than an infinite one is.
_NOT_DRAWN = {"format", "steps", "stage", "curve_win_rate", "curve_mean_return", "curve_exploitability"}
_MEANINGS = {
    "train_win_rate": "The share of training games won. The opponents change, so it is no measure of skill.",
    "entropy": "How spread out the policy's moves are, in nats. An early fall to zero means that it stopped exploring.",
    "approx_kl": "How far an update moved the policy. Spikes mean that the steps are too large.",
    "magnet_kl": "How far the policy is from its magnet. It stays small once the policy has settled.",
    "clip_fraction": "The share of moves whose change PPO clipped. A large one means that updates overshoot.",
    "value_loss": "The critic's squared error in predicting returns. It may rise when the opponents change.",
    "explained_variance": "How much of the returns' variance the critic explains: 1 is all, and 0 or less is none.",
    "policy_loss": "The policy's objective, negated. It stays near zero, and says little of progress.",
    "extra_loss": "Your own term of the loss, as its mean over the update.",
    "loss": "The whole loss that was minimised, with all its terms.",
    "is_line_search_success": "The share of TRPO's line searches that found a step. At 0 the policy did not move.",
    "learning_rate": "The optimiser's step size.",
    "games": "Training games that ended during the update.",
    "steps_per_second": "The learner's decisions in a second, over the rollout and the update.",
    "seconds": "Wall time since training began. A jump is a pause, as for a point of the curve.",
}
_OWN_METRIC = "Logged by the algorithm under this name."


@dataclass(frozen=True)
class Panel:
    name: str
    meaning: str
    chart: Chart | None
    last: str
    gaps: int = 0
    """Updates in which it had no finite value."""


def render_run_page(collection: Collection) -> str:
    folder, result = RunFolder(collection.path), next(iter(collection.results), None)
    history = read_history(folder)
    steps, stages = history.steps, history.stages()
    ends = [*(stage.start_step for stage in stages[1:]), steps][: len(stages)]
    leads_with_return = (result.benchmark_grade.score if result else history.config.get("select_by")) != "win_rate"
    curve = _curve_panels(history)
    return render(
        "run.html",
        title=collection.path.name,
        config=history.config,
        saved=history.saved,
        steps=steps,
        updates=len(history.updates),
        thinned=len(history.updates) > MOST_POINTS,
        has_metrics_file=folder.metrics.exists(),
        finished=not collection.missing,
        result=result,
        faults=list(dict.fromkeys([*collection.left_out, *history.faults])),
        stages=[(stage.name, stage.start_step, end) for stage, end in zip(stages, ends, strict=True)],
        curve=[*_exploitability_panel(history), *(curve[::-1] if leads_with_return else curve)],
        panels=_metric_panels(history),
        marks=[(place(at, steps), show_number(at)) for at in ticks(0, max(steps, 4)) if at <= steps],
        place=lambda at: place(at, steps),
        score=show_score,
    )


def _curve_panels(history: History) -> list[Panel]:
    rates = [(point.steps, point.win_rate, *point.ci95) for point in history.saved.curve]
    returns: list[Any] = [(point.steps, *[point.mean_return] * 3) for point in history.saved.curve]
    for update in history.updates:  # Those since the last checkpoint are known only here, with no interval.
        if update["steps"] > history.saved.steps and "curve_win_rate" in update:
            rates.append((update["steps"], *[update["curve_win_rate"]] * 3))
            returns.append((update["steps"], *[update.get("curve_mean_return")] * 3))
    if not rates:
        return []
    benchmark = f"against {history.config.get('benchmark_agent', 'the benchmark agent')}"
    return [
        _panel("win_rate", f"The share of games won {benchmark}. The band is its 95% interval.", rates, history),
        _panel("mean_return", f"The game's own reward {benchmark}, as a mean over the same games.", returns, history),
    ]


def _exploitability_panel(history: History) -> list[Panel]:
    found = {update["steps"]: update.get("curve_exploitability") for update in history.updates}
    found |= {point.steps: point.exploitability for point in history.saved.curve}
    rows = [(steps, *[value] * 3) for steps, value in sorted(found.items()) if value is not None]
    meaning = "What a best response wins from it in a game, exactly. At an equilibrium it is 0."
    return [_panel("exploitability", meaning, rows, history)] if rows else []


def _metric_panels(history: History) -> list[Panel]:
    series = defaultdict(list)
    for update in history.updates:
        for name, value in update.items():
            if name not in _NOT_DRAWN and (value is None or isinstance(value, int | float)):
                series[name].append((update["steps"], value, value, value))
    names = [name for name in _MEANINGS if name in series] + [name for name in series if name not in _MEANINGS]
    return [_panel(name, _MEANINGS.get(name, _OWN_METRIC), series[name], history) for name in names]


def _panel(name: str, meaning: str, rows: list[Any], history: History) -> Panel:
    points = np.array(
        [row for row in rows if _is_drawable(row[1]) and _is_drawable(row[2]) and _is_drawable(row[3])], float
    )
    if not len(points):
        return Panel(name, meaning, None, "", len(rows))
    as_percent = name in ("win_rate", "train_win_rate", "clip_fraction")
    last = f"{points[-1, 1]:.1%}" if as_percent else show_number(points[-1, 1])
    return Panel(name, meaning, chart(points, history.steps, as_percent), last, len(rows) - len(points))


def _is_drawable(value: Any) -> bool:
    return isinstance(value, int | float) and abs(value) < _LARGEST
