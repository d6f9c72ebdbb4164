"""A real master, with scripted workers that can be held busy or made to fail on cue."""

import itertools
import json
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import ollama
import pytest
from llm_tools import MODEL, Http, first_choice, openings, said, spec, statistics, wait_for

from coev import load_agent
from coev.llm.cache import ReplyCache, digest

pytestmark = pytest.mark.slow

SCHEMA = {"type": "object", "properties": {"move": {"enum": ["draw", "pass"]}}, "required": ["move"]}


@pytest.fixture
def pool():
    with ThreadPoolExecutor(16) as threads:
        yield threads


def chat(master, text="hi", timeout=30, headers=None, **fields):
    request = {"model": MODEL, "messages": [{"role": "user", "content": text}], "stream": False} | fields
    return httpx.post(f"{master.url}/api/chat", json=request, timeout=timeout, headers=headers, verify=False)


def words(*texts, done=True):
    return [said(text, done=False) for text in texts] + [said()] * done


def test_with_no_worker_or_only_bad_files_it_refuses_at_once_and_says_why(start_master, registry, scripted):
    master = start_master()
    assert (answer := chat(master, timeout=5)).status_code == 503 and "none is registered" in answer.json()["error"]

    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        entry = {"format": "coev-llm-worker/1", "url": f"http://127.0.0.1:{held.getsockname()[1]}", "model": MODEL}
        (registry / "worker-corrupt.json").write_bytes(b'{"format": "coev-llm-w')
        (registry / "worker-stale.json").write_text(json.dumps(entry | {"heartbeat": time.time() - 3600}))
        (registry / "worker-later.json").write_text(json.dumps(entry | {"format": "coev-llm-worker/2"}))
        (registry / "worker-port.json").write_text(json.dumps(entry | {"url": "http://127.0.0.1:99999"}))
        (registry / "worker-dead.json").write_text(json.dumps(entry | {"heartbeat": time.time()}))
        wait_for(lambda: [worker["fault"] for worker in statistics(master)["workers"]] == ["cannot be reached"])
        answer = chat(master, timeout=5)
        assert answer.status_code == 503
        assert all(cause in answer.text for cause in ("not valid JSON", "stale", "upgrade coev", "cannot be reached"))

        scripted().register(registry)
        wait_for(lambda: chat(master).is_success)
    with pytest.raises(
        ollama.ResponseError, match=f"model 'nope:latest' not found; the workers serve {MODEL}"
    ) as error:
        ollama.Client(master.url, timeout=5).chat("nope")
    assert error.value.status_code == 404


def test_it_uses_the_least_busy_worker_with_the_model_and_bounds_its_queue(start_master, registry, scripted, pool):
    big, small = scripted(shut=True).register(registry, 4), scripted(shut=True).register(registry, 2)
    other = scripted(model="other:latest").register(registry)
    master = start_master("--queue", 2)
    answers = [pool.submit(chat, master) for _ in range(3)]
    wait_for(lambda: len(big.requests + small.requests) == 3)
    assert (len(big.requests), len(small.requests), len(other.requests)) == (2, 1, 0)

    answers += [pool.submit(chat, master) for _ in range(4)]
    wait_for(lambda: statistics(master)["queued"] == 1)
    with pytest.raises(httpx.ReadTimeout):
        chat(master, "never mind", timeout=0.3)
    wait_for(lambda: statistics(master)["abandoned"] == 1)  # A caller that hangs up gives up its place.
    answers.append(pool.submit(chat, master))
    wait_for(lambda: statistics(master)["queued"] == 2)
    assert (full := chat(master, timeout=5)).status_code == 503 and "queue of 2" in full.text
    assert full.headers["retry-after"] == "1"
    assert chat(master, model="OTHER").is_success

    big.gate.set(), small.gate.set()
    assert all(answer.result().is_success for answer in answers) and len(big.requests + small.requests) == 8
    figures = statistics(master)
    assert (figures["answered"], figures["errors"]) == (9, 1) and figures["last_minute"]["p95_seconds"] > 0.3


