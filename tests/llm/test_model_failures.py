"""The agent when a server or a model misbehaves."""

import json
import re
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from llm_tools import SMALL_RUN, TICTACTOE, first_choice, openings, said, spec, wait_for, with_sights

from coev import CoevConfig, CoevError, evaluate, load_agent, train
from coev.arena.contest import ContestSettings
from coev.games.registry import load_game
from coev.offline.dataset import load_dataset
from coev.offline.recording import record


def babbles_at_times(request):
    return said("Hmm.") if len(request["messages"][1]["content"]) % 4 == 0 else first_choice(request)


def test_all_waiting_games_are_asked_at_once_up_to_the_limit(scripted):
    server = scripted(shut=True)
    agent = load_agent(spec(host=server.url, concurrency=12))
    with ThreadPoolExecutor() as pool:
        moves = pool.submit(agent.act, openings(20))
        wait_for(lambda: len(server.requests) >= 12)
        assert len(server.requests) == 12
        server.gate.set()
    assert len(moves.result()) == len(server.requests) == 20


def test_a_forced_move_costs_no_call_and_each_fork_has_its_own_listener(scripted):
    server, view, heard, overheard = scripted(), openings(2, "gin-standard"), [], []
    view.sights["can_plain"][0] = 1 << 2
    agent = load_agent(spec(host=server.url), "gin-standard")
    agent.on_reply = overheard.append
    fork = agent.fork()
    fork.on_reply = heard.append
    assert fork.act(with_sights(view, view.sights))[0] == 2 and len(server.requests) == 1
    assert [(reply["forced"], reply["fallback"], bool(reply["reasoning"])) for reply in heard] == [
        (True, False, False),
        (False, False, True),
    ]
    assert not overheard and agent.usage() == fork.usage() != agent.fork().usage()


