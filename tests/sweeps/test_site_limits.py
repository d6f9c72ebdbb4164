"""Sweeps on real SLURM clusters that limit jobs, hold them, or are reached with --clusters."""

import os
import re
import shlex
import shutil
from pathlib import Path

import pytest
from loopback_slurm import ACCOUNTING_PROGRAMS, PROGRAMS, accounted_clusters, jobs, loopback_cluster, sacctmgr, say
from sweep_tools import land, read, statuses, wait_for, write_grid

from coev.support.files import write_json
from coev.sweep import slurm
from coev.sweep.cluster.submit import successor_would_block_runs
from coev.sweep.cluster.watchdog import poll
from coev.sweep.frozen import Sweep
from coev.sweep.queue.ledger import Ledger

CLOSED = '[slurm]\npartition = "closed"\n'  # Nothing starts, and the test is the watchdog.

pytestmark = [
    pytest.mark.slow,
    pytest.mark.long,
    pytest.mark.skipif(
        not all(map(shutil.which, PROGRAMS + ACCOUNTING_PROGRAMS)), reason="needs SLURM, slurmdbd and MariaDB"
    ),
    pytest.mark.skipif(os.name != "posix" or os.geteuid() != 0, reason="only root can start slurmd"),
]


@pytest.fixture(scope="module")
def clusters():
    with accounted_clusters() as both:
        yield both


@pytest.fixture
def far(clusters, monkeypatch):
    """The other cluster. Commands go to `near` unless they name this one."""
    monkeypatch.setenv("SLURM_CONF", str(clusters[0].conf))
    yield clusters[1]
    for cluster in clusters:
        cluster.empty()


@pytest.fixture
def limit(far):
    changed = set()

    def change(name, value, of="user root"):
        sacctmgr("modify", *of.split(), "set", f"{name}={value}")
        changed.add((name, of))

    yield change
    for name, of in changed:
        sacctmgr("modify", *of.split(), "set", f"{name}=-1")


