"""The agent against a real Ollama server and a real llama-server."""

import asyncio
import itertools
import json
import runpy
import socket
import subprocess
import sys

import httpx
import numpy as np
import pytest
from llm_tools import (
    MODEL,
    REPOSITORY,
    SMALL_RUN,
    STORE,
    TICTACTOE,
    in_other_suits,
    moved_action,
    openings,
    spec,
    terse,
    wait_for,
    with_sights,
)

from coev import CoevConfig, CoevError, evaluate, load_agent, make_player, train
from coev.games.registry import load_game
from coev.llm.client.backends import make_client
from coev.llm.options import LlmOptions
from coev.llm.prompts.questions import Question
from coev.offline.dataset import load_dataset

pytestmark = [pytest.mark.slow, pytest.mark.long]


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_whole_hands_have_no_illegal_move_and_a_second_run_makes_no_call(ollama_url, coev, tmp_path):
    llm = spec(host=ollama_url, transcript=tmp_path / "moves.jsonl", max_fallback_rate=0, **terse(tmp_path))
    first, again = (json.loads(coev("eval", llm, "gold", "--games", 2, "--json").stdout) for _ in range(2))
    usage, moves = first["llm"]["agent"], lines(tmp_path / "moves.jsonl")
    assert first["games"] == 2 and usage["fallbacks"] == 0 and usage["calls"] >= 10
    assert len(moves) == 2 * usage["moves"] and {move["format"] for move in moves} == {"coev-llm-transcript/1"}
    assert all(move["choice"] in move["listed"] for move in moves if not move["forced"])
    assert again["llm"]["agent"]["calls"] == 0 and again["mean_return"] == first["mean_return"]


def test_one_call_answers_all_24_suit_orders_with_the_matching_move(ollama_url):
    agent, view, replies = load_agent(spec(host=ollama_url, reasoning=30)), openings(1), []
    agent.on_reply = replies.append
    orders = list(itertools.permutations(range(4)))
    actions = agent.act(with_sights(view, np.concatenate([in_other_suits(view.sights, order) for order in orders])))
    assert actions.tolist() == [moved_action(actions[0], order) for order in orders]
    assert (agent.usage()["calls"], agent.usage()["cached"]) == (1, 23)
    assert 0 < len(replies[0]["reasoning"]) <= 32 and [reply["action"] for reply in replies] == actions.tolist()


def test_it_plays_in_someone_elses_environment(ollama_url, tmp_path):
    observation = openings(1, "gin-standard").native(0)
    assert make_player(spec(host=ollama_url, **terse(tmp_path)), "gin-standard").act(observation) in (2, 3)


def test_a_reply_that_is_cut_short_is_asked_for_again_with_more_room_and_never_cached(ollama_url, tmp_path):
    options = {"host": ollama_url, "max_tokens": 4, "cache": tmp_path / "cache", **terse(tmp_path)}
    with pytest.raises(CoevError, match="cut short; raise max_tokens"):
        load_agent(spec(retries=0, max_fallback_rate=0, **options)).act(openings(1))
    assert not list((tmp_path / "cache").iterdir())
    patient = load_agent(spec(retries=4, **options))
    patient.act(openings(1))
    assert patient.usage()["calls"] > 1 and patient.usage()["fallbacks"] == 0


def test_an_unknown_model_and_a_thinking_level_that_it_lacks_are_named(ollama_url, coev):
    unknown = coev("eval", spec(host=ollama_url, model="nope"), "gold")
    assert unknown.returncode == 2 and f'no model "nope" (it has {MODEL}); run `ollama pull nope`' in unknown.stderr
    with pytest.raises(CoevError, match="does not support thinking"):
        load_agent(spec(host=ollama_url, think="TRUE")).act(openings(1))


def test_a_three_stage_run_shows_games_against_the_model(ollama_url, tmp_path, monkeypatch, capsys):
    llm = spec(host=ollama_url, **terse(tmp_path))
    fields = SMALL_RUN | {"init_model": "tactician", "n_envs": 2, "n_steps": 16, "learning_rate": 1e-6}
    stages = [
        '{name="random", win_rate=0.9, window=1, opponents={random=1}}',
        '{name="self-play", win_rate=0.5, window=1, until=0.6, opponents={self=1}}',
        f'{{name="llm", opponents={{"{llm}"=1}}}}',
    ]
    changes = [
        f"--set={name}={value}" for name, value in (fields | {"curriculum.stages": f"[{', '.join(stages)}]"}).items()
    ]
    monkeypatch.setattr(sys, "argv", ["three_stage.py", "--steps=160", f"--out={tmp_path / 'run'}", *changes])
    with pytest.raises(SystemExit, match="0"):
        runpy.run_path(str(REPOSITORY / "curriculum/three_stage.py"), run_name="__main__")
    result = json.loads((tmp_path / "run/result.json").read_text())
    assert [stage["name"] for stage in result["stages"]] == ["random", "self-play", "llm"]
    assert result["stages"][2]["opponents"][llm]["games"] >= 1
    assert result["llm"][llm]["calls"] >= 10 and "fallbacks: 0" in capsys.readouterr().out


