"""The two ways to a model: Ollama's client, and Hugging Face's, which also reaches OpenAI-style servers."""

import json
import os
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import httpx
import ollama

from coev.llm.client.dialect import Dialect
from coev.llm.client.errors import Outage, TooLong, error_from, reason_in
from coev.llm.options import LlmOptions
from coev.llm.prompts.questions import Question, Reply
from coev.llm.server.registry import bearer, find_master, find_token, full_name
from coev.support.errors import CoevError
from coev.support.optional import require

Messages = list[dict[str, str]]


class Client(ABC):
    where: str
    weights: str = ""  # Tells two models of one name apart, as far as the server can.
    former_weights: str = ""  # What an earlier release stored in its place: the server's whole list of models.

    def __init__(self, options: LlmOptions) -> None:
        self._options = options

    @abstractmethod
    async def connect(self) -> None:
        """Find the server, and make sure of the model."""

    @abstractmethod
    async def chat(self, question: Question, messages: Messages, max_tokens: int) -> Reply: ...

    def _unreachable(self, error: BaseException) -> Outage:
        return Outage(f"cannot reach {self.where} ({str(error) or type(error).__name__})")


class OllamaClient(Client):
    where = ""

    def __init__(self, options: LlmOptions) -> None:
        super().__init__(options)
        self._dialect = Dialect("format")

    async def connect(self) -> None:
        options = self._options
        try:
            host = find_master(options.registry) if options.registry else options.host
        except CoevError as error:
            raise Outage(str(error)) from None
        host = host or os.environ.get("OLLAMA_HOST") or "http://127.0.0.1:11434"
        if host != self.where:
            self.where = host
            with self._translated():
                self._client = ollama.AsyncClient(
                    host,
                    headers=bearer(find_token(options.registry)),
                    timeout=httpx.Timeout(None, connect=5),
                    limits=httpx.Limits(max_connections=None, keepalive_expiry=2),
                    trust_env=not options.registry,  # A cluster's proxy is for the world outside it.
                    auth=_forbid_truncation,
                    event_hooks={"response": [self._raise_for_status]},
                )
        with self._translated():
            served = {full_name(model.model or ""): model.digest for model in (await self._client.list()).models}
        if full_name(options.model) not in served:
            cure = "start a worker for it" if options.registry else f"run `ollama pull {options.model}`"
            raise Outage(f'{host} has no model "{options.model}" (it has {", ".join(served) or "none"}); {cure}')
        self.weights = served[full_name(options.model)] or ""

    async def chat(self, question: Question, messages: Messages, max_tokens: int) -> Reply:
        options = self._options
        sampling = {"temperature": options.temperature, "seed": question.seed}
        with self._dialect.attempt() as form, self._translated():
            formats: dict[str, Any] = {"schema": question.schema(), "json": "json", "none": None}
            response = await self._client.chat(
                options.model,
                messages,
                think=options.think,
                format=formats[form["format"]],
                options=sampling | {"num_predict": max_tokens, "num_ctx": options.context},
            )
        if (response.prompt_eval_count or 0) >= options.context - 1:  # An older Ollama cuts it whatever it is told.
            raise self._prompt_too_long()
        return Reply(response.message.content or "", response.message.thinking or "", response.done_reason == "length")

    async def _raise_for_status(self, response: httpx.Response) -> None:
        """Ollama's own error leaves out the headers, and so Retry-After."""
        if response.is_error:
            await response.aread()
            error = error_from(response, self.where)
            raise self._prompt_too_long() if isinstance(error, TooLong) and error.room == 0 else error

    def _prompt_too_long(self) -> TooLong:
        return TooLong(f"the prompt does not fit in a context of {self._options.context} tokens; raise `context`", 0)

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except CoevError:
            raise
        except ConnectionError:
            raise Outage(f"cannot reach {self.where}; is Ollama or a master running there?") from None
        except httpx.HTTPError as error:
            raise self._unreachable(error) from None
        except (ollama.ResponseError, ValueError, TypeError, RecursionError, httpx.InvalidURL):
            raise Outage(f"{self.where} does not answer as Ollama does; an OpenAI-style server needs api=hf") from None


def _forbid_truncation(request: httpx.Request) -> httpx.Request:
    """Left alone, Ollama silently drops the start of a prompt to make room. Its client cannot tell it not to."""
    if request.method != "POST":
        return request
    body = json.loads(request.content) | {"truncate": False, "shift": False}
    del request.headers["content-length"]
    return httpx.Request("POST", request.url, headers=request.headers, json=body, extensions=request.extensions)