def test_the_reasoning_names_the_card_that_is_really_played(scripted):
    agent, replies = load_agent(spec(host=scripted().url)), []
    agent.on_reply = replies.append
    agent.act(openings(8))
    names = ["A23456789TJQK"[(reply["action"] - 6) % 13] + "SHDC"[(reply["action"] - 6) // 13] for reply in replies]
    assert [reply["reasoning"] for reply in replies] == [f"I like discard {name}." for name in names]
    assert any(reply["choice"] != f"discard {name}" for reply, name in zip(replies, names, strict=True))


@pytest.mark.parametrize(
    "shape",
    [
        lambda text: said(f'<think>Not {{"move": "resign"}}.</think>\n{text}'),
        lambda text: said(f"Here you are:\n```json\n{text.replace('discard', 'Discard')}\n```"),
        lambda text: said(message={"role": "assistant", "content": "", "thinking": f"So: {text}"}),
    ],
)
def test_a_thinking_models_answer_is_found(shape, scripted):
    server = scripted(answer=lambda request: shape(first_choice(request)["message"]["content"]))
    agent = load_agent(spec(host=server.url, think="Low"))
    assert agent.act(openings(1)) == load_agent(spec(host=scripted().url)).act(openings(1))
    assert agent.usage()["calls"] == 1 and server.requests[0]["think"] == "low"


@pytest.mark.parametrize("spelling", [r"discard 10\1", r"**10\1**"])
def test_a_ten_may_be_written_as_10(spelling, scripted):
    def moves(written):
        def answer(request):
            move = max(request["format"]["properties"]["move"]["enum"])  # A ten, if it holds one.
            return said(json.dumps({"move": re.sub(r"discard T(.)", written, move)}))

        agent = load_agent(spec(host=scripted(answer=answer).url, cache="off", retries=0, max_fallback_rate=0))
        return agent.act(openings(8)).tolist()

    plain = moves(r"discard T\1")
    assert moves(spelling) == plain and any((action - 6) % 13 == 9 for action in plain)


@pytest.mark.parametrize("fault", [500, said('{"move": "resign"}'), said(""), [{"nonsense": 1}]])
def test_a_failure_is_tried_again(fault, scripted):
    faults = [fault]
    agent = load_agent(
        spec(host=scripted(answer=lambda request: faults.pop() if faults else first_choice(request)).url)
    )
    agent.act(openings(1))
    assert (agent.usage()["calls"], agent.usage()["fallbacks"]) == (2, 0)


def test_fallbacks_are_counted_in_grades_and_runs_and_left_out_of_datasets(scripted, tmp_path, caplog):
    server, game = scripted(answer=babbles_at_times), load_game("gin")
    llm = spec(host=server.url, retries=0, max_fallback_rate=1, cache="off")

    def babbled():
        count = sum(babbles_at_times(request) == said("Hmm.") for request in server.requests)
        server.requests.clear()
        assert count > 0
        return count

    grade = evaluate("gold", f"{llm},temperature=1", games=4, threads=2)
    assert grade.llm["opponent"]["fallbacks"] == (count := babbled()) and f"fallback moves: {count}" in str(grade)
    assert "played a random move (1 so far), because the reply has no JSON" in caplog.text

    dataset = record(game, load_agent(f"{llm},temperature=1"), load_agent("simple"), ContestSettings(games=4))
    assert dataset.source["llm"]["fallbacks"] == (count := babbled())
    assert len(dataset) == dataset.source["llm"]["moves"] - count
    assert (
        load_agent(llm).label(dataset.view(np.arange(len(dataset))))[0].tolist() == dataset.columns["action"].tolist()
    )
    server.requests.clear()

    stages = [{"opponents": {llm: 1}}]
    config = CoevConfig(total_steps=64, n_envs=4, curriculum={"stages": stages}, out_dir=tmp_path / "run", **SMALL_RUN)
    assert train(config, progress=False).llm[llm]["fallbacks"] == babbled()


def test_past_the_rate_the_run_stops_with_the_cause_and_no_failure_is_cached(scripted, coev):
    server = scripted(answer=lambda request: said("I would rather not."))
    stopped = coev("eval", spec(host=server.url, concurrency=1), "gold", "--games", 200)
    assert stopped.returncode == 2 and stopped.stderr.count("\n") == 1
    assert "3 of the last 3" in stopped.stderr and "I would rather not" in stopped.stderr
    assert len(server.requests) < 15  # The other 97 games were not asked.
    server.answer = first_choice
    agent = load_agent(spec(host=server.url, concurrency=1))
    assert evaluate(agent, "gold", games=2).llm["agent"]["fallbacks"] == 0


def test_a_collection_that_fails_keeps_its_games_and_pays_for_no_move_twice(scripted, coev, tmp_path):
    out, game = tmp_path / "games.safetensors", load_game("gin-standard")
    failing, sound = scripted(answer=lambda request: 500 if out.exists() else first_choice(request)), scripted()

    def collect(server):
        llm = spec(host=server.url, retries=0, max_fallback_rate=0)
        return coev("llm", "collect", llm, "--games=4", "--save-every=2", "--out", out, "--game", game.name)

    assert collect(failing).returncode == 2
    saved = load_dataset(out, game)
    assert saved.source["games"] == 2 and set(saved.columns["seat"]) == {0, 1}  # It played itself.
    assert collect(sound).returncode == 0
    whole = load_dataset(out, game)
    assert whole.source["games"] == 4 and len(whole) - len(saved) >= len(sound.requests) > 0


def test_a_resumed_run_still_counts_what_was_asked_before_it_stopped(scripted, tmp_path):
    server = scripted()
    llm = spec(host=server.url, cache="off")
    schedule = {"stages": [{"opponents": {llm: 1}}]}
    config = CoevConfig(total_steps=32, n_envs=2, n_steps=4, curriculum=schedule, out_dir=tmp_path, **SMALL_RUN)
    with pytest.raises(KeyboardInterrupt):
        train(config, progress=False, on_update=lambda progress: signal.raise_signal(signal.SIGINT))
    before = len(server.requests)
    assert train(config, progress=False).llm[llm]["calls"] == len(server.requests) > before > 0


def test_a_stalled_server_costs_no_more_than_the_deadline(scripted):
    with pytest.raises(CoevError, match=r"gave no answer in 0\.3 s"):
        load_agent(spec(host=scripted(shut=True).url, timeout=0.3)).act(openings(8))


@pytest.mark.parametrize("api", ["ollama", "hf"])
@pytest.mark.parametrize(("listens", "cause"), [(False, "cannot reach"), (True, "gave no answer in 0.3 s")])
def test_an_unreachable_host_fails_before_any_game(api, listens, cause, coev, monkeypatch):
    monkeypatch.setattr("coev.llm.client.requester._CONNECT_SECONDS", 0.3 if listens else 5)
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        if listens:
            held.listen()
        failed = coev("eval", spec(api=api, host=f"127.0.0.1:{held.getsockname()[1]}"), "gold")
    assert failed.returncode == 2 and cause in failed.stderr and failed.stderr.count("\n") == 1


def test_the_cache_tells_apart_models_weights_options_and_templates(scripted, tmp_path):
    server = scripted()
    (tmp_path / "mine.txt").write_text("{{ position }}")

    def calls(**options):
        agent = load_agent(spec(host=server.url, **options))
        agent.act(openings(1))
        return agent.usage()["calls"]

    assert [calls(), calls(), calls(timeout=9)] == [1, 0, 0]
    changes = ({"temperature": 0.5}, {"think": False}, {"reasoning": 9}, {"template": tmp_path / "mine.txt"})
    assert [calls(**change) for change in changes] == [1] * 4
    server.digest = "pulled again"
    assert calls() == 1
    server.model = "other:latest"
    assert calls(model="other") == 1


def test_the_users_hugging_face_token_is_not_sent_to_another_host(scripted, monkeypatch):
    def completion(request):
        move = request["response_format"]["json_schema"]["schema"]["properties"]["move"]["enum"][0]
        message = {"role": "assistant", "content": None, "reasoning_content": json.dumps({"move": move})}
        return {"choices": [{"index": 0, "finish_reason": "stop", "message": message}]}

    monkeypatch.setenv("HF_TOKEN", "hf_made_up")
    server = scripted(answer=completion)
    load_agent(spec(api="hf", host=server.url, max_fallback_rate=0)).act(openings(1))
    assert "hf_made_up" not in str(server.headers[0])


@pytest.mark.parametrize(
    ("options", "game", "cause"),
    [
        ({"modle": "x"}, "gin", 'did you mean "model"'),
        ({"host": "http://me:secret@127.0.0.1"}, "gin", "COEV_LLM_TOKEN"),
        ({"host": "ftp://127.0.0.1"}, "gin", "expected an address"),
        ({"host": "127.0.0.1:port"}, "gin", "host: "),
        ({"registry": "somewhere"}, "gin", "takes no `host`"),
        ({"template": "missing.txt"}, "gin", "missing.txt: No such file"),
        ({"transcript": "."}, "gin", "cannot be written"),
        ({"cache": __file__}, "gin", "cannot be made"),
        ({}, "openspiel:go_fish", "no words for openspiel:go_fish; give describe="),
        ({"describe": "builtins:str"}, "tictactoe", 'must return a dict with "rules"'),
        ({"describe": TICTACTOE, "cache_size": 3}, "tictactoe", "cache_size"),
    ],
)
def test_a_bad_option_is_one_line(options, game, cause, scripted, coev):
    failed = coev("eval", spec(**{"host": scripted().url} | options), "random", "--game", game, "--games", 2)
    assert failed.returncode == 2 and cause in failed.stderr and failed.stderr.count("\n") == 1


def test_a_plain_install_trains_and_says_what_the_model_needs(tmp_path):
    program = """
import sys
sys.modules.update(dict.fromkeys(["aiohttp", "ollama", "httpx", "fastapi", "uvicorn", "huggingface_hub"]))
import coev.training.trainer
from coev.cli import main
for words in (["eval", "llm", "gold"], ["llm", "master", "--registry", "r", "--port", "0"]):
    try:
        main(words)
    except SystemExit as stop:
        print(stop.code)
"""
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.split() == ["2", "2"] and done.stderr.count("pip install 'coev[all]'") == 2
