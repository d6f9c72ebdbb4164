"""Where each run of a sweep stands."""

from collections import Counter
from typing import Literal

from pydantic import BaseModel

from coev.support.errors import CoevError
from coev.sweep.attempts import Attempts, last_line, tail
from coev.sweep.frozen import PlannedRun, Sweep
from coev.sweep.queue.ledger import Ledger, Ticket
from coev.sweep.queue.stalls import stalls, watch_command
from coev.sweep.results import read_planned
from coev.sweep.slurm import SlurmError

State = Literal["done", "running", "queued", "waiting", "stopped", "cancelled", "failed", "invalid"]

_QUEUE_SECONDS = 5


class RunStatus(BaseModel):
    index: int
    run: str
    state: State
    progress: float
    attempts: int
    detail: str
    stopped_early: bool = False
    notes: list[str] = []
    """Of its grades."""


class SweepStatus(BaseModel):
    format: Literal["coev-status/1"] = "coev-status/1"
    runs: list[RunStatus]
    warning: str | None = None

    def summary(self) -> str:
        counts = Counter(run.state for run in self.runs)
        return f"{len(self.runs)} runs: " + ", ".join(f"{count} {state}" for state, count in counts.most_common())

    def table(self) -> str:
        width = max((len(run.run) for run in self.runs), default=0)
        lines = [f"{'#':>4}  {'run':<{width}}  {'state':<9}  progress  attempts"]
        for run in self.runs:
            line = f"{run.index:>4}  {run.run:<{width}}  {run.state:<9}  {run.progress:>8.0%}  {run.attempts:>8}"
            lines.append(f"{line}  {run.detail}".rstrip())
        return "\n".join([*lines, self.summary(), *self.notes(), *filter(None, [self.warning])])

    def notes(self) -> list[str]:
        """Each once, however many runs have it."""
        return list(dict.fromkeys(f"Note: {note}" for run in self.runs for note in run.notes))


def sweep_status(sweep: Sweep, runs: list[PlannedRun] | None = None) -> SweepStatus:
    """Of `runs`, or of all. It changes nothing."""
    tickets, warning = current_tickets(sweep)
    return SweepStatus(runs=[status_of(run, tickets.get(run.index)) for run in runs or sweep.runs], warning=warning)


def current_tickets(sweep: Sweep) -> tuple[dict[int, Ticket], str | None]:
    """With any warning. The ledger alone may be stale: its watchdog can be waiting in the queue, or gone."""
    ledger = Ledger.read(sweep.path)
    if ledger.finished:
        return ledger.tickets, None
    try:
        queue = ledger.queue(_QUEUE_SECONDS)
    except SlurmError as error:
        return ledger.tickets, f"Jobs are shown as the watchdog last saw them: {error}"
    ledger.update(sweep, queue)
    warnings = stalls(sweep.path, ledger, queue)
    if not ledger.finished and not ledger.live_watchdogs(queue):
        warnings.append(
            "No watchdog is in the queue to retry what fails and submit what waits."
            f" Launch again, or keep `{watch_command(sweep.path)}` running."
        )
    return ledger.tickets, "\n".join(warnings) or None


def status_of(run: PlannedRun, ticket: Ticket | None = None) -> RunStatus:
    attempts = Attempts(run.folder)
    state, detail = _state(run, attempts, ticket)
    result = None
    if state == "done":
        try:
            result = read_planned(run)
            early = f"; ended early by a callback, at {result.steps:,} steps" * result.stopped_early
            detail = f"{result.benchmark_grade}{early}"
        except CoevError as error:
            state, detail = "invalid", f"{error}; `coev sweep run --overwrite` starts it again"
    return RunStatus(
        index=run.index,
        run=run.name,
        state=state,
        progress=1 if state == "done" else share_done(run, attempts.saved_steps()),
        attempts=max(len(attempts.read()), ticket.failures if ticket else 0),  # Some die before they can say so.
        detail=detail,
        stopped_early=bool(result and result.stopped_early),
        notes=result.notes if result else [],
    )


def share_done(run: PlannedRun, steps: int) -> float:
    return min(1.0, steps / max(1, run.config["total_steps"]))  # A run that only imitates has no steps.


def _state(run: PlannedRun, attempts: Attempts, ticket: Ticket | None) -> tuple[State, str]:
    in_progress, history = attempts.in_progress(), attempts.read()  # Before the result, which may be written meanwhile.
    if run.folder.result.exists():
        return "done", ""
    if ticket and ticket.in_queue:
        return "running" if in_progress or ticket.state != "queued" else "queued", ticket.note
    if in_progress:
        return "running", ""
    if ticket and len(history) <= ticket.attempts:  # Else it has been tried since.
        if ticket.note:
            return "cancelled" if ticket.state == "cancelled" else "failed", ticket.note
        if ticket.state == "due":
            return "waiting", "for room in the queue"
    if not history:  # A process that cannot start leaves only a log.
        error_line = last_line(tail(attempts.log))
        return ("failed", error_line) if error_line else ("waiting", "")
    last = history[-1]
    if last.outcome == "finished":
        return "waiting", "its result was deleted"
    return "failed" if last.outcome == "failed" else "stopped", last.cause or "its process was killed"