class _Unrecognised(str):
    """Equal to nothing, but the same in JSON.

    Given a URL, Hugging Face's client rewrites a format of type `json_schema` into TGI's old dialect, in which
    llama.cpp and vLLM see no schema at all. This gets the OpenAI form past it.
    """

    __hash__ = str.__hash__

    def __eq__(self, other: object) -> bool:
        return False


class HuggingFaceClient(Client):
    def __init__(self, options: LlmOptions) -> None:
        super().__init__(options)
        self._hub = require("huggingface_hub", "llm:api=hf")
        self._token = find_token(None)
        self._dialect = Dialect()
        host = options.host
        self._url = host and (host if "://" in host else f"http://{host}").removesuffix("/v1")
        self.where = self._url or "Hugging Face's inference providers"
        if not (self._url or self._token or self._hub.get_token()):
            raise CoevError(f"{self.where} need a token; run `hf auth login`, or give the `host` of your own server")
        # Left without a key, the client would send the user's Hugging Face token to any host.
        key = self._token or ("none" if self._url else None)
        self._client = self._hub.AsyncInferenceClient(base_url=self._url, api_key=key)

    async def connect(self) -> None:
        if not self._url:
            return
        try:
            async with httpx.AsyncClient(headers=bearer(self._token)) as web:
                response = await web.get(f"{self._url}/v1/models")
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise self._unreachable(error) from None
        if response.is_error and response.status_code != 404:  # Not every server lists its models.
            raise error_from(response, self.where)
        try:
            listed = sorted(model["id"] for model in response.json()["data"])
            self.former_weights = " ".join(listed)
        except (ValueError, LookupError, TypeError, RecursionError):
            listed = []
        wanted = self._options.model
        named = [wanted] if wanted in listed else [name for name in listed if full_name(name) == full_name(wanted)]
        # A server with one model, such as llama.cpp, answers to any name, and lists the file that it has loaded.
        self.weights = named[0] if named else listed[0] if len(listed) == 1 else self._url

    async def chat(self, question: Question, messages: Messages, max_tokens: int) -> Reply:
        with self._dialect.attempt() as form, self._translated():
            response = await self._client.chat_completion(
                _without_system(messages) if form["system"] == "none" else messages,
                model=self._options.model,
                **self._parameters(question, max_tokens, form),
            )
            if not response.choices:
                raise ValueError(reason_in(response.get("error"))[:300] or "it has no choices")
            message, ending = response.choices[0].message, response.choices[0].finish_reason
            thinking = message.get("reasoning") or message.get("reasoning_content")
            thinking = _text(thinking, "text") or _text(message.content, "thinking")
            return Reply(_text(message.content, "text"), thinking, ending == "length")

    def _parameters(self, question: Question, max_tokens: int, form: dict[str, str]) -> dict[str, Any]:
        options = self._options
        schema = {"name": question.field, "schema": question.schema(), "strict": True}
        formats = {
            "schema": {"type": _Unrecognised("json_schema"), "json_schema": schema},
            "json": {"type": "json_object"},
            "none": None,
        }
        extra: dict[str, Any] = {} if form["limit"] == "none" else {form["limit"]: max_tokens}
        if isinstance(options.think, str):
            extra["reasoning_effort"] = options.think
        elif options.think is not None:
            extra["chat_template_kwargs"] = {"enable_thinking": options.think}
        sampling = {"temperature": options.temperature, "seed": question.seed}
        sent = {name: value for name, value in sampling.items() if form[name] == "sent"}
        return sent | {"response_format": formats[form["format"]], "extra_body": extra}

    @contextmanager
    def _translated(self) -> Iterator[None]:
        errors = self._hub.errors
        try:
            yield
        except errors.HfHubHTTPError as error:
            raise error_from(error.response, self.where) from None
        except errors.HTTPError as error:
            raise self._unreachable(error) from None
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            # The client itself fails on an error whose JSON is not the object that it expects.
            if (response := getattr(error.__context__, "response", None)) is not None:
                raise error_from(response, self.where) from None
            raise Outage(f"{self.where} sent no chat completion ({error})") from None


def _without_system(messages: Messages) -> Messages:
    if messages[0]["role"] != "system":
        return messages
    opening = "\n\n".join(message["content"] for message in messages[:2])
    return [{"role": "user", "content": opening}, *messages[2:]]


def _text(content: Any, kind: str) -> str:
    """Content is a string, which is of the kind `text`, or a list of parts that each name their kind."""
    if isinstance(content, list):
        return "".join(_text(part, kind) for part in content)
    if isinstance(content, dict):
        return _text(content.get(kind), "text") if content.get("type", kind) in (kind, f"output_{kind}") else ""
    return content if isinstance(content, str) and kind == "text" else ""


def make_client(options: LlmOptions) -> Client:
    return OllamaClient(options) if options.api == "ollama" else HuggingFaceClient(options)
