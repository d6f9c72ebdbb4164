"""Why a sweep on SLURM will not go on by itself, and the way out. The reasons are those of squeue's manual."""

import re
import shlex
from collections import defaultdict
from itertools import groupby
from pathlib import Path

from coev.sweep.queue.ledger import Ledger
from coev.sweep.slurm import Job

_AGAIN = "run `{cancel}` and launch again"
# The first pattern that a job's state or reason matches gives the cause and the way out.
_LASTING = {
    r"JobHeldAdmin|JobHoldMaxRequeue": f"held by an administrator or by SLURM; ask for a release, or {_AGAIN}",
    r"[Hh]eld|_HOLD|SPECIAL_EXIT": "held; to go on, run `{release}`",
    r"PartitionDown|PartitionInactive": f"the partition is closed; wait for it to open, or {_AGAIN} with another",
    r"Invalid(Account|QOS)|(Account|QOS)NotAllowed": f"the account or QOS is not allowed; {_AGAIN} with another",
    r"Grp\w*(?<!Run)Minutes|GrpWall": f"the allocation is used up; ask for more, or {_AGAIN} with another account",
    r"DependencyNeverSatisfied": f"the dependency can never be met; {_AGAIN} without it",
    r"Max\w+Per(Job|Node)|QOSMin|MaxMemPerLimit|BadConstraints|Partition(Config|\w+Limit|M\w+Nodes)": (
        f"the site cannot grant what was asked for; {_AGAIN} with another time, memory, GPU count or partition"
    ),
}
_RUNNING_LIMITS = ("AssocMaxJobsLimit", "QOSMaxJobsPerUserLimit")


def stalls(path: Path, ledger: Ledger, queue: list[Job]) -> list[str]:
    """A line for each cause. `queue` may lack the jobs that were submitted last."""
    if ledger.finished:
        return []
    queued = {ticket.id for ticket in ledger.tickets.values() if ticket.in_queue}
    runs = [job for job in queue if job.live and job.name in queued]
    watchdogs = ledger.live_watchdogs(queue)
    lines = _lasting("run", runs, ledger) + _lasting("watchdog", watchdogs, ledger)
    started = [job for job in queue if job.live and job.state != "PENDING"]
    no_room = ledger.queue_full and not queued
    no_turn = started and all(job in watchdogs for job in started) and any(j.reason in _RUNNING_LIMITS for j in runs)
    if watchdogs and (no_room or no_turn):
        cancel = ledger.command("scancel", *(job.id for job in watchdogs))
        lines.append(
            f"The site's limit on {'submitted' if no_room else 'running'} jobs leaves no room for a run. If that lasts,"
            f" free the watchdog's place: run `{cancel}`, then `{watch_command(path)}` on the login node."
        )
    return lines


def watch_command(path: Path) -> str:
    return f"coev sweep watch {shlex.quote(str(path))}"


def _lasting(kind: str, jobs: list[Job], ledger: Ledger) -> list[str]:
    groups = defaultdict(list)
    for job in jobs:
        reason = job.reason if job.state == "PENDING" else job.state
        if advice := next((text for pattern, text in _LASTING.items() if re.search(pattern, reason)), None):
            groups[reason, advice].append(job)
    lines = []
    for (reason, advice), group in sorted(groups.items()):
        ids = _short_ids(group)
        way_out = advice.format(
            cancel=ledger.command("scancel", *ids), release=ledger.command("scontrol", "release", *ids)
        )
        lines.append(f"{len(group)} {kind}{'s' * (len(group) > 1)} cannot start ({reason}): {way_out}.")
    return lines


def _short_ids(jobs: list[Job]) -> list[str]:
    """Tasks that follow one another are one range, such as `7_[0-99]`."""
    ids = sorted(job.id for job in jobs if not job.task.isdigit())
    tasks = sorted((job.id, int(job.task)) for job in jobs if job.task.isdigit())
    for (array, _), group in groupby(enumerate(tasks), lambda item: (item[1][0], item[1][1] - item[0])):
        first, *rest = (task for _, (_, task) in group)
        ids.append(f"{array}_[{first}-{rest[-1]}]" if rest else f"{array}_{first}")
    return ids
