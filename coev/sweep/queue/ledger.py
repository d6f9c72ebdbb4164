"""What a sweep has asked of SLURM, and what became of it. The launcher and every watchdog share this file."""

import os
import re
import shlex
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, Self

from filelock import FileLock
from pydantic import BaseModel

from coev.support.files import write_json
from coev.support.stored import read_stored
from coev.sweep import slurm
from coev.sweep.attempts import Attempt, Attempts, last_line, tail
from coev.sweep.frozen import PlannedRun, Sweep
from coev.sweep.slurm import Job, SlurmSettings, log_shows_cancel

JOBS_FOLDER = "slurm"


class Ticket(BaseModel):
    """One run's place in the queue."""

    state: Literal["due", "queued", "running", "silent", "cancelled", "failed", "ended"] = "due"
    """`due` is to be submitted, `silent` is to be stopped and tried again, and `ended` left a result."""
    script: str = ""
    """Recorded before `sbatch` is called, so that a job can be found though its id was never heard."""
    job: str | None = None
    task: int = 0
    from_steps: int = 0
    failures: int = 0
    attempts: int = 0
    """How many the run had made when this was last brought up to date."""
    note: str = ""
    pulse: float = 0
    """When the run last wrote a file, by the file server's clock."""
    pulse_seen: float = 0
    """When that was noticed, by the watchdog's clock."""

    @property
    def id(self) -> str:
        return f"{self.job}_{self.task}"

    @property
    def in_queue(self) -> bool:
        return self.state in ("queued", "running", "silent")


