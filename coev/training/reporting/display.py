"""A run's progress on standard error: a live bar in a terminal, and a line for each curve point in a log."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import rich.progress as bars
from rich.console import Console

from coev.training.result import Progress


@contextmanager
def progress_bar(benchmark: str, score: str, resuming: bool) -> Iterator[Callable[[Progress], None]]:
    console = Console(stderr=True, markup=False, highlight=False)
    bar = bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(bar_width=None),
        bars.TaskProgressColumn(),
        bars.TextColumn("{task.fields[speed]}"),
        bars.TimeRemainingColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
        refresh_per_second=2,
        disable=not console.is_terminal,
    )
    task = bar.add_task("starting (a first run compiles for under a minute)", speed="", total=None)
    printed = None
    if resuming:
        console.print("Resuming a saved run.")

    def show(now: Progress) -> None:
        nonlocal printed
        speed = f"{now.steps / max(now.seconds, 1e-9):,.0f} steps/s"
        bar.update(task, description=now.stage, completed=now.steps, total=now.total_steps, speed=speed)
        if now.latest and now.latest != printed:
            printed = point = now.latest
            scores = f"{point.win_rate:6.1%} against {benchmark}, return {point.mean_return:+.3f}"
            if score != "win_rate":
                scores = f"return {point.mean_return:+.3f} against {benchmark}, wins {point.win_rate:.1%}"
            if point.exploitability is not None:
                scores += f"; its own exploitability is {point.exploitability:.3f}"
            console.print(
                f"{point.steps:>11,} steps {point.seconds:5.0f} s  {point.stage:<10} {scores}", soft_wrap=True
            )

    with bar:
        yield show
