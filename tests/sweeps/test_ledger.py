"""The watchdog's judgement of endings that take a real cluster minutes, or a second node, to show."""

import pytest
from sweep_tools import freeze

from coev.support.files import write_json
from coev.support.provenance import available_cores
from coev.sweep.attempts import Attempt, Attempts
from coev.sweep.queue.ledger import Ledger, Ticket
from coev.sweep.queue.stalls import stalls
from coev.sweep.slurm import Job, SlurmSettings, log_shows_cancel
from coev.training.result import Progress


def judge(tmp_path, state, saved_steps=0):
    sweep = freeze(tmp_path, "", "[cells.a]")
    folder = sweep.runs[0].folder
    folder.path.mkdir()
    Attempts(folder).write([Attempt(started="", host="", job="7_0", from_steps=0)])
    progress = Progress(steps=saved_steps, total_steps=256, seconds=1, stage="", latest=None)
    write_json(folder.progress, progress.model_dump())
    ledger = Ledger(name="a", settings=SlurmSettings(retries=0), tickets={0: Ticket(state="running", job="7")})
    ledger.update(sweep, [Job("7", "0", state, "None", "array.sh")])
    return ledger.tickets[0]


@pytest.mark.parametrize("state", ["TIMEOUT", "PREEMPTED"])
def test_run_that_is_cut_short_uses_no_retry_if_it_got_further(tmp_path, state):
    assert judge(tmp_path, state, saved_steps=128).state == "due"


@pytest.mark.parametrize(
    ("state", "steps"), [("TIMEOUT", 0), ("OUT_OF_MEMORY", 128), ("NODE_FAIL", 0), ("COMPLETED", 0)]
)
def test_any_other_end_with_no_result_uses_one(tmp_path, state, steps):
    ticket = judge(tmp_path, state, steps)
    assert ticket.state == "failed" and f"7_0 ended as {state}" in ticket.note


@pytest.mark.parametrize("state", ["SUSPENDED", "COMPLETING", "REQUEUE_HOLD", "A_STATE_OF_A_LATER_SLURM"])
def test_job_is_left_alone_until_it_has_surely_ended(tmp_path, state):
    assert judge(tmp_path, state).in_queue


def test_only_the_last_notice_in_a_log_tells_of_a_cancel():
    def log(*reasons):
        return "".join(
            f"slurmstepd: error: *** JOB 7 ON n1 CANCELLED AT 2026-01-02T03:04:05 {why}***\n" for why in reasons
        )

    assert log_shows_cancel(log("DUE TO JOB REQUEUE ", ""))
    assert not log_shows_cancel(log("", "DUE TO TIME LIMIT "))
    assert not log_shows_cancel(log("DUE TO PREEMPTION "))
    assert not log_shows_cancel(log())


def test_a_job_uses_only_the_cores_that_slurm_gave_it(monkeypatch):
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "1")
    assert available_cores() == 1


def stalls_of(tmp_path, state, reason, tasks=(0,)):
    ledger = Ledger(name="a", tickets={task: Ticket(state="queued", job="7", task=task) for task in tasks})
    return stalls(tmp_path, ledger, [Job("7", str(task), state, reason, "array.sh") for task in tasks])


@pytest.mark.parametrize(
    ("state", "reason", "way_out"),
    [
        ("PENDING", "job requeued in held state", "scontrol release 7_0"),
        ("REQUEUE_HOLD", "None", "scontrol release 7_0"),
        ("SPECIAL_EXIT", "None", "scontrol release 7_0"),
        ("PENDING", "JobHoldMaxRequeue", "ask for a release"),
        ("PENDING", "PartitionTimeLimit", "another time"),
        ("PENDING", "AssocMaxGRESPerJob", "GPU count"),
        ("PENDING", "InvalidAccount", "account or QOS"),
        ("PENDING", "AssocGrpCPUMinutesLimit", "used up"),
        ("PENDING", "DependencyNeverSatisfied", "scancel 7_0"),
    ],
)
def test_reason_that_never_clears_is_said_with_its_way_out(tmp_path, state, reason, way_out):
    (line,) = stalls_of(tmp_path, state, reason)
    assert way_out in line


@pytest.mark.parametrize(
    "reason",
    [
        "Priority",
        "Dependency",
        "JobArrayTaskLimit",
        "QOSUsageThreshold",
        "QOSMaxNodePerUserLimit",
        "QOSMaxJobsPerUserLimit",
        "AssocGrpCPURunMinutesLimit",
        "ReqNodeNotAvail, Reserved for maintenance",
    ],
)
def test_reason_that_clears_by_itself_is_no_stall(tmp_path, reason):
    assert stalls_of(tmp_path, "PENDING", reason) == []


def test_way_out_names_only_the_stalled_tasks(tmp_path):
    (line,) = stalls_of(tmp_path, "PENDING", "JobHeldUser", tasks=(11, 0, 1, 2, 5, 9, 10))
    assert "`scontrol release '7_[0-2]' 7_5 '7_[9-11]'`" in line
