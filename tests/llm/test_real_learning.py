"""The real SmolLM2-135M: it learns, the shipped adapter plays, and Ollama serves it as well as the process runs it."""

import os
import shutil
import subprocess

import numpy as np
import pytest
from llm_tools import statistics, wait_for

from coev import CoevConfig, CoevError, Lesson, load_agent, load_game
from coev.coevolution.recipe import load_improver

pytestmark = [pytest.mark.slow, pytest.mark.long]


@pytest.fixture(scope="module", autouse=True)
def real_model():
    pytest.importorskip("peft")
    try:
        load_agent("llm:api=local,cache=off")
    except CoevError as error:
        if "cannot be downloaded" not in str(error):
            raise
        pytest.skip(str(error))


@pytest.fixture(scope="module")
def view():
    game = load_game("gin")
    batch, rows, champion = game.batch(24), np.arange(24), load_agent("champion")
    batch.reset(rows, rows.astype(np.uint64), rows.astype(np.uint64))
    for move in range(4):
        going = rows[(rows % 4 >= move) & (batch.mover >= 0)]
        batch.step(going, champion.act(batch.view(going)))
    return batch.view(rows[batch.mover >= 0])


def test_a_few_steps_lower_its_loss_and_its_adapter_reloads(view, tmp_path):
    llm, teacher = load_agent("llm:api=local,temperature=1"), load_agent("champion")

    def loss(policy):
        return -(teacher.probabilities(view) * np.log(policy + 1e-12)).sum(axis=1).mean()

    before, lesson = llm.policy(view), Lesson(view.game, llm, teacher, CoevConfig(), 1, 4, 0, tmp_path, print)
    load_improver({"kind": "dagger", "updates": 8, "batch_size": 4})(lesson)
    after = llm.policy(view)
    assert loss(after) < 0.9 * loss(before) and llm.requester.packer.packs
    llm.save(tmp_path / "llm", {})
    assert load_agent(tmp_path / "llm").policy(view) == pytest.approx(after, abs=0.01)


def test_the_shipped_model_plays_the_same_through_ollama_and_the_master(
    view, real_tools, coev, start_coev, start_master, registry, tmp_path
):
    from coev.llm.server.ollama_server import ollama_server

    local = load_agent("smollm").act(view)
    assert (local == load_agent("tactician").act(view)).mean() > 0.6
    assert coev("llm", "export", "smollm", "--out", tmp_path / "merged").returncode == 0
    with ollama_server(tmp_path / "store", {}) as server:
        create = ["ollama", "create", "smollm", "-f", tmp_path / "merged/Modelfile"]
        subprocess.run(create, env=os.environ | {"OLLAMA_HOST": server.url}, check=True, capture_output=True)
    shutil.rmtree(tmp_path / "merged")
    flags = ["--registry", registry, "--model=smollm", "--store", tmp_path / "store", "--threads=1", "--context=256"]
    start_coev("llm", "worker", *flags)
    master = start_master()
    wait_for(lambda: statistics(master)["workers"])
    served = load_agent(f"smollm:api=ollama,model=smollm,registry={registry},context=256,wait=60")
    assert (served.act(view) == local).mean() > 0.9 and served.usage()["fallbacks"] == 0
    shutil.rmtree(tmp_path / "store")