def test_its_cache_merges_answers_while_busy_survives_a_restart_and_keeps_no_failure(
    start_master, registry, scripted, pool
):
    worker, cold = scripted(shut=True).register(registry), {"options": {"temperature": 0}}
    master = start_master()
    duplicates = [pool.submit(chat, master, **cold) for _ in range(5)]
    wait_for(lambda: statistics(master)["requests"] == 5)
    worker.gate.set()
    assert {duplicate.result().json()["message"]["content"] for duplicate in duplicates} == {"hello"} and len(
        worker.requests
    ) == 1
    assert statistics(master)["cache"] == {"hits": 0, "merged": 4, "misses": 1, "hit_rate": 0.8}

    wait_for(lambda: list(registry.glob("cache/*/*.reply")))
    master.send_signal(signal.SIGTERM)
    assert master.wait() == 0 and not (registry / "master.json").exists()
    master = start_master()
    worker.gate.clear()
    held = pool.submit(chat, master)
    wait_for(lambda: len(worker.requests) == 2)
    assert chat(master, timeout=5, **cold).json()["message"]["content"] == "hello" and not held.done()
    worker.gate.set()

    for answer, fields in [
        (said("hello"), {}),  # A sampled reply is meant to differ each time.
        (said("hel", done_reason="length"), cold),
        (said(""), cold),
        (said('{"move":'), cold | {"format": "json"}),
        (said('{"move": "resign"}'), cold | {"format": SCHEMA}),
        (said('{"reasoning": "No move."}'), cold | {"format": SCHEMA}),
        (said("[]"), cold | {"format": SCHEMA}),
        (said("{}"), cold | {"format": {"type": 7}}),
        (500, cold),
    ]:
        held.result()
        worker.answer, before = lambda request, answer=answer: answer, len(worker.requests)
        chat(master, "new", **fields), chat(master, "new", **fields)
        assert len(worker.requests) == before + 2, answer


def test_an_earlier_releases_cache_answers_unless_its_reply_breaks_the_schema(start_master, registry, scripted):
    worker = scripted(answer=lambda request: said('{"move": "pass"}')).register(registry)
    cache = ReplyCache(registry / "cache", 2560)
    for text, move in (("sound", "draw"), ("broken", "resign")):
        request = {"format": SCHEMA, "messages": [{"role": "user", "content": text}], "model": MODEL}
        request |= {"options": [("temperature", 0)], "stream": False}
        cache.put(digest("/api/chat", ["abc"], list(request.items())), [said(json.dumps({"move": move}))])
    master = start_master()

    def move(text, **fields):
        answer = chat(master, text, format=SCHEMA, options={"temperature": 0}, **fields)
        return json.loads(answer.json()["message"]["content"])["move"]

    assert move("sound") == move("sound", truncate=False, shift=False) == "draw" and not worker.requests
    assert move("broken") == "pass"
    wait_for(lambda: move("broken") and statistics(master)["cache"]["hits"] > 2)
    assert len(worker.requests) == 1
    # A reply to a prompt that may have been cut does not answer a caller who forbids that.
    assert move("new") == move("new", truncate=False) and len(worker.requests) == 3


def test_a_worker_that_talks_nonsense_loses_its_request_to_another(start_master, registry, scripted):
    answers, nested = [], b"[" * 100_000 + b"]" * 100_000
    for _ in range(2):
        scripted(answer=lambda request: answers.pop(0)).register(registry)
    scripted(listed=Http(200, nested)).register(registry)
    master = start_master()
    assert {worker["fault"] for worker in statistics(master)["workers"]} == {None, "does not answer as Ollama does"}
    faults = [
        {"done": True},
        {"foo": 1},
        {"done": True, "message": "hello"},
        {"done": True, "message": {"content": 7}},
        {"done": True, "response": "of the other route"},
        Http(200, nested),
        Http(200, json.dumps(said("deep", extra=None)).encode().replace(b"null", b"[" * 900 + b"]" * 900)),
        Http(200, b"<html>"),
        Http(500, nested),
        Http(503),
    ]
    for stream, fault in [*itertools.product((False, True), faults), (False, said("half", done=False))]:
        answers[:] = [fault, said("hello")]
        assert chat(master, stream=stream).json()["message"]["content"] == "hello", fault
    answers[:] = [Http(429, headers={"Retry-After": "7"})] * 2
    assert ((busy := chat(master)).status_code, busy.headers["retry-after"]) == (503, "7")


def test_jobs_that_overflow_the_queue_wait_their_turn(start_master, registry, scripted, pool):
    worker = scripted(shut=True).register(registry, 4)
    master = start_master("--queue", 2)
    jobs = [load_agent(spec(registry=registry, cache="off", retries=0, reasoning=number)) for number in range(3)]
    moves = [pool.submit(job.act, openings(4)) for job in jobs]
    wait_for(lambda: statistics(master)["errors"] >= 6)
    worker.gate.set()
    assert [len(move.result()) for move in moves] == [4] * 3 and len(worker.requests) == 12
    assert [job.usage()["fallbacks"] for job in jobs] == [0] * 3


def test_a_stalled_or_failing_worker_loses_its_request_to_another(start_master, registry, scripted):
    stalled = scripted(shut=True).register(registry)
    master = start_master("--worker-timeout", 0.5, "--timeout", 20)
    assert (late := chat(master)).status_code == 504 and "stalled" in late.json()["error"]

    crashing, sound = scripted(answer=lambda request: 500).register(registry), scripted().register(registry)
    wait_for(lambda: [worker["fault"] for worker in statistics(master)["workers"]] == [None] * 3)
    assert all(chat(master).is_success for _ in range(6))
    assert (len(stalled.requests), len(crashing.requests), statistics(master)["failovers"]) == (1, 1, 1)
    sound.answer = lambda request: 400  # The caller's own mistake, which any worker would refuse.
    assert chat(master).status_code == 400 and len(crashing.requests) == 1


