"""The options of the `llm` agent. docs/llm.md and docs/llm-local.md are their reference."""

import os
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from coev.llm.cache import DEFAULT_SIZE, CacheSize
from coev.support.settings import AnyCase, Count, Device, NonNegative, Positive, Settings, Share, UserPath, Whole

ModelName = Annotated[str, Field(min_length=1)]

DEFAULT_CONTEXT = 8192
SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
_DEFAULT_MODELS = {"ollama": "qwen2.5:7b", "hf": "Qwen/Qwen2.5-7B-Instruct", "local": SMALL_MODEL}
_FOR_LOCAL = ("adapter", "device", "dtype", "threads")
_FOR_SERVERS = ("host", "registry", "wait", "think", "max_tokens", "context", "concurrency", "timeout", "retries")


class LlmOptions(Settings):
    api: Annotated[Literal["ollama", "hf", "local"], AnyCase] = "ollama"
    model: ModelName
    host: str | None = None
    registry: UserPath | None = None
    """The folder in which a master gives its address."""
    wait: NonNegative = 0.0
    """Seconds to wait for a server that has the model, at the start and after losing it, or for one that is busy."""

    adapter: UserPath | None = None
    device: Device = "auto"
    dtype: Annotated[Literal["float32", "bfloat16"] | None, AnyCase] = None
    threads: Annotated[Count, Field(le=1024)] | None = None

    prompt: Annotated[Literal["full", "compact"], AnyCase] = "full"
    playbook: UserPath | None = None
    template: UserPath | None = None
    describe: str | None = None
    """`module:function` or `file.py:function`, which puts an observation into words."""
    reasoning: Annotated[Whole, Field(le=1500)] = 600
    """The most characters of reasoning before the move. llama.cpp refuses a grammar that counts much further."""
    temperature: NonNegative = 0.0
    think: Annotated[Literal["low", "medium", "high"] | bool | None, AnyCase] = None
    max_tokens: Count = 1536
    context: Count = DEFAULT_CONTEXT

    concurrency: Annotated[Count, Field(le=1024)] = 32
    timeout: Positive = 300.0
    """Seconds for one answer, with its retries and its time in the server's queue."""
    retries: Annotated[Whole, Field(le=10)] = 2
    max_fallback_rate: Share = 0.1

    cache: str | None = None
    """A folder, or `off`. By default it is in the user's cache folder."""
    cache_size: CacheSize = DEFAULT_SIZE
    transcript: UserPath | None = None

    @classmethod
    def _with_defaults(cls, table: dict[str, Any]) -> dict[str, Any]:
        api = str(table.get("api")).strip().lower()
        defaults: dict[str, Any] = {"model": _DEFAULT_MODELS.get(api, _DEFAULT_MODELS["ollama"])}
        if api == "local":
            defaults |= {"reasoning": 0, "prompt": "full" if table.get("template") else "compact"}
            if os.path.isdir(folder := os.path.expanduser(str(table.get("model")))):  # noqa: PTH111, PTH112
                table = table | {"model": os.path.realpath(folder)}
        return defaults | table

    @field_validator("host")
    @classmethod
    def _is_an_address(cls, host: str | None) -> str | None:
        if host is None:
            return None
        address = urlsplit(host if "://" in host else f"http://{host}")
        if address.username or address.password:
            raise ValueError("results record the host, so put its secret in the variable COEV_LLM_TOKEN")
        if address.scheme not in ("http", "https") or not address.hostname or address.port == 0:
            raise ValueError(f'expected an address such as http://127.0.0.1:11434, not "{host}"')
        return address.geturl().rstrip("/") if "://" in host else host

    @model_validator(mode="after")
    def _can_work(self) -> Self:
        if self.registry and (self.host or self.api != "ollama"):
            raise ValueError("a registry leads to a master, which speaks Ollama's API, so it takes no `host` or `api`")
        given = [name for name in _FOR_SERVERS if getattr(self, name) != type(self).model_fields[name].default]
        if self.api == "local" and (given := given + ["reasoning"] * bool(self.reasoning)):
            raise ValueError(f"api=local weighs the legal moves in this process, so it takes no `{given[0]}`")
        if self.api != "local" and (given := [name for name in _FOR_LOCAL if name in self.model_fields_set]):
            raise ValueError(f"`{given[0]}` is for api=local")
        if self.prompt == "compact" and self.template:
            raise ValueError("prompt=compact takes no `template`")
        return self
