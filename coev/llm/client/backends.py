"""The two ways to a model: Ollama's client, and Hugging Face's, which also reaches OpenAI-style servers."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import httpx
import ollama
from pydantic import ValidationError

from coev.llm.options import LlmOptions
from coev.llm.prompts.questions import Question, Reply
from coev.llm.server.registry import TOKEN_VARIABLE, bearer, find_master, find_token, full_name
from coev.support.errors import CoevError
from coev.support.optional import require

Messages = list[dict[str, str]]


class Outage(CoevError):
    """The server is away, busy or without the model, all of which may pass."""


class Client(ABC):
    where: str
    weights: str = ""  # Tells two models of one name apart, as far as the server can.

    def __init__(self, options: LlmOptions) -> None:
        self._options = options

    @abstractmethod
    async def connect(self) -> None:
        """Find the server, and make sure of the model."""

    @abstractmethod
    async def chat(self, question: Question, messages: Messages, max_tokens: int) -> Reply: ...

    def _refusal(self, status: int, message: object) -> CoevError:
        hint = f"; set {TOKEN_VARIABLE}" if status in (401, 403) else ""
        text = f"{self.where} answered {status}: {' '.join(str(message).split())[:300]}{hint}"
        return Outage(text) if status in (408, 429) or status >= 500 else CoevError(text)

    def _unreachable(self, error: BaseException) -> Outage:
        return Outage(f"cannot reach {self.where} ({str(error) or type(error).__name__})")


class OllamaClient(Client):
    where = ""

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
        with self._translated():
            response = await self._client.chat(
                options.model,
                messages,
                think=options.think,
                format=question.schema(),
                options=sampling | {"num_predict": max_tokens, "num_ctx": options.context},
            )
        if (response.prompt_eval_count or 0) >= options.context - 1:  # Ollama cuts it to fit, and does not say so.
            raise CoevError(f"the prompt does not fit in a context of {options.context} tokens; raise `context`")
        return Reply(response.message.content or "", response.message.thinking or "", response.done_reason == "length")

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except CoevError:
            raise
        except ollama.ResponseError as error:
            raise self._refusal(error.status_code, error.error) from None
        except ConnectionError:
            raise Outage(f"cannot reach {self.where}; is Ollama or a master running there?") from None
        except httpx.HTTPError as error:
            raise self._unreachable(error) from None
        except (ValidationError, ValueError, TypeError, httpx.InvalidURL):
            raise Outage(f"{self.where} does not answer as Ollama does; an OpenAI-style server needs api=hf") from None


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
            raise self._refusal(response.status_code, response.text)
        try:
            self.weights = " ".join(sorted(model["id"] for model in response.json()["data"]))
        except (ValueError, LookupError, TypeError):
            self.weights = self._url

    async def chat(self, question: Question, messages: Messages, max_tokens: int) -> Reply:
        options, errors = self._options, self._hub.errors
        schema = {"name": question.field, "schema": question.schema(), "strict": True}
        extra: dict[str, Any] = {}
        if isinstance(options.think, str):
            extra["reasoning_effort"] = options.think
        elif options.think is not None:
            extra["chat_template_kwargs"] = {"enable_thinking": options.think}
        try:
            response = await self._client.chat_completion(
                messages,
                model=options.model,
                temperature=options.temperature,
                seed=question.seed,
                max_tokens=max_tokens,
                response_format={"type": _Unrecognised("json_schema"), "json_schema": schema},
                extra_body=extra,
            )
            message, ending = response.choices[0].message, response.choices[0].finish_reason
            thinking = message.get("reasoning") or message.get("reasoning_content")
            return Reply(message.content or "", thinking or "", ending == "length")
        except errors.HfHubHTTPError as error:
            raise self._refusal(error.response.status_code, error.server_message or error) from None
        except errors.HTTPError as error:
            raise self._unreachable(error) from None
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise Outage(f"{self.where} sent no chat completion ({error})") from None


def make_client(options: LlmOptions) -> Client:
    return OllamaClient(options) if options.api == "ollama" else HuggingFaceClient(options)
