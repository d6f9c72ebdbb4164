"""Where each run of a sweep stands."""

from collections import Counter
from typing import Literal

from pydantic import BaseModel

from coev.support.errors import CoevError
from coev.sweep.cluster.ledger import Ledger, Ticket
from coev.sweep.cluster.slurm import SlurmError
from coev.sweep.cluster.stalls import stalls, watch_command
from coev.sweep.frozen import PlannedRun, Sweep
from coev.sweep.report.results import read_planned
from coev.sweep.running.attempts import Attempts, last_line, tail

State = Literal["done", "running", "queued", "waiting", "stopped", "cancelled", "failed", "invalid"]

_QUEUE_SECONDS = 5


class RunStatus(BaseModel):
    index: int
    run: str
    state: State
    progress: float
    attempts: int
    detail: str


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
        return "\n".join([*lines, self.summary(), *filter(None, [self.warning])])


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
    return RunStatus(
        index=run.index,
        run=run.name,
        state=state,
        progress=1 if state == "done" else share_done(run, attempts.saved_steps()),
        attempts=max(len(attempts.read()), ticket.failures if ticket else 0),  # Some die before they can say so.
        detail=detail,
    )


def share_done(run: PlannedRun, steps: int) -> float:
    return min(1.0, steps / max(1, run.config["total_steps"]))  # A run that only imitates has no steps.


def _state(run: PlannedRun, attempts: Attempts, ticket: Ticket | None) -> tuple[State, str]:
    in_progress, history = attempts.in_progress(), attempts.read()  # Before the result, which may be written meanwhile.
    if run.folder.result.exists():
        try:
            return "done", str(read_planned(run).benchmark_grade)
        except CoevError as error:
            return "invalid", f"{error}; delete it to run this again"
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
