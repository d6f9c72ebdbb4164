"""The agent against servers that are busy, particular about requests, short of context, or host to many models."""

import json
import shutil
import threading
import time
from pathlib import Path

import pytest
from llm_tools import MODEL, REPOSITORY, TICTACTOE, Http, completion, first_choice, openings, said, spec

from coev import CoevError, load_agent

STORED = Path(__file__).parent / "stored"
MOVE = json.dumps({"reasoning": "It is best.", "move": "top right"})
TOP_RIGHT = 2


def player(server, api="hf", **options):
    options = {"describe": TICTACTOE, "max_fallback_rate": 0, "retries": 0, "cache": "off"} | options
    return load_agent(spec(api=api, host=server.url, **options), "tictactoe")


def play(agent):
    return agent.act(openings(1, "tictactoe"))[0]


def in_turn(*answers):
    """Gives each answer once, and the last ever after."""
    left = list(answers)
    return lambda request: left.pop(0) if len(left) > 1 else left[0]


def rejected(message, status=400, **fields):
    return Http(status, {"error": {"message": message} | fields})


@pytest.mark.parametrize("api", ["ollama", "hf"])
@pytest.mark.parametrize(
    ("status", "headers", "seconds"),
    [
        (429, {"Retry-After": "0.7"}, 0.7),
        (503, {"Retry-After": "Sun, 06 Nov 1994 08:49:38 GMT", "Date": "Sun, 06 Nov 1994 08:49:37 GMT"}, 1),
        (429, {"Retry-After-Ms": "600", "Retry-After": "60"}, 0.6),
        (503, {"Retry-After": "soon"}, 0.25),
    ],
)
def test_a_busy_server_is_left_alone_as_long_as_it_asks(api, status, headers, seconds, scripted):
    times, answer = [], in_turn(Http(status, headers=headers), completion(MOVE) | said(MOVE))
    server = scripted(answer=lambda request: times.append(time.monotonic()) or answer(request))
    assert play(player(server, api)) == TOP_RIGHT
    assert len(times) == 2 and seconds <= times[1] - times[0] < 30


def test_wait_outlasts_a_server_that_is_busy_for_longer_than_timeout(scripted, caplog):
    busy = Http(503, headers={"Retry-After": "0.4"})
    assert play(player(scripted(answer=in_turn(busy, busy, busy, said(MOVE))), "ollama", timeout=1, wait=30)) == 2
    assert caplog.text.count("waiting, because") == 1
    with pytest.raises(CoevError, match=r"503: server busy.*beyond timeout=1 and wait=0; raise wait"):
        play(player(scripted(answer=in_turn(busy, busy, busy, said(MOVE))), "ollama", timeout=1))


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (Http(429, headers={"Retry-After": "3600"}), "asked for 3600 s more, beyond timeout=300"),
        (rejected("You exceeded your quota", 429, code="insufficient_quota"), "429: You exceeded your quota$"),
    ],
)
def test_a_wait_that_cannot_help_is_not_begun(answer, cause, scripted):
    server = scripted(answer=lambda request: answer)
    with pytest.raises(CoevError, match=cause):
        play(player(server, retries=2))
    assert len(server.requests) == 1


def test_a_server_that_is_still_loading_its_model_is_waited_for(scripted):
    server = scripted(answer=lambda request: completion(MOVE), listed=rejected("Loading model", 503))
    threading.Timer(0.5, setattr, (server, "listed", [MODEL])).start()
    assert play(player(server)) == TOP_RIGHT


@pytest.mark.parametrize(
    "content",
    [
        [{"type": "text", "text": MOVE[:9]}, {"type": "text", "text": MOVE[9:]}],
        [{"type": "thinking", "thinking": [{"type": "text", "text": '{"move": "top left"}'}]}, MOVE],
        [{"type": "thinking", "thinking": MOVE}],
    ],
)
def test_content_may_come_in_parts(content, scripted):
    assert play(player(scripted(answer=lambda request: completion(content)))) == TOP_RIGHT


def particular(request):
    """Takes almost nothing that is optional, and objects to one thing at a time."""
    if "max_tokens" in request:
        return rejected("Unsupported parameter: 'max_tokens' is not supported. Use 'max_completion_tokens' instead.")
    if "temperature" in request:
        return rejected("Only the default (1) value is supported.", param="temperature")
    if "seed" in request:
        return Http(422, {"detail": [{"loc": ["body", "seed"], "msg": "Extra inputs are not permitted"}]})
    if request["messages"][0]["role"] == "system":
        return Http(400, {"object": "error", "message": "System role not supported"})
    if "response_format" in request:
        return rejected("This response_format type is unavailable now")
    return completion(MOVE)


def test_it_learns_the_form_that_a_server_takes_and_says_what_was_given_up(scripted, caplog):
    server = scripted(answer=particular)
    agent = player(server, temperature=0.5)
    assert agent.act(openings(4, "tictactoe")).tolist() == [TOP_RIGHT] * 4
    assert agent.usage()["calls"] == len(server.requests)
    server.requests.clear()
    assert play(agent) == TOP_RIGHT
    [request] = server.requests
    assert request["max_completion_tokens"] == 1536
    assert all(words in request["messages"][0]["content"] for words in ("playing tic-tac-toe", "Legal moves"))
    assert len(caplog.records) == 5 and "server's own temperature" in caplog.text