def test_a_frozen_worker_loses_its_requests_long_before_their_time_is_up(start_master, registry, scripted, pool):
    frozen = scripted(shut=True).register(registry)
    master = start_master()
    answer = pool.submit(chat, master)
    wait_for(lambda: frozen.requests)
    frozen.shutdown()  # Its port still takes connections, as a stopped process's does.
    scripted().register(registry)
    assert answer.result().is_success
    assert {worker["fault"] for worker in statistics(master)["workers"]} == {None, "does not answer health checks"}


def test_a_request_waits_no_longer_than_the_masters_limit(start_master, registry, scripted, pool):
    scripted(shut=True).register(registry)
    master = start_master("--timeout", "5e-1")
    answers = list(pool.map(chat, [master] * 3))
    assert {(answer.status_code, "limit of 0.5 s" in answer.text) for answer in answers} == {(504, True)}


def test_a_stream_that_breaks_goes_on_from_another_worker_or_says_that_it_cannot(start_master, registry, scripted):
    replies = [words("a", "b", done=False), words("a", "b", "c"), words("a", done=False), words("z")]
    workers = [scripted(answer=lambda request: replies.pop(0)).register(registry) for _ in range(2)]
    client = ollama.Client(start_master().url)
    assert "".join(part.message.content for part in client.chat(MODEL, stream=True)) == "abc"
    assert workers[0].requests[0]["options"]["seed"] == workers[1].requests[0]["options"]["seed"]
    with pytest.raises(ollama.ResponseError, match="lost in mid-reply"):
        list(client.chat(MODEL, stream=True))


def test_bad_requests_and_model_management_reach_no_worker(start_master, registry, scripted, coev):
    worker = scripted().register(registry)
    master = start_master("--max-body", "2e3")
    web = httpx.Client(base_url=master.url)
    for body, status in [
        (b"", 400),
        (b"[1]", 400),
        (b"[" * 1999, 400),
        (b'{"model": 7}', 400),
        (b'{"model": "m", "options": [1]}', 400),
        (b'{"model": "m", "options": {"temperature": NaN}}', 400),
        (b" " * 2001, 413),
        (iter([b" " * 1500] * 2), 413),
    ]:
        answer = web.post("/api/generate", content=body)
        assert (answer.status_code, list(answer.json())) == (status, ["error"])
    for route in ("pull", "push", "create", "copy", "delete", "blobs/sha256:0"):
        for method in ("POST", "DELETE"):
            answer = web.request(method, f"/api/{route}", json={"model": MODEL})
            assert answer.status_code == 404 and "answers only" in answer.json()["error"]
    for header in ({"origin": "http://example.com"}, {"host": "example.com"}):
        assert chat(master, headers=header).status_code == 403
    assert not worker.requests
    assert chat(master, Keep_Alive=0).is_success and "keep_alive" not in str(worker.requests).lower()

    second = coev("llm", "master", "--registry", registry, "--port", 0)
    assert second.returncode == 2 and f"already has a master, at {master.url}" in second.stderr
    taken = coev("llm", "master", "--registry", registry / "other", "--port", httpx.URL(master.url).port)
    assert taken.returncode == 2 and "Address already in use" in taken.stderr


@pytest.mark.parametrize("command", [["master"], ["worker", "--model", MODEL]])
def test_off_loopback_it_will_not_start_without_a_token(command, registry, coev, monkeypatch):
    monkeypatch.setattr("socket.create_server", lambda *given, **more: pytest.fail("it tried to listen"))
    refused = coev("llm", *command, "--registry", registry, "--host", "0.0.0.0")
    assert refused.returncode == 2 and "needs a token" in refused.stderr


def test_a_job_finds_the_master_and_its_token_in_the_registry_and_follows_a_new_master(
    start_master, registry, scripted, coev, pool
):
    assert "no master is registered" in coev("eval", spec(registry=registry), "gold").stderr
    (registry / "token").write_bytes(b"\xef\xbb\xbfsesame\r\n")
    waiting = pool.submit(load_agent, spec(registry=registry, wait=60, cache="off"))
    worker = scripted(answer=first_choice).register(registry)
    master = start_master()
    for headers in ({}, {"authorization": "Bearer sesam"}):
        assert chat(master, headers=headers).status_code == 401
    agent = waiting.result()
    agent.act(openings(1))
    assert worker.headers[0]["authorization"] == "Bearer sesame"

    master.terminate(), master.wait()
    moves = pool.submit(agent.act, openings(2))
    start_master()
    assert len(moves.result()) == 2 and agent.usage()["fallbacks"] == 0
    assert json.loads(coev("llm", "status", "--registry", registry).stdout)["answered"] == 2