@pytest.fixture
def out(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path / "my sweep"


@pytest.fixture
def launch(coev, tmp_path, out):
    def run(count, cells=CLOSED, status=0):
        grid = write_grid(tmp_path, f"seeds = {list(range(count))}", f'game = "tictactoe"\n{cells}')
        done = coev("sweep", "run", grid, "--out", out, "--slurm")
        assert done.returncode == status, done.stderr
        return done.stderr if status else done.stdout

    return run


def tasks(**options):
    return [job for job in jobs(**options) if "_" in job]


def queued(out):
    return [index for index, ticket in Ledger.read(out).tickets.items() if ticket.in_queue]


def finish(out, *indices):
    for index in indices:
        land(Sweep.open(out).runs[index], 0.5)
        say("scancel", Ledger.read(out).tickets[index].id)


def warning(coev, out):
    return coev("sweep", "status", out).stdout


def follow_advice(text, start):
    say(*shlex.split(re.search(f"`({start}[^`]*)`", text)[1]))


def test_sweep_over_the_submit_limit_finishes_by_itself_on_one_of_its_clusters(limit, far, launch, coev, out):
    limit("MaxSubmitJobs", 3)
    say("sbatch", "--cpus-per-task=8", "--time=60", "--wrap=sleep 600")
    wait_for(lambda: jobs(states="RUNNING"))  # So sbatch prefers the other cluster, at first.
    with pytest.MonkeyPatch.context() as shell:
        shell.setenv("SLURM_CLUSTERS", "near,far")
        assert "Submitted 1 of 2 runs" in launch(2, "[slurm]\npoll_seconds = 0.5\nretries = 0")
    say("scancel", "--me")
    wait_for(lambda: len(Ledger.read(out).watchdogs) == 2)
    assert len(jobs(env=far.env)) == 3 and queued(out) == [0]  # The successor did not wait for a run to end.
    wait_for(lambda: not jobs(env=far.env), 600)
    assert [(run["state"], run["attempts"]) for run in statuses(coev, out).values()] == [("done", 1)] * 2


@pytest.mark.parametrize(
    ("of", "name"),
    [
        ("user root", "MaxSubmitJobs"),
        ("user root", "GrpSubmitJobs"),
        ("qos normal", "MaxSubmitJobsPerUser"),
        ("qos normal", "MaxSubmitJobsPerAccount"),
        ("qos normal", "GrpSubmitJobs"),
    ],
)
def test_runs_are_submitted_as_room_appears_and_waiting_uses_no_retry(limit, launch, coev, out, of, name):
    limit(name, 5, of)
    assert "as room appears" in launch(6, f"{CLOSED}retries = 0")
    poll(out)
    assert queued(out) == [0, 1, 2] and len(jobs()) == 4  # The fifth place is the successor's.
    assert [run["state"] for run in statuses(coev, out).values()] == ["queued"] * 3 + ["waiting"] * 3

    finish(out, 0, 2)
    assert not any(ticket.failures for ticket in poll(out).tickets.values())
    assert queued(out) == [1, 3, 4] and len(jobs()) == 4


def test_controller_that_is_full_is_not_waited_for(launch, monkeypatch, out):
    with loopback_cluster(monkeypatch.setenv, more="MaxJobCount=6"):
        launch(8)
        assert len(tasks()) == len(queued(out)) == 3
        say("sbatch", "--test-only", "--wrap=true")  # There is room for the successor.


def test_reserved_place_survives_an_array_of_the_largest_size(limit, launch, out, monkeypatch):
    monkeypatch.setattr(slurm, "max_array_size", lambda *_: 4)
    limit("MaxSubmitJobs", 5)
    launch(6)
    assert queued(out) == [0, 1, 2] and len(tasks()) == 3


def test_limit_that_only_a_real_submission_meets_is_found(limit, launch, out, monkeypatch):
    monkeypatch.setattr(slurm, "room", lambda most, *_: most)
    limit("MaxSubmitJobs", 5)
    launch(7, f"{CLOSED}retries = 0")
    assert queued(out) == [0, 1, 2] and len(tasks()) == 3
    assert [(one.state, one.failures) for one in poll(out).tickets.values()][3:] == [("due", 0)] * 4


def test_jobs_setting_is_kept_and_used_in_full_while_runs_wait_for_room(limit, launch, out):
    limit("MaxSubmitJobs", 5)
    launch(9, f"{CLOSED}jobs = 2")
    finish(out, 0)
    poll(out)
    assert queued(out) == [1, 2]
    finish(out, 1)
    poll(out)
    assert queued(out) == [2, 3] and set(jobs("%E")) == {"(null)"}


def test_launching_again_into_a_full_queue_keeps_the_watchdog(limit, launch, out):
    limit("MaxSubmitJobs", 2)
    launch(2)
    before = jobs()
    assert len(before) == 2  # A first run comes before the successor.
    assert "kept the watchdog" in launch(3)
    assert jobs() == before
    finish(out, 0)
    assert successor_would_block_runs(Ledger.read(out))
    poll(out)
    assert queued(out) == [1] and len(Ledger.read(out).tickets) == 3


def test_limit_that_leaves_no_room_is_said_with_the_way_out(limit, launch, coev, out):
    limit("MaxSubmitJobs", 1)
    other = say("sbatch", "--parsable", "--partition=closed", "--wrap=true")
    assert "no room for a watchdog; launch again" in launch(2, status=2)
    say("scancel", other)
    assert "leaves no room for a run" in launch(2)
    follow_advice(warning(coev, out), "scancel")
    poll(out)
    assert queued(out) == [0]


def test_watchdog_that_takes_the_only_running_place_says_so(limit, launch, out):
    limit("MaxJobs", 1)
    launch(1, "[slurm]\npoll_seconds = 0.2")
    log = out / f"slurm/watchdog-{Ledger.read(out).watchdogs[0]}.out"
    wait_for(lambda: log.exists() and "limit on running jobs leaves no room" in log.read_text())


def test_held_jobs_are_said_once_with_a_way_out_that_works(far, launch, coev, out, capsys):
    launch(4, '[slurm]\noptions = ["--hold", "--begin=now+1hour", "-Mfar"]')
    ledger = Ledger.read(out)
    say("scontrol", "hold", ledger.tickets[3].id, env=far.env)  # Root's hold is an administrator's.
    said = warning(coev, out)
    assert "3 runs cannot start (JobHeldUser)" in said and "1 watchdog cannot start (JobHeldUser)" in said
    assert "1 run cannot start (JobHeldAdmin): held by an administrator" in said
    reported = []
    for _ in range(2):
        poll(out, reported=reported)
    assert capsys.readouterr().err.count("3 runs cannot start (JobHeldUser)") == 1

    for start in ("scontrol", "scontrol", "scancel"):
        follow_advice(warning(coev, out), start)
    assert "cannot start" not in warning(coev, out)
    assert [run["state"] for run in statuses(coev, out).values()] == ["queued"] * 3 + ["cancelled"]


def test_job_held_after_a_failed_launch_is_said(launch, coev, out, monkeypatch):
    with loopback_cluster(monkeypatch.setenv, more="Prolog=/bin/false"):
        launch(1, '[slurm]\nwatchdog_partition = "closed"')
        wait_for(lambda: "1 run cannot start (launch failed requeued held): held" in warning(coev, out), 30)


def test_request_that_the_site_can_never_grant_is_said_and_can_be_replaced(limit, launch, coev, out):
    limit("MaxWall", 10, "qos normal")
    launch(1, "[slurm]\ntime = 60")
    wait_for(lambda: "1 run cannot start (QOSMaxWallDurationPerJobLimit)" in warning(coev, out))
    follow_advice(warning(coev, out), "scancel")
    launch(1, f"{CLOSED}time = 5")
    assert jobs("%l") == ["5:00", "5:00"]


@pytest.mark.parametrize(
    ("options", "variables"),
    [
        (["--clusters=far"], {}),
        (["-Mfar"], {"SLURM_CLUSTERS": "near"}),
        ([], {"SBATCH_CLUSTERS": "far"}),
        ([], {"SLURM_CLUSTERS": "far"}),
    ],
)
def test_sweep_on_another_cluster_is_submitted_once(far, launch, coev, out, monkeypatch, options, variables):
    with monkeypatch.context() as shell:
        for name, value in variables.items():
            shell.setenv(name, value)
        for _ in range(2):
            said = launch(2, f"{CLOSED}options = {options}")
            poll(out)
    assert [run["state"] for run in statuses(coev, out).values()] == ["queued"] * 2  # From a shell without them.
    assert (len(tasks(env=far.env)), len(jobs(env=far.env)), jobs()) == (2, 3, [])
    say(*shlex.split(said.rpartition("To stop it:")[2]))
    assert jobs(env=far.env) == []


def test_sweep_moves_to_another_cluster_only_when_it_has_no_jobs(far, launch, out):
    launch(1)
    refusal = launch(1, f'{CLOSED}options = ["-Mfar"]', status=2)
    assert "has jobs on cluster near" in refusal and jobs(env=far.env) == []
    follow_advice(refusal, "scancel")
    launch(1, f'{CLOSED}options = ["-Mfar"]')
    assert len(tasks(env=far.env)) == 1 and jobs() == []


def test_llm_jobs_are_stopped_on_their_own_clusters(far, out, monkeypatch):
    monkeypatch.setenv("SBATCH_PARTITION", "closed")
    said = say(Path(__file__).parents[2] / "slurm/llm_launch.sh", out, "model", 2, "--clusters=far", "--mem=1G")
    assert (len(jobs()), len(jobs(env=far.env))) == (1, 2)
    say("bash", "-c", said.rpartition("with:")[2])
    assert jobs() == jobs(env=far.env) == []


def test_ledger_that_names_no_cluster_takes_it_from_its_options(far, launch, out):
    launch(1, f'{CLOSED}options = ["--clusters=far"]')
    file, new_fields = out / "slurm/jobs.json", ("cluster", "cluster_named", "queue_full")
    write_json(file, {name: value for name, value in read(file).items() if name not in new_fields})
    assert [poll(out).tickets[0].id] == tasks(env=far.env)
