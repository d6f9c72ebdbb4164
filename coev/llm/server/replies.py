"""Reads what a worker sends, and judges whether it is worth caching."""

from collections.abc import AsyncGenerator
from typing import Any

import aiohttp
from jsonschema.validators import validator_for
from pydantic_core import from_json  # Unlike json.loads, it refuses deep nesting with a ValueError.
from referencing import Registry

Part = dict[str, Any]  # One line of a streamed reply, or the whole of another.


async def read_parts(response: aiohttp.ClientResponse, route: str, stream: bool) -> AsyncGenerator[Part, None]:
    """Raises a `ValueError` in place of a part that Ollama would not send, or if the last part never comes."""
    async for line in _lines(response, stream):
        part = from_json(line, allow_inf_nan=False)
        if not isinstance(part, dict) or part.get("error"):
            raise ValueError(error_in(line))
        done = part.get("done") is True
        if _text(part, route) is None:
            raise ValueError(f"it does not answer as Ollama does: {line[:80].decode(errors='replace').strip()}")
        if done or stream:
            yield part
        if done:
            return
    raise ValueError("its reply ended early")


def error_in(body: bytes) -> str:
    try:
        return str(from_json(body)["error"])
    except (ValueError, LookupError, TypeError):
        return body.decode(errors="replace")[:300]


def is_cacheable(parts: Any, route: str, request: dict[str, Any]) -> bool:
    """Whether a reply ran to its end, says something, and has the format that was asked for."""
    if not (isinstance(parts, list) and parts and all(isinstance(part, dict) for part in parts)):
        return False
    text = "".join(_text(part, route) or "" for part in parts)
    return bool(text.strip()) and parts[-1].get("done_reason") == "stop" and _has_format(text, request.get("format"))


async def _lines(response: aiohttp.ClientResponse, stream: bool) -> AsyncGenerator[bytes, None]:
    """aiohttp's own lines have a limit, which the last of a long reply can pass."""
    rest = b""
    async for chunk in response.content.iter_any():
        *lines, rest = (rest + chunk).split(b"\n") if stream else [rest + chunk]
        for line in filter(bytes.strip, lines):
            yield line
    if rest.strip():
        yield rest


def _text(part: Part, route: str) -> str | None:
    match route, part:
        case ("/api/chat", {"message": {"content": str(text)}}) | ("/api/generate", {"response": str(text)}):
            return text
    return None


def _has_format(text: str, wanted: Any) -> bool:
    if not wanted:
        return True
    schema = wanted if isinstance(wanted, dict) else {}
    try:
        # With a registry of its own, the validator fetches no URL that a schema refers to.
        return validator_for(schema)(schema, registry=Registry()).is_valid(from_json(text, allow_inf_nan=False))
    except Exception:  # The schema is the caller's, and a malformed one can raise anything.
        return False
