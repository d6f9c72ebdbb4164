"""What a model server's error means, and so what to do about it."""

import re
import time
from contextlib import suppress
from datetime import UTC
from email.utils import parsedate_to_datetime
from typing import Any

import httpx
from pydantic_core import from_json

from coev.llm.server.registry import TOKEN_VARIABLE
from coev.support.errors import CoevError

_BUSY = (429, 503, 529)
_REJECTED = (400, 413, 422, 501)
_PROMPT_TOO_LONG = r"input length exceeds the context|exceeds the available context"  # Ollama's words; llama.cpp's.
_TOO_LONG = (
    r"context[ _](length|size|window|limit)|max_model_len|maximum model length|(prompt|input) is too long"
    r"|max_(\w+_)?tokens.*(too (large|big|high)|exceed|less than|greater than the|at most|valid range|[<>]=? ?\d)"
)


class Outage(CoevError):
    """The server is away, failing or without the model, all of which may pass."""


class Busy(Outage):
    """The server asks its caller to come back: after `seconds`, if it says when."""

    def __init__(self, message: str, seconds: float | None) -> None:
        super().__init__(message)
        self.seconds = seconds


class TooLong(CoevError):
    """The prompt and `max_tokens` do not fit together. `room` is the tokens left for a reply, if the server says."""

    def __init__(self, message: str, room: int | None) -> None:
        super().__init__(message)
        self.room = room


class Rejected(CoevError):
    """The server does not take the request as it is written."""

    def __init__(self, message: str, reason: str) -> None:
        super().__init__(message)
        self.reason = reason


def error_from(response: httpx.Response, server: str) -> CoevError:
    status, reason, seconds = response.status_code, _reason(response), _retry_after(response.headers)
    message = f"{server} answered {status}: {reason[:300]}"
    passing = status in (408, 429) or (status >= 500 and status not in _REJECTED)
    if passing and "insufficient_quota" not in response.text:  # OpenAI's 429 for an account with no credit.
        return Busy(message, seconds) if status in _BUSY or seconds is not None else Outage(message)
    if status not in _REJECTED:
        return CoevError(f"{message}; set {TOKEN_VARIABLE}" if status in (401, 403) else message)
    if re.search(_TOO_LONG, reason, re.IGNORECASE):
        return TooLong(message, _room(reason))
    return Rejected(message, reason)


def _reason(response: httpx.Response) -> str:
    try:
        reason = reason_in(from_json(response.content))
    except ValueError:
        reason = ""
    return " ".join((reason or response.text or response.reason_phrase).split())[:2000]


def reason_in(body: Any) -> str:
    """The words of an error in JSON, which every server nests in its own way."""
    if isinstance(body, list):
        return "; ".join(filter(None, map(reason_in, body)))
    if not isinstance(body, dict):
        return body if isinstance(body, str) else ""
    inner = (reason_in(body.get(name)) for name in ("message", "msg", "error", "errors", "detail"))
    reason, parameter = max(inner, key=len), reason_in(body.get("param") or body.get("loc"))
    return f"{parameter}: {reason}" if reason and parameter not in reason else reason


def _room(reason: str) -> int | None:
    if re.search(_PROMPT_TOO_LONG, reason):
        return 0
    context = re.search(r"maximum context length is (\d{1,9})", reason)
    prompt = re.search(r"(?:\(|has )(\d{1,9}) (?:in the messages|input tokens)", reason)
    return int(context[1]) - int(prompt[1]) if context and prompt else None


def _retry_after(headers: httpx.Headers) -> float | None:
    """Seconds. A date is read against the server's own clock, which may not agree with ours."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        if re.fullmatch(r"\d{1,12}(\.\d+)?", told := headers.get(name, "").strip()):
            return float(told) * unit
    then, now = _timestamp(headers.get("retry-after", "")), _timestamp(headers.get("date", ""))
    return None if then is None else max(0.0, then - (now or time.time()))


def _timestamp(date: str) -> float | None:
    with suppress(ValueError, OverflowError):
        moment = parsedate_to_datetime(date)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return None
