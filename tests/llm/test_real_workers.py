"""A master and workers with real Ollama servers, as processes and as SLURM jobs."""

import json
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import httpx
import ollama
import pytest
from llm_tools import MODEL, REPOSITORY, SMALL_RUN, statistics, terse, wait_for
from loopback_slurm import PROGRAMS, jobs, loopback_cluster, say

from coev.llm.server.master import master_statistics

pytestmark = [pytest.mark.slow, pytest.mark.long, pytest.mark.usefixtures("real_tools")]


def family(pid):
    """The living descendants of a process, with their commands."""
    found = {}
    for path in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(OSError):
            for child in map(int, path.read_text().split()):
                found |= {child: command_of(child)} | family(child)
    return found


def command_of(pid):
    with suppress(OSError):
        return Path(f"/proc/{pid}/cmdline").read_text().split("\0")[:-1]
    return []


@pytest.fixture
def start_worker(registry, tmp_path):
    started = []

    def start(*flags):
        command = [sys.executable, "-m", "coev", "llm", "worker", "--registry", registry, "--model", MODEL]
        with (tmp_path / f"worker-{len(started)}.log").open("w") as log:  # Ollama would fill a pipe.
            started.append(subprocess.Popen([*command, "--threads=1", "--context=256", *flags], stderr=log))
        return started[-1]

    yield start
    for worker in started:
        worker.kill(), worker.wait()


def healthy(figures):
    return [worker for worker in figures["workers"] if not worker["fault"]]


def test_the_stock_client_works_and_killing_a_worker_under_load_loses_nothing(
    start_worker, start_master, registry, tmp_path
):
    doomed, survivor, master = start_worker(), start_worker("--stage", tmp_path / "fast disk"), start_master()
    wait_for(lambda: len(healthy(statistics(master))) == 2)
    client, short = ollama.Client(master.url, timeout=60), {"num_predict": 6, "temperature": 0}
    hello = [{"role": "user", "content": "Say hello."}]
    assert [model.model for model in client.list().models] == [MODEL]
    whole, parts = client.chat(MODEL, hello, options=short), list(client.chat(MODEL, hello, options=short, stream=True))
    assert (
        len(parts) > 2 and parts[-1].done and "".join(part.message.content for part in parts) == whole.message.content
    )
    streamed = "".join(part.response for part in client.generate(MODEL, "One, two,", options=short, stream=True))
    assert client.generate(MODEL, "One, two,", options=short).response == streamed != ""
    assert any(str(tmp_path / "fast disk") in " ".join(words) for words in family(survivor.pid).values())
    for worker in healthy(statistics(master)):
        assert httpx.request("DELETE", f"{worker['url']}/api/delete", json={"model": "none"}).text.count("answers only")

    def count(number):
        reply = client.generate(MODEL, f"Count from {number}:", options={"num_predict": 8}, stream=bool(number % 2))
        return (list(reply)[-1] if number % 2 else reply).done

    orphans = family(doomed.pid)
    with ThreadPoolExecutor(12) as pool:
        answers = pool.map(count, range(12))
        wait_for(lambda: statistics(master)["queued"] > 2)
        doomed.kill()
        assert list(answers) == [True] * 12
    assert statistics(master)["failovers"] >= 1 and statistics(master)["errors"] == 0
    assert len(orphans) >= 2
    wait_for(lambda: not any(map(command_of, orphans)))

    [server] = [pid for pid, words in family(survivor.pid).items() if words[1:] == ["serve"]]
    os.kill(server, signal.SIGKILL)
    wait_for(lambda: (tmp_path / "worker-1.log").read_text().count("is warm") == 2)

    def answers_again():
        with suppress(ollama.ResponseError):
            return count(0)

    wait_for(answers_again)
    children = family(survivor.pid)
    survivor.terminate()
    assert survivor.wait() == 0 and not any(map(command_of, children))
    assert len(list(registry.glob("worker-*"))) == 1 and not list(
        (tmp_path / "fast disk").iterdir()
    )  # The killed one's.
    with pytest.raises(ollama.ResponseError) as error:
        count(0)
    assert error.value.status_code == 503


def test_a_worker_with_no_such_model_or_no_ollama_says_so(coev, registry, monkeypatch):
    unknown = coev("llm", "worker", "--registry", registry, "--model", "nope")
    assert unknown.returncode == 2 and f'no model "nope" (it has {MODEL})' in unknown.stderr
    monkeypatch.setenv("PATH", str(registry))
    assert "no `ollama` on PATH" in coev("llm", "worker", "--registry", registry, "--model", MODEL).stderr
    assert not list(registry.iterdir())


@pytest.mark.skipif(not all(map(shutil.which, PROGRAMS)), reason="needs slurmctld, slurmd, slurm-client and munge")
@pytest.mark.skipif(os.name != "posix" or os.geteuid() != 0, reason="only root can start slurmd")
def test_a_master_two_workers_and_a_training_job_run_on_slurm(tmp_path, monkeypatch):
    registry, stage = tmp_path / "it's a $registry", tmp_path / "node disk"
    options = ",".join(f"{name}={value}" for name, value in (terse(tmp_path) | {"cache": "off"}).items())
    variables = {"PYTHON": sys.executable, "LISTEN": "127.0.0.1", "STAGE": stage, "LLM_OPTIONS": options}
    for name, value in (variables | {"REGISTRY": registry, "MODEL": MODEL}).items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.chdir(tmp_path)
    fields = SMALL_RUN | {"n_envs": 4, "n_steps": 4, "init_model": "tactician"}
    with loopback_cluster(monkeypatch.setenv):
        train = [
            "slurm/llm_train.slurm",
            "--steps=160",
            f"--out={tmp_path}/run",
            *(f"--set={k}={v}" for k, v in fields.items()),
        ]
        job = say(
            "sbatch", "--parsable", f"--output={tmp_path}/train.out", *train, cwd=REPOSITORY
        )  # Before its master.
        launched = say(REPOSITORY / "slurm/llm_launch.sh", registry, MODEL, 2, "--mem=1G", "--cpus-per-task=1")
        wait_for(lambda: job not in jobs(), seconds=240)
        assert (tmp_path / "run/result.json").exists(), (tmp_path / "train.out").read_text()
        wait_for(lambda: len(healthy(master_statistics(registry))) == 2)
        [usage] = json.loads((tmp_path / "run/result.json").read_text())["llm"].values()
        assert master_statistics(registry)["answered"] == usage["calls"] > 0 and usage["fallbacks"] == 0
        assert sorted(jobs("%j")) == ["coev-llm-master", "coev-llm-worker", "coev-llm-worker"]
        assert (registry / "token").stat().st_mode & 0o077 == 0 and len(list(stage.iterdir())) == 2

        say(*launched.rpartition(": ")[2].split())
        wait_for(lambda: not jobs())
    assert not list(registry.glob("*.json")) and not list(stage.iterdir())
