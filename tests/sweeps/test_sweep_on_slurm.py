"""Sweeps on a real SLURM cluster."""

import os
import shutil
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from loopback_slurm import PROGRAMS, jobs, loopback_cluster, say
from sweep_tools import (
    ALWAYS_FAILS,
    LONG_ENOUGH_TO_CATCH,
    assert_own_code_ran_and_resumed,
    attempts_at,
    forget_own_code,
    land,
    process_with,
    read,
    statuses,
    wait_for,
    write_grid,
    write_own_code,
)

from coev.sweep import slurm
from coev.sweep.attempts import Attempt, Attempts
from coev.sweep.cluster.watchdog import poll
from coev.sweep.frozen import Sweep
from coev.sweep.queue.ledger import Ledger

REPOSITORY = Path(__file__).parents[2]
CLOSED = '[slurm]\npartition = "closed"\n'  # Nothing starts, and the test is the watchdog.

pytestmark = [
    pytest.mark.slow,
    pytest.mark.long,
    pytest.mark.skipif(not all(map(shutil.which, PROGRAMS)), reason="needs slurmctld, slurmd, slurm-client and munge"),
    pytest.mark.skipif(os.name != "posix" or os.geteuid() != 0, reason="only root can start slurmd"),
]


@pytest.fixture
def cluster(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    with loopback_cluster(monkeypatch.setenv, max_array_size=4) as running:
        yield running


@pytest.fixture
def out(tmp_path):
    return tmp_path / "it's 100%j a $sweep"


@pytest.fixture
def launch(cluster, coev, tmp_path, out):
    def run(top, cells, *flags):
        done = coev("sweep", "run", write_grid(tmp_path, top, cells), "--out", out, "--slurm", *flags)
        assert done.returncode == 0, done.stderr
        return Ledger.read(out)

    return run


def tasks():
    return [job for job in jobs() if "_" in job]


def task_process(out, index):
    return wait_for(lambda: process_with("task", out, index))


def pause_after_a_checkpoint(out, index):
    pid = task_process(out, index)
    wait_for(Sweep.open(out).runs[index].folder.progress.exists)
    os.kill(pid, signal.SIGSTOP)
    return pid


def give_time_limit_signal(out, index):
    pid = pause_after_a_checkpoint(out, index)
    say("scancel", "--batch", "--signal=USR1", Ledger.read(out).tickets[index].id)
    wait_for(lambda: f"ShdPnd:\t{1 << signal.SIGUSR1 - 1:016x}" in Path(f"/proc/{pid}/status").read_text())
    os.kill(pid, signal.SIGCONT)


def test_sweep_finishes_by_itself_despite_a_kill_a_time_limit_and_a_bad_run(launch, coev, out, tmp_path):
    launch(
        """publish = 'cp "$COEV_SWEEP/report.csv" published.csv'""",
        f"""
        [cells."killed; $(touch hacked)"]
        {LONG_ENOUGH_TO_CATCH}
        [cells.timed]
        {LONG_ENOUGH_TO_CATCH}
        [cells.bad]
        {ALWAYS_FAILS}
        [slurm]
        retries = 1
        poll_seconds = 1
        """,
    )
    with ThreadPoolExecutor() as pool:
        warned = pool.submit(give_time_limit_signal, out, 1)
        os.kill(pause_after_a_checkpoint(out, 0), signal.SIGKILL)
        warned.result()
    wait_for(lambda: not jobs(), 600)

    killed, timed, bad = (run.folder.path for run in Sweep.open(out).runs)
    assert [attempt["outcome"] for attempt in attempts_at(killed)] == ["running", "finished"]
    assert [attempt["outcome"] for attempt in attempts_at(timed)] == ["stopped", "finished"]
    assert len({attempt["job"] for attempt in attempts_at(timed)}) == 1  # Requeued, and not submitted again.
    for folder in (killed, timed):
        (resumed_at,) = read(folder / "result.json")["resumed_at"]
        assert 0 < resumed_at < 16384
    assert [attempt["outcome"] for attempt in attempts_at(bad)] == ["failed", "failed"]
    status = statuses(coev, out)
    assert [run["state"] for run in status.values()] == ["done", "done", "failed"]
    assert 'no GPU "cuda:99"' in status["bad_s0"]["detail"]
    page = (out / "report.html").read_text()
    assert "2 finished runs" in page and "bad_s0" in page and "cuda:99" in page
    assert (tmp_path / "published.csv").read_text() == (out / "report.csv").read_text()
    assert not list(tmp_path.rglob("hacked"))


def test_own_code_survives_a_kill_and_is_trained_again_once_it_is_edited(cluster, coev, out, tmp_path):
    grid = write_own_code(tmp_path / "my study", "[slurm]\npoll_seconds = 1")
    command = ("sweep", "run", grid, "--out", out, "--slurm")
    assert coev(*command).returncode == 0
    wait_for(lambda: not jobs(), 600)
    assert_own_code_ran_and_resumed(out / "own_s0")

    code = grid.with_name("mine.py")
    code.write_text(code.read_text().replace("return -5 *", "return -50 *"))
    forget_own_code()
    assert "its extra_loss has changed" in coev(*command).stderr and not jobs()
    grid.write_text(f'{grid.read_text()}\npartition = "closed"')
    assert "Submitted 1 of 1 runs" in coev(*command, "--overwrite").stdout
    assert statuses(coev, out)["own_s0"]["state"] == "queued" and not (out / "own_s0/result.json").exists()


def test_plain_sbatch_runs_the_exported_grid_and_its_watchdog_retries(cluster, coev, tmp_path, out, monkeypatch):
    grid = write_grid(tmp_path, "", f"[cells.good]\n[cells.bad]\n{ALWAYS_FAILS}\n[slurm]\nretries=1\npoll_seconds=1")
    for name, value in {"GRID": grid, "OUT": out, "PYTHON": sys.executable}.items():
        monkeypatch.setenv(name, str(value))
    array = say("sbatch", "--parsable", "--array=0-2%2", "-t", 77, REPOSITORY / "slurm/curriculum.slurm", "--scale", 2)
    wait_for(lambda: Ledger.read(out).adopted)
    grid.write_text("An edit made now must not reach the array's later tasks.")
    say("sbatch", REPOSITORY / "slurm/watchdog.slurm", array)
    wait_for(lambda: not jobs(), 600)

    assert read(out / "good_s0/result.json")["steps"] == 512
    assert [(run["state"], run["attempts"]) for run in statuses(coev, out).values()] == [("done", 1), ("failed", 2)]
    assert "Nothing to do" in (tmp_path / f"slurm-{array}_2.out").read_text()
    assert f"{attempts_at(out / 'bad_s0')[1]['job']} 1:17:00 2G" in jobs("%i %l %m", "all")  # As first asked for.
    assert "1 finished run " in (out / "report.html").read_text()


def test_site_settings_reach_slurm_and_a_large_sweep_is_split(launch):
    flags = ("--partition", "closed", "--account", "lab", "--time", "1:30:00", "--memory", "3 gb", "--jobs", 2)
    ledger = launch("seeds = [0, 1, 2, 3, 4, 5]", "threads = 2", *flags)
    first, second = sorted({ticket.job for ticket in ledger.tickets.values()})
    assert sorted(ticket.id for ticket in ledger.tickets.values()) == sorted(tasks())
    assert sorted(tasks()) == [f"{first}_{task}" for task in range(4)] + [f"{second}_0", f"{second}_1"]
    assert f"{first}_0 closed lab 1:30:00 3G 2" in jobs("%i %P %a %l %m %c")
    assert "ArrayTaskThrottle=2" in say("scontrol", "show", "job", first)
    assert f"Dependency=afterany:{first}" in say("scontrol", "show", "job", second)


def test_refused_submission_is_one_line_and_leaves_nothing_queued(launch, coev, tmp_path, out):
    grid = write_grid(tmp_path, "", CLOSED)
    done = coev("sweep", "run", grid, "--out", out, "--slurm", "--gpus", 1)  # This cluster has none.
    assert done.returncode == 2 and "gres" in done.stderr and len(done.stderr.splitlines()) == 1
    assert jobs() == []
    assert [ticket.id for ticket in launch("", CLOSED).tickets.values()] == tasks()


def test_launching_again_submits_only_what_is_new_and_keeps_one_watchdog(launch, out):
    first = launch("seeds = [0, 1]", CLOSED)
    land(Sweep.open(out).runs[0], 0.5)
    second = launch("seeds = [2, 1, 0]", CLOSED)
    assert second.tickets[1].id == first.tickets[1].id
    assert sorted(tasks()) == sorted(ticket.id for ticket in second.tickets.values())
    assert len(tasks()) == 3 and len(jobs()) == 4


def test_what_the_user_cancels_stays_cancelled_until_the_next_launch(launch, coev, out):
    ledger = launch("seeds = [0, 1]", '[slurm]\nwatchdog_partition = "closed"\njobs = 1')
    os.kill(task_process(out, 0), signal.SIGSTOP)
    say("scancel", ledger.tickets[1].id)  # Still pending, so SLURM keeps no record of it.
    say("scancel", ledger.tickets[0].id)
    wait_for(lambda: not tasks())
    assert poll(out).finished and not tasks()
    assert [run["state"] for run in statuses(coev, out).values()] == ["cancelled", "cancelled"]

    ledger.update(Sweep.open(out), queue=[])  # Once the controller has forgotten, the log still tells.
    assert ledger.tickets[0].state == "cancelled"
    launch("seeds = [0, 1]", CLOSED)
    assert len(tasks()) == 2


def test_silent_run_is_stopped_and_tried_again(launch, out):
    first = launch("", '[slurm]\nwatchdog_partition = "closed"\nsilent_minutes = 0.001').tickets[0]
    os.kill(task_process(out, 0), signal.SIGSTOP)
    wait_for(lambda: poll(out).tickets[0].job != first.job)
    assert Ledger.read(out).tickets[0].failures == 1
    assert first.id not in tasks() and len(tasks()) == 1


def test_unreachable_controller_changes_nothing_and_a_vanished_run_is_submitted_once(launch, cluster, out):
    before = launch("seeds = [0, 1]", CLOSED)
    cluster.stop("slurmctld")
    with pytest.raises(slurm.SlurmError, match="controller"):
        poll(out)
    assert Ledger.read(out) == before

    cluster.start_controller("-c")  # It comes back having lost every job.
    survivor = Attempts(Sweep.open(out).runs[1].folder)
    survivor.folder.path.mkdir()
    with survivor.lock(), ThreadPoolExecutor() as watchdogs:
        survivor.write([Attempt(started="", host="", job=before.tickets[1].id, from_steps=0)])
        list(watchdogs.map(poll, [out] * 4))
        assert tasks() == [Ledger.read(out).tickets[0].id]
    assert [ticket.failures for ticket in Ledger.read(out).tickets.values()] == [1, 0]


def test_array_whose_id_was_never_heard_is_found_and_not_submitted_again(launch, out, monkeypatch):
    launch("", CLOSED)
    say("scancel", "--me")
    with Ledger.locked(out) as ledger:
        ledger.tickets[0].state = "due"
    real_submit = slurm.submit

    def submit_and_lose_the_answer(*arguments):
        real_submit(*arguments)
        raise slurm.SlurmError("Socket timed out on send/recv operation")

    monkeypatch.setattr(slurm, "submit", submit_and_lose_the_answer)
    assert poll(out).tickets[0].job is None
    assert [poll(out).tickets[0].id] == tasks()


def test_watchdog_is_replaced_when_it_dies_but_not_when_it_is_cancelled(launch, coev, out):
    (first,) = launch("", f'{CLOSED}watchdog_partition = "debug"\npoll_seconds = 1').watchdogs
    wait_for(lambda: len(Ledger.read(out).watchdogs) == 2)
    os.kill(process_with("watch", out), signal.SIGKILL)
    wait_for(lambda: len(Ledger.read(out).watchdogs) == 3)
    _, second, third = Ledger.read(out).watchdogs
    assert second in jobs(states="RUNNING") and first not in jobs()

    say("scancel", second)
    wait_for(lambda: jobs() == tasks())
    assert "was cancelled" in (out / f"slurm/watchdog-{third}.out").read_text()
    assert len(tasks()) == 1
    assert "No watchdog is in the queue" in coev("sweep", "status", out).stdout


def test_a_league_waits_for_each_round_and_goes_on_to_the_next(cluster, coev, tmp_path, out):
    learners = '[learners.main]\nrole = "main"\n[slurm]\npoll_seconds = 0.5\n'
    done = coev("league", write_grid(tmp_path, "rounds = 2\ngames = 4", learners), "--out", out, "--slurm")
    assert "After round 2, the league's agent is main-2" in done.stdout, done.stderr
    assert [bool(attempts_at(run)[0]["job"]) for run in out.glob("runs/main-*")] == [True, True]
    wait_for(lambda: not jobs())