@pytest.mark.parametrize(
    ("api", "field", "reason", "plain"),
    [
        ("hf", "response_format", "response_format json_schema is not supported", {"type": "json_object"}),
        ("ollama", "format", "json: cannot unmarshal object into Go struct field ChatRequest.format", "json"),
    ],
)
def test_a_server_with_no_schemas_is_still_asked_for_json(api, field, reason, plain, scripted):
    server = scripted(answer=in_turn(Http(400, {"error": reason}), completion(MOVE) | said(MOVE)))
    assert play(player(server, api)) == TOP_RIGHT and server.requests[1][field] == plain


@pytest.mark.parametrize(
    "body",
    [
        {"error": {"message": "the moon is full"}},
        {"object": "error", "message": "the moon is full"},
        {"error": "Bad Request", "message": "the moon is full"},
        {"detail": "the moon is full"},
        [{"error": {"message": "the moon is full"}}],
        {"why": "the moon is full"},
        "the moon is full",
        b"the moon\nis full",
        {"error": "temperature must be at most 2, as the moon is full"},
    ],
)
def test_any_other_rejection_is_an_error_with_the_servers_reason(body, scripted):
    server = scripted(answer=lambda request: Http(400, body))
    with pytest.raises(CoevError, match=r"answered 400: .*the moon is full"):
        play(player(server, retries=2))
    assert len(server.requests) == 1


COMPLAINTS = [
    "This model's maximum context length is 1000 tokens. However, you requested {total} tokens "
    "({prompt} in the messages, {asked} in the completion).",
    "'max_tokens' or 'max_completion_tokens' is too large: {asked}. This model's maximum context length is 1000 "
    "tokens and your request has {prompt} input tokens.",
    "`inputs` tokens + `max_new_tokens` must be <= 1000.",
]


def with_context_of_1000(complaint, prompt, needed):
    def answer(request):
        asked = request["max_tokens"]
        if prompt + asked > 1000:
            return rejected(complaint.format(total=prompt + asked, prompt=prompt, asked=asked))
        return completion(MOVE) if asked >= needed else completion(MOVE[:9], "length")

    return answer


@pytest.mark.parametrize("complaint", COMPLAINTS)
def test_max_tokens_is_kept_within_the_servers_context(complaint, scripted):
    server = scripted(answer=with_context_of_1000(complaint, prompt=300, needed=550))
    assert play(player(server, max_tokens=400, retries=1)) == TOP_RIGHT
    assert [request["max_tokens"] for request in server.requests] == [400, 800, 700 if "{" in complaint else 600]
    server.answer = with_context_of_1000(complaint, prompt=300, needed=100)
    assert play(player(server)) == TOP_RIGHT

    server.answer = with_context_of_1000(complaint, prompt=300, needed=701)
    play(agent := player(server, max_tokens=400, retries=2, max_fallback_rate=1))
    assert agent.usage()["fallbacks"] == 1
    server.answer = with_context_of_1000(complaint, prompt=1001, needed=1)
    with pytest.raises(CoevError, match=r"answered 400: .*1000"):
        play(player(server, max_fallback_rate=1))


def test_a_reminder_that_does_not_fit_is_a_fallback_and_ollama_is_told_to_cut_nothing(scripted):
    server = scripted(answer=in_turn(said("Hmm."), Http(400, {"error": "the input length exceeds the context length"})))
    play(agent := player(server, "ollama", retries=2, max_fallback_rate=1))
    assert (agent.usage()["calls"], agent.usage()["fallbacks"]) == (2, 1)
    assert (server.requests[0]["truncate"], server.requests[0]["shift"]) == (False, False)


def test_a_models_cache_does_not_depend_on_its_neighbours(scripted, tmp_path):
    server = scripted(answer=lambda request: completion(MOVE))

    def calls(*listed):
        server.listed = listed
        play(agent := player(server, cache=tmp_path))
        return agent.usage()["calls"]

    assert [calls(MODEL, "other"), calls(MODEL), calls("new", MODEL, "other")] == [1, 0, 0]
    # llama.cpp answers to any name, and lists the file that it has loaded.
    assert [calls("first.gguf"), calls("second.gguf"), calls("first.gguf")] == [1, 1, 0]


def first_in_schema(request):
    schema = request["response_format"]["json_schema"]["schema"]
    return completion(first_choice({"format": schema})["message"]["content"])


def test_work_stored_under_a_servers_whole_list_goes_on_and_then_outlives_that_list(
    scripted, coev, tmp_path, monkeypatch
):
    """stored/README.md has the commands with which an earlier release wrote the folder."""
    monkeypatch.chdir(REPOSITORY)
    folder = shutil.copytree(STORED, tmp_path / "stored")
    server, game = scripted(answer=first_in_schema, listed=[MODEL, "other"]), "--game=tictactoe"
    llm = spec(api="hf", host=server.url, describe="llm/describe_tictactoe.py:describe", cache=folder / "cache")
    pairs = ["llm", "pairs", llm, folder / "positions.safetensors", "--out", folder / "pairs.jsonl", game]
    collect = ["llm", "collect", llm, "--against=random", "--save-every=2", "--out", folder / "games.safetensors", game]

    for count in (4, 6):
        before = len(server.requests)
        assert play(load_agent(llm, "tictactoe")) in range(9) and len(server.requests) == before
        assert f"holds {count} model-labelled pairs" in coev(*pairs, "--pairs", count).stdout
        assert len(server.requests) <= before + 2  # A pair may repeat.
        assert f"from {count} games" in coev(*collect, "--games", count).stdout
        server.listed.append("new")
