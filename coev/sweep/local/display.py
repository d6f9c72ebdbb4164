"""A local sweep's progress on standard error: live bars in a terminal, and plain lines in a log."""

import time
from typing import Self

import rich.progress as bars
from rich.console import Console

from coev.sweep.attempts import Attempts
from coev.sweep.frozen import PlannedRun
from coev.sweep.status import RunStatus, share_done

_LOG_EVERY_SECONDS = 60


class SweepDisplay:
    def __init__(self, runs: int, finished: int) -> None:
        self._console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)
        self._bars = bars.Progress(
            bars.TextColumn("{task.description}", markup=False),
            bars.BarColumn(bar_width=None),
            bars.TaskProgressColumn(),
            bars.TimeElapsedColumn(),
            console=self._console,
            transient=True,
            refresh_per_second=2,
            disable=not self._console.is_terminal,
        )
        self._runs, self._ended = runs, finished
        self._whole = self._bars.add_task("whole sweep", total=runs, completed=finished)
        self._active: dict[int, tuple[PlannedRun, bars.TaskID]] = {}
        self._logged = time.monotonic()

    def __enter__(self) -> Self:
        self._console.print(f"{self._ended} of {self._runs} runs already have a result.")
        self._bars.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._bars.stop()

    def start(self, run: PlannedRun) -> None:
        self._active[run.index] = run, self._bars.add_task(run.name, total=1)
        if not self._console.is_terminal:
            self._console.print(f"{run.name}: started")

    def end(self, run: PlannedRun, status: RunStatus) -> None:
        self._bars.remove_task(self._active.pop(run.index)[1])
        self._ended += 1
        self._console.print(f"[{self._ended}/{self._runs}] {run.name}: {status.state}: {status.detail}")

    def refresh(self) -> None:
        shares = {}
        for run, bar in self._active.values():
            shares[run.name] = share_done(run, Attempts(run.folder).saved_steps())
            self._bars.update(bar, completed=shares[run.name])
        self._bars.update(self._whole, completed=self._ended + sum(shares.values()))
        if shares and not self._console.is_terminal and time.monotonic() - self._logged > _LOG_EVERY_SECONDS:
            self._logged = time.monotonic()
            self._console.print(", ".join(f"{name}: {share:.0%}" for name, share in shares.items()))
