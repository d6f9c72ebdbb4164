"""Each figure of the paper, as a function from the evidence."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

import numpy as np
from drawing import (
    BLUE,
    GREEN,
    GREY,
    NARROW,
    ORANGE,
    PURPLE,
    as_rates,
    dots,
    footnote,
    legend_below,
    mark,
    series,
    sheet,
    wrapped,
)
from evidence import BASELINE, PUBLISHED, Evidence, Missing
from matplotlib.axes import Axes
from matplotlib.figure import Figure

WON = "Hands won against gold"
GAIN = "Change in hands won against gold, in points"
BEST = PUBLISHED["against_gold"]["best"]
FACTORS = {
    "TRPO": "curriculum/trpo",
    "Gin pays more": "curriculum/gin-bonus",
    "Knock-forward reward": "curriculum/knock-forward",
    "Deadwood reward": "curriculum/deadwood-reward",
    "No curriculum": "curriculum/no-curriculum",
    "PFSP": "curriculum/pfsp",
    "Higher discount": "curriculum/high-discount",
    "Larger step size": "curriculum/large-step",
    "More entropy": "curriculum/high-entropy",
}
NETWORKS = {
    "Small MLP": "small-mlp",
    "MLP": "mlp",
    "Large MLP": "large-mlp",
    "LSTM": "lstm",
    "Conv1D": "conv",
    "DeepSets": "deepsets",
    "Attention": "attention",
    "Window": "window",
    "Card scorer": "scorer",
}


def path(e: Evidence) -> Figure:
    steps = {
        "The published recipe, at its full budget": "reproduction/ppo",
        "The same, as short as the runs below": BASELINE,
        "+ one network shared by all cards": "path/shared-weights",
        "+ card features": "path/card-features",
        "+ our optimiser settings": "path/optimiser",
        "+ deadwood shaping": "path/shaping",
        "+ paid to win or lose": "path/win-or-lose",
        "+ self-play alone": "path/self-play",
        "+ a belief over hidden cards": "path/belief",
        "+ a privileged critic": "path/privileged-critic",
    }
    rows = {name: partial(e.score, cell) for name, cell in steps.items()}
    ace = "ace: wider, longer, and in a league"
    figure, (axes,) = sheet(4.6)
    colours = dict.fromkeys(list(steps)[:2], ORANGE) | {ace: GREEN}
    scores = dots(axes, rows | {ace: partial(e.card, "ace")}, WON, colours)
    for place, cell in enumerate(steps.values()):
        rates = [run.benchmark_grade.win_rate for run in e.cells[cell]]
        axes.plot(rates, [place + 0.3] * len(rates), "^", color=GREY, markersize=3)
    axes.set(xlim=(0, 0.72), xlabel=wrapped(f"{WON}. Triangles mark single seeds", 28))
    mark(axes, BEST, f"Their best,\n{BEST:.1%}" if NARROW.get() else f"Published best, {BEST:.1%}", ORANGE)
    mark(axes, 0.5, "Even")
    footnote(figure, scores)
    return figure


def reproduction(e: Evidence) -> Figure:
    figure, (axes,) = sheet(4.3)
    scores = []
    for name, cell, colour in (
        ("PPO", "reproduction/ppo", BLUE),
        ("TRPO", "reproduction/trpo", GREEN),
        ("PPO, short run", BASELINE, PURPLE),
        ("TRPO, short run", "curriculum/trpo", GREY),
    ):
        try:
            steps, rate, low, high = e.curve(cell).T
        except Missing as gap:
            axes.plot([], [], " ", label=f"{name}: {gap}")
            continue
        scores.append(e.score(cell))
        axes.plot(steps / 1e6, rate, color=colour, label=f"{name}: {scores[-1].figure} in the end")
        axes.fill_between(steps / 1e6, low, high, color=colour, alpha=0.15, linewidth=0)
    axes.axhline(BEST, color=ORANGE, linestyle="--", linewidth=1, label=f"Published best, {BEST:.1%}")
    axes.set(xlabel="Millions of steps", ylabel=f"{WON},\non the selection deals", ylim=(0, None), xlim=(0, None))
    as_rates(axes.yaxis)
    legend_below(axes)
    footnote(figure, scores)
    return figure


def against_random(e: Evidence) -> Figure:
    figure, (axes, balance) = sheet(3.6, 2)
    runs = [run for runs in e.cells.values() for run in runs if run.grades["random"].win_rate > 0.9]
    for features, name, colour in (("observation", "Planes", BLUE), ("cards", "Card features", GREEN)):
        grades = [run.grades for run in runs if run.config["network"]["features"] == features]
        for grade in grades:
            x, y = grade["random"], grade["gold"]
            axes.plot(x.ci95, [y.win_rate] * 2, [x.win_rate] * 2, y.ci95, color=colour, alpha=0.35, linewidth=0.8)
        axes.plot([], [], "+", color=colour, label=f"{name}: {len(grades)} runs")
    axes.set(title="Each run that mostly beats random", xlabel="Hands won against random", ylabel=WON)
    as_rates(axes.xaxis)
    as_rates(axes.yaxis)
    axes.legend(loc="upper left", fontsize=9)
    rows = {
        f"{ending.capitalize()}, {name}": partial(e.score, f"balance/{cell}", f"{ending}_rate", "random")
        for ending in ("knock", "gin")
        for name, cell in (("curriculum", "curriculum"), ("none", "random-only"))
    }
    balance.set_title("How it goes out")
    footnote(figure, dots(balance, rows, "Hands against random"))
    balance.set_xticks([0, 0.5, 1])
    return figure


def _gains(e: Evidence, cells: dict[str, str], over: str) -> Figure:
    figure, (axes,) = sheet(1.2 + 0.29 * len(cells))
    standing = e.standing(list(cells.values()), over)
    colours = {name: BLUE if cell in standing else GREY for name, cell in cells.items()}
    scores = dots(axes, {name: partial(e.gain, cell, over) for name, cell in cells.items()}, GAIN, colours)
    mark(axes, 0)
    verdict = "Blue differences stand" if standing else "No difference stands"
    axes.set_title(wrapped(f"{verdict} after Holm's correction", 30), size=9, weight="normal")
    footnote(figure, scores)
    return figure


def factors(e: Evidence) -> Figure:
    stacked = {
        "Warm start: trained on for as long again": "stacked/warm-start",
        "The same, with deadwood": "stacked/with-deadwood",
    }
    return _gains(e, FACTORS | stacked, BASELINE)


def confirmatory(e: Evidence) -> Figure:
    cells = {
        "TRPO": "confirmatory/trpo",
        "No curriculum": "confirmatory/no-curriculum",
        "Warm start: trained on for as long again": "confirmatory_warm/warm-start",
        "Knock-forward reward": "confirmatory/knock-forward",
        "PFSP": "confirmatory/pfsp",
        "Higher discount": "confirmatory/high-discount",
        "Dense rewards": "confirmatory/dense-rewards",
        "A learned embedding": "confirmatory/embedding",
    }
    return _gains(e, cells, "confirmatory/baseline")


def levers(e: Evidence) -> Figure:
    cells = {
        "A belief": "levers/belief",
        "A privileged critic": "levers/privileged-critic",
        "An early self in the league": "levers/early-self",
        "PFSP": "levers/pfsp",
        "More entropy": "levers/high-entropy",
        "A constant rate": "levers/constant-rate",
        "Larger batches": "levers/large-batch",
    }
    return _gains(e, cells, "levers/baseline")


def bribe(e: Evidence) -> Figure:
    planes, cards = ({times: f"bribe/{kind}-{times}" for times in (1, 3, 10, 30)} for kind in ("planes", "cards"))
    figure, panels = sheet(3.4, 2)
    for axes, metric, title in zip(panels, ("gin_rate", "win_rate"), ("Gins against gold", WON), strict=True):
        for name, cells, colour in (("Planes", planes, BLUE), ("Card features", cards, GREEN)):
            series(axes, {times: partial(e.score, cell, metric) for times, cell in cells.items()}, name, colour)
        axes.set(title=title, xscale="log", xlabel="What a gin pays, in knocks", xlim=(0.8, 38), ylim=(0, None))
        axes.set_xticks(list(planes), map(str, planes))
        axes.minorticks_off()
        as_rates(axes.yaxis)
    panels[0].legend(loc="upper left", fontsize=9)
    footnote(figure, [e.score(cell) for cell in (*planes.values(), *cards.values()) if len(e.cells[cell]) > 1])
    return figure


def networks(e: Evidence) -> Figure:
    figure, panels = sheet(3.9, 2, sharey=True, sharex=True)
    scores = []
    for axes, suffix, title in zip(panels, ("-published", ""), ("Their recipe", "Ours"), strict=True):
        rows = {name: partial(e.score, f"networks/{cell}{suffix}") for name, cell in NETWORKS.items()}
        scores += dots(axes, rows, WON, {"Card scorer": GREEN})
        axes.set_title(title)
        axes.tick_params(labelbottom=True)
    if scores:
        panels[0].set_xlim(0, max(score.high for score in scores) * 1.05)
    footnote(figure, scores)
    return figure


def negatives(e: Evidence) -> Figure:
    cells = {
        "The published recipe": BASELINE,
        "Dense rewards": "negatives/dense-rewards",
        "A learned embedding": "negatives/embedding",
        "Cloning, taught by gold": "negatives/clone",
        "DAgger, taught by gold": "negatives/dagger",
        "The same, on the window network": "negatives/dagger-window",
        "LLM distilled, as the last opponent": "negatives/llm-distilled",
        "LLM games, offline": "negatives/llm-offline",
    }
    rows = {name: partial(e.score, cell) for name, cell in cells.items()}
    rows["LLM live"] = partial(e.llm, "win rate against gold")
    figure, (axes,) = sheet(4.0)
    footnote(figure, dots(axes, rows, WON, {"The published recipe": ORANGE}))
    return figure


def third_stage(e: Evidence) -> Figure:
    measures = {
        "Hands won against gold": "win_rate",
        "Knocks against gold": "knock_rate",
        "Gins against gold": "gin_rate",
        "Gins against random": "gin_rate_against_random",
        "A trained response's wins less losses": "response_margin",
    }
    figure, panels = sheet(3.0, 2, sharey=True)
    scores = []
    for axes, (title, without) in zip(panels, {"All seeds": None, "Without seed 7": 7}.items(), strict=True):
        rows = {name: partial(e.third_stage, measure, without=without) for name, measure in measures.items()}
        scores += dots(axes, rows, "With the model, less without, in points")
        axes.set_title(title)
        mark(axes, 0)
    footnote(figure, scores)
    return figure


def search(e: Evidence) -> Figure:
    figure, (axes,) = sheet(4.4)
    budgets = (10, 30, 60, 120, 500, 2000)
    for name, file, spec, colour in (
        ("Tree search, sees everything", "oracle", "oracle:", GREY),
        ("Flat search, sees everything", "oracle", "oracle:kind=flat,", PURPLE),
        ("Tree search, fair, greedy rollouts", "ismcts", "ismcts:", GREEN),
        ("Flat search, fair", "flat", "flat:", BLUE),
    ):
        series(axes, {n: partial(e.duel, f"search/{file}", f"{spec}rollouts={n}") for n in budgets}, name, colour)
    axes.plot(PUBLISHED["search"]["rollouts"], PUBLISHED["search"]["win_rates"], "s--", color=ORANGE, label="Published")
    axes.set(xscale="log", xlabel="Rollouts for each candidate move", ylabel=WON, ylim=(0, 1.02), xlim=(8, 2500))
    axes.set_xticks(budgets, [f"{n:,}" for n in budgets])
    axes.minorticks_off()
    as_rates(axes.yaxis)
    legend_below(axes)
    figure.supxlabel(
        wrapped("95% intervals. The dearer a search, the fewer hands it played.", 58), size=8.5, color=GREY
    )
    return figure


def scaling(e: Evidence) -> Figure:
    figure, panels = sheet(3.6, 2, sharey=True)
    lines = {f"Width {width}": points for width, points in e.scaling().items()}
    with suppress(Missing):  # The text names it.
        lines["ace, of width 64"] = [e.scaled_up()]
    for axes, column, unit, label in zip(panels, (0, 1), (1e6, 1), ("Millions of steps", "Core-minutes"), strict=True):
        for (name, points), colour in zip(lines.items(), (ORANGE, PURPLE, BLUE, GREY, GREEN), strict=False):
            series(axes, {point[column] / unit: lambda point=point: point[2] for point in points}, name, colour)
        axes.axhline(0.5, color=GREY, linestyle="--", linewidth=1)
        axes.set(xscale="log", xlabel=label)
        axes.xaxis.set_major_formatter("{x:g}")
        axes.minorticks_off()
        as_rates(axes.yaxis)
    panels[0].set_ylabel("Matches won against the earlier ace")
    if lines:
        panels[1].legend(loc="lower right", fontsize=9)
    footnote(
        figure, [point[2]._replace(basis=f"one seed, {point[2].basis}") for line in lines.values() for point in line]
    )
    return figure


def _cross_table(e: Evidence, game: str, axes: Axes) -> None:
    rated = e.measured("agents/round_robin")["ratings"][game]
    names, grades = list(rated), [grade for grade in e.grades("agents/round_robin") if grade.game == game]
    won, arm = np.full((len(names), len(names)), np.nan), 0.0
    for grade in grades:
        row, column = names.index(grade.agent), names.index(grade.opponent)
        won[row, column], won[column, row] = grade.win_rate, grade.loss_rate
        arm = max(arm, grade.win_rate - grade.ci95[0], grade.ci95[1] - grade.win_rate)
    axes.imshow(won, cmap="RdBu", vmin=-0.25, vmax=1.25, aspect="auto")
    for row, column in np.argwhere(~np.isnan(won)):
        axes.text(column, row, f"{100 * won[row, column]:.{1 - NARROW.get()}f}", ha="center", va="center", size=8.5)
    short = [
        name.replace("gold:hold_for_gin=true", "gold, for gin").replace(" (trained", "\n(trained") for name in names
    ]
    axes.set_xticks(range(len(names)), [name.split("\n")[0].replace(", ", ",\n") for name in short], size=8.5)
    axes.tick_params(axis="x", rotation=90 * NARROW.get())
    axes.set_yticks(range(len(names)), [wrapped(name, 13) for name in short], size=8.5)
    labels = [f"{value:+.0f} ± {high - value:.0f}".replace("-", "\N{MINUS SIGN}") for value, _, high in rated.values()]
    axes.secondary_yaxis("right").set_yticks(range(len(names)), labels, size=8.5)
    unit = "matches" if "match_to" in grades[0].rules else "hands"
    axes.set_title(wrapped(f"{game}: the % of {grades[0].games:,} {unit} that each row won, and its rating", 30))
    note = f"Every 95% interval is within {100 * arm:.1f} points. Ratings are Elo, from gold."
    axes.set_xlabel(wrapped(note, 42), color=GREY)


def cross_table(e: Evidence, game: str) -> Figure:
    figure, (axes,) = sheet(4.1)
    axes.grid(visible=False)
    try:
        _cross_table(e, game, axes)
    except Missing as gap:
        axes.text(0.5, 0.5, str(gap), ha="center", color=GREY)
        axes.set_axis_off()
    return figure


def other_games(e: Evidence) -> Figure:
    figure, (leduc, boards) = sheet(3.3, 2)
    learners = {
        "coev, best move": ("confirmatory", "coev, best move"),
        "coev, sampled": ("confirmatory", "coev, sampled"),
        "Q-learning": ("q-learning", "q-learning"),
        "NFSP": ("nfsp", "nfsp"),
        "Random": ("fixed", "random"),
    }
    scores = dots(leduc, {name: partial(e.leduc, *key) for name, key in learners.items()}, "Chips a hand against CFR")
    leduc.set_title("Leduc")
    games = {
        "Connect Four:\nwon, random": ("connect_four", "random"),
        "won, MCTS 100": ("connect_four", "mcts:simulations=100"),
        "won, MCTS 1,000": ("connect_four", "mcts:simulations=1000"),
        "Tic-Tac-Toe:\nwon, random": ("tictactoe", "random"),
        "lost, minimax": ("tictactoe", "minimax", "loss_rate"),
    }
    scores += dots(boards, {name: partial(e.board_game, *key) for name, key in games.items()}, "Games")
    boards.set_title("Board games")
    boards.set_xticks([0, 0.5, 1])
    footnote(figure, scores)
    return figure


FIGURES: dict[str, Callable[[Evidence], Figure]] = {
    **{draw.__name__: draw for draw in (path, reproduction, against_random, factors, confirmatory, bribe, networks)},
    **{draw.__name__: draw for draw in (levers, negatives, third_stage, search, scaling, other_games)},
    "cross_table": partial(cross_table, game="gin"),
    "cross_table_standard": partial(cross_table, game="gin-standard"),
}