class Ledger(BaseModel):
    format: Literal["coev-jobs/1"] = "coev-jobs/1"
    name: str
    """Of every job that coev submits for the sweep."""
    settings: SlurmSettings = SlurmSettings()
    cluster: str | None = None
    """Where all its jobs are."""
    cluster_named: bool = False
    """Whether that may have been chosen with --clusters, and so differ from the login node's own."""
    queue_full: bool = False
    """Whether runs are waiting for room under the site's limit on submitted jobs."""
    tickets: dict[int, Ticket] = {}
    """By the run's index."""
    watchdogs: list[str] = []
    users: list[int] = []
    """Who has submitted for the sweep. A colleague who looks at it must see their jobs."""
    adopted: list[str] = []
    """The arrays that were submitted by hand."""

    @classmethod
    def read(cls, sweep: Path) -> Self:
        if (file := sweep / JOBS_FOLDER / "jobs.json").exists():
            ledger = read_stored(file, cls)
            if "cluster" not in ledger.model_fields_set:  # Earlier releases did not record it.
                ledger.cluster = slurm.sole_cluster(ledger.settings.options)
                ledger.cluster_named = bool(ledger.cluster)
            return ledger
        return cls(name=f"coev-{re.sub(r'[^A-Za-z0-9]+', '-', sweep.name)[:30]}-{uuid.uuid4().hex[:4]}")

    @classmethod
    @contextmanager
    def locked(cls, sweep: Path) -> Iterator[Self]:
        """The ledger, for this process alone. It is saved at the end, whatever happens."""
        (sweep / JOBS_FOLDER).mkdir(exist_ok=True)
        with FileLock(sweep / JOBS_FOLDER / ".lock"):
            ledger = cls.read(sweep)
            ledger.users = sorted({*ledger.users, os.getuid()})
            try:
                yield ledger
            finally:
                ledger.save(sweep)

    def save(self, sweep: Path) -> None:
        write_json(sweep / JOBS_FOLDER / "jobs.json", self.model_dump(mode="json"))

    @property
    def finished(self) -> bool:
        return not any(ticket.in_queue or ticket.state == "due" for ticket in self.tickets.values())

    def queue(self, timeout: float = 120) -> list[Job]:
        return slurm.queue(self.users, self.cluster, timeout)

    def live_watchdogs(self, queue: list[Job]) -> list[Job]:
        return [job for job in queue if job.live and job.id in self.watchdogs]

    def command(self, program: str, *words: str) -> str:
        """A SLURM command for a person to run on the login node."""
        return shlex.join([program, *([f"--clusters={self.cluster}"] if self.cluster_named else []), *words])

    def update(self, sweep: Sweep, queue: list[Job]) -> None:
        """Bring the tickets up to date. Read `queue` first, so that a job that ends meanwhile has left its result."""
        tasks = {(job.id, job.task): job for job in queue}
        by_script = {job.script: job.id for job in queue}
        arrays = {job.id for job in queue}
        ours = {ticket.job for ticket in self.tickets.values()}
        busy = any(job.live and job.id in ours for job in queue)
        for run in sweep.runs:
            ticket = self.tickets.get(run.index)
            if not ticket or not (ticket.in_queue or ticket.state == "due"):
                continue
            ticket.job = ticket.job or by_script.get(ticket.script)
            job = tasks.get((ticket.job or "", str(ticket.task)))
            attempts = Attempts(run.folder)
            if run.folder.result.exists():
                ticket.state, ticket.note = "ended", ""
            elif ticket.state == "due":
                continue
            elif job and job.live:
                self._follow(ticket, job, run)
            elif attempts.in_progress():
                continue  # The queue has lost a process that is still training. Never start a second one.
            elif ticket.job is None:
                # sbatch refused. While our other tasks are queued, that may only be a quota in the site's own words.
                self._retry(ticket, ticket.note or "sbatch did not submit it", free=busy)
            else:
                self._settle(ticket, job, ticket.job in arrays, attempts, sweep.path)

    def _follow(self, ticket: Ticket, job: Job, run: PlannedRun) -> None:
        if ticket.state == "silent":
            return
        # The files' times are only compared with each other, since a file server's clock may be off.
        attempts = Attempts(run.folder)
        pulse = max(map(_changed_at, (attempts.file, attempts.log, run.folder.progress)))
        if job.state != "RUNNING" or ticket.state != "running" or pulse != ticket.pulse:
            ticket.pulse, ticket.pulse_seen = pulse, time.time()
        ticket.state = "running" if job.state == "RUNNING" else "queued"
        ticket.note = f"job {ticket.id}" + (f" ({job.reason})" if job.state == "PENDING" else "")
        allowed = 60 * self.settings.silent_minutes + run.config["checkpoint_seconds"]
        if time.time() - ticket.pulse_seen > allowed:
            ticket.state, ticket.note = "silent", f"silent for more than {self.settings.silent_minutes:g} minutes"

    def _settle(self, ticket: Ticket, job: Job | None, array_known: bool, attempts: Attempts, sweep: Path) -> None:
        """The job is over and there is no result."""
        history, log = attempts.read(), sweep / JOBS_FOLDER / f"{ticket.id}.out"
        last = next((attempt for attempt in reversed(history) if attempt.job == ticket.id), None)
        ticket.attempts = len(history)
        started = last or log.exists() or ticket.state != "queued"
        # A pending task that is cancelled drops out of its array and leaves no record at all.
        cancelled = job.state == "CANCELLED" if job else log_shows_cancel(tail(log)) or (array_known and not started)
        if ticket.state == "silent":
            self._retry(ticket, ticket.note)
        elif cancelled:
            ticket.state, ticket.note = "cancelled", f"job {ticket.id} was cancelled"
        else:
            # A long run may need many time slots. One that gets further in each is not failing.
            cut_short = (job and job.state in ("TIMEOUT", "PREEMPTED")) or (last and last.outcome == "stopped")
            free = bool(cut_short) and attempts.saved_steps() > (last.from_steps if last else ticket.from_steps)
            self._retry(ticket, _cause(ticket, job, last, log), free)

    def _retry(self, ticket: Ticket, cause: str, free: bool = False) -> None:
        ticket.failures += not free
        ticket.state = "due" if ticket.failures <= self.settings.retries else "failed"
        ticket.note = cause


def _changed_at(path: Path) -> float:
    try:
        return path.stat().st_mtime
    except FileNotFoundError:
        return 0


def _cause(ticket: Ticket, job: Job | None, last: Attempt | None, log: Path) -> str:
    if last and last.outcome == "failed":
        return last.cause
    ending = f"job {ticket.id} ended as {job.state}" if job else f"job {ticket.id} vanished from the queue"
    detail = (last.cause if last else "") or last_line(tail(log)) or ("its process was killed" if last else "")
    if not detail and job and job.reason != "None":
        detail = job.reason
    return f"{ending}: {detail}" if detail else ending