def test_its_games_are_collected_in_parts_and_feed_imitation_a_stand_in_and_an_embedding(ollama_url, coev, tmp_path):
    llm, game = spec(host=ollama_url, describe=TICTACTOE, **terse(tmp_path)), ["--game", "tictactoe"]
    data, pairs = tmp_path / "data/games.safetensors", tmp_path / "pairs.jsonl"
    datasets = []
    for games in (4, 10, 10):
        done = coev("llm", "collect", llm, "--against=random", "--games", games, "--save-every=4", "--out", data, *game)
        assert done.returncode == 0, done.stderr
        datasets.append(load_dataset(data, load_game("tictactoe")))
    begun, whole, unchanged = datasets
    assert (whole.source["games"], len(whole.episodes()), whole.source["model_labelled"]) == (10, 10, True)
    assert (whole.columns["observation"][: len(begun)] == begun.columns["observation"]).all()
    assert unchanged.source == whole.source and whole.source["llm"]["moves"] == len(whole)
    refused = coev("llm", "collect", llm, "--out", data, *game)
    assert refused.returncode == 2 and "another opponent (random)" in refused.stderr

    stand_in = {"dataset": data, "teacher": llm, "live_moves": 3, "refresh_every": 1, "wait": True}
    config = CoevConfig(
        game="tictactoe",
        total_steps=128,
        imitation={"method": "dagger", "dataset": data, "teacher": llm, "games": 2, "rounds": 1},
        curriculum={"stages": [{"opponents": {"stand-in": 1}}], "stand_in": stand_in},
        out_dir=tmp_path / "run",
        **SMALL_RUN,
    )
    result = train(config, progress=False)
    assert (
        result.imitation["model_labelled"]
        and result.imitation["decisions"] == len(whole) + result.imitation["llm"]["moves"]
    )
    assert result.opponents["stand-in"]["games"] > 10 and result.stand_in["llm"]["moves"] == 3

    (tmp_path / "pair.txt").write_text("{{ a }}\n\n{{ b }}")
    for count in (4, 10):
        flags = ["--pairs", count, "--out", pairs, "--template", tmp_path / "pair.txt"]
        assert f"holds {count} model-labelled pairs" in coev("llm", "pairs", llm, data, *flags, *game).stdout
    assert [pair["number"] for pair in lines(pairs)] == list(range(10))
    assert "method: pairs" in coev("embed", pairs, "--out", tmp_path / "embedding.safetensors", *game).stdout


def test_a_prompt_that_ollama_would_cut_is_an_error(ollama_url):
    with pytest.raises(CoevError, match="does not fit in a context of 64 tokens"):
        load_agent(spec(host=ollama_url, context=64, reasoning=0, max_tokens=4)).act(openings(1))


def test_ollama_may_not_drop_the_question_to_make_room_for_a_retry(ollama_url):
    """Left alone, it drops whole messages, and then its count of tokens shows nothing amiss."""
    question = Question("", "word " * 200, "move", ("a", "b"), 0)
    messages = [*question.messages(), {"role": "assistant", "content": "No."}, question.reminder()]

    async def retry():
        client = make_client(LlmOptions(model=MODEL, host=ollama_url, context=64))
        await client.connect()
        await client.chat(question, messages, 4)

    with pytest.raises(CoevError, match="does not fit in a context of 64 tokens"):
        asyncio.run(retry())


@pytest.fixture
def llama_url(real_tools):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    manifest = json.loads(next(STORE.glob("manifests/*/*/smollm2/*")).read_text())
    weights = STORE / "blobs" / manifest["layers"][0]["digest"].replace(":", "-")
    flags = f"--host 127.0.0.1 --port {port} --offline --no-webui -t 1 -c 1024 -np 1 --api-key sesame --no-warmup"
    with subprocess.Popen(["llama-server", "-m", weights, *flags.split()], stderr=subprocess.DEVNULL) as server:

        def ready():
            try:
                return httpx.get(f"http://127.0.0.1:{port}/health").is_success
            except httpx.HTTPError:
                return False

        try:
            wait_for(ready)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()


def test_hugging_faces_client_holds_llama_server_to_the_schema(llama_url, monkeypatch, tmp_path):
    """The prompt never mentions JSON, so only the schema can get a legal move out of this model."""
    llm = spec(api="HF", host=f"{llama_url}/v1/", retries=0, max_fallback_rate=0, max_tokens=40, **terse(tmp_path))
    with pytest.raises(CoevError, match=r"answered 401.*COEV_LLM_TOKEN"):
        load_agent(llm).act(openings(1))
    monkeypatch.setenv("COEV_LLM_TOKEN", "sesame")
    agent = load_agent(llm)
    assert openings(3).mask()[np.arange(3), agent.act(openings(3))].all() and agent.usage()["calls"] == 3
    grade = evaluate(f"{llm},describe={TICTACTOE}", "minimax", "tictactoe", games=2)
    assert grade.llm["agent"]["calls"] >= 4 and grade.win_rate == 0
    (tmp_path / "terse.txt").write_text("word " * 2000)
    with pytest.raises(CoevError, match=r"answered 400: .*exceeds the available context size"):
        load_agent(llm).act(openings(1))
