"""The part of Ollama's HTTP API that talks to a model, in front of a router. Nothing else is forwarded."""

import asyncio
import hmac
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any
from urllib.parse import urlsplit

from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse, PlainTextResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

from coev.llm.server.registry import TOKEN_VARIABLE, is_loopback
from coev.llm.server.router import Router
from coev.llm.server.worker_pool import ApiError
from coev.support.settings import lower_keys


def make_gateway(router: Router, token: str | None, most_bytes: int, options: dict[str, Any] | None = None) -> FastAPI:
    """`options` replace those of each request."""

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        async with router.pool.watched():
            yield

    async def ask(request: Request) -> Response:
        _authorize(request, token)
        asked = _parse(await _read_body(request, most_bytes))
        return _RoutedResponse(router, request.url.path, asked | {"options": asked["options"] | (options or {})})

    async def tags(request: Request) -> Response:
        _authorize(request, token)
        return JSONResponse({"models": list({w.model: w.listing for w in router.pool.healthy()}.values())})

    async def statistics(request: Request) -> Response:
        _authorize(request, token)
        return JSONResponse(router.statistics())

    async def greet(request: Request) -> Response:
        _authorize(request, token)
        return PlainTextResponse("Ollama is running")

    async def refuse(request: Request, error: Exception) -> Response:
        if isinstance(error, HTTPException):
            served = "POST /api/chat, POST /api/generate, GET /api/tags and GET /stats"
            return JSONResponse({"error": f"this server answers only {served}"}, error.status_code)
        return JSONResponse({"error": str(error)}, error.status if isinstance(error, ApiError) else 400)

    app = FastAPI(lifespan=lifespan, openapi_url=None, redirect_slashes=False)
    for path in ("/api/chat", "/api/generate"):
        app.add_route(path, ask, ["POST"])
    for path, handler in {"/api/tags": tags, "/stats": statistics, "/": greet}.items():
        app.add_route(path, handler, ["GET"])
    for kind in (ApiError, HTTPException, ClientDisconnect):
        app.add_exception_handler(kind, refuse)
    return app


def _authorize(request: Request, token: str | None) -> None:
    if token:
        if not hmac.compare_digest(request.headers.get("authorization", "").encode(), f"Bearer {token}".encode()):
            raise ApiError(401, "this server needs its token, as `Authorization: Bearer TOKEN`")
        return
    # A web page can make a browser call loopback, but not under a loopback name and origin.
    for address in (f"//{request.headers.get('host', 'localhost')}", request.headers.get("origin", "//localhost")):
        try:
            local = is_loopback(urlsplit(address).hostname or "")
        except ValueError:
            local = False
        if not local:
            raise ApiError(403, f"without a token this server answers only this machine; set {TOKEN_VARIABLE}")


async def _read_body(request: Request, most_bytes: int) -> bytes:
    too_large = ApiError(413, f"the request is larger than this server's limit of {most_bytes:,} bytes")
    if int(request.headers.get("content-length", 0)) > most_bytes:
        raise too_large
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > most_bytes:
            raise too_large
    return bytes(body)


def _parse(body: bytes) -> dict[str, Any]:
    """Names are lowered because Ollama reads them in any letter case."""
    try:
        given = json.loads(body)
        json.dumps(given, allow_nan=False, ensure_ascii=False).encode()  # Python reads more than it can pass on.
        asked = lower_keys(given) if isinstance(given, dict) else {}
    except (ValueError, RecursionError) as error:
        raise ApiError(400, f"the request is not valid JSON: {error}") from None
    asked = {"stream": True, "options": {}} | {name: value for name, value in asked.items() if value is not None}
    asked.pop("keep_alive", None)  # It could unload a model that others are using.
    if not asked.get("model"):
        raise ApiError(400, "model is required")
    for name, kind, words in (
        ("model", str, "text"),
        ("stream", bool, "true or false"),
        ("options", dict, "an object"),
    ):
        if not isinstance(asked[name], kind):
            raise ApiError(400, f"{name} must be {words}")
    return asked


class _RoutedResponse(Response):
    """Its status waits for the first words, and a caller that hangs up gives up its place."""

    def __init__(self, router: Router, route: str, request: dict[str, Any]) -> None:
        super().__init__()
        self._router, self._route, self._request = router, route, request

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answering, hang_up = asyncio.ensure_future(self._answer(scope, receive, send)), asyncio.ensure_future(receive())
        try:
            await asyncio.wait([answering, hang_up], return_when=asyncio.FIRST_COMPLETED)
            if answering.done():
                answering.result()
        finally:
            answering.cancel()
            hang_up.cancel()

    async def _answer(self, scope: Scope, receive: Receive, send: Send) -> None:
        begun, last, retry = False, b"", {}
        try:
            with self._router.reply(self._route, self._request) as reply:
                async for part in reply.read():
                    if not self._request["stream"]:
                        last = _line(part)
                        continue
                    if not begun:
                        headers = [(b"content-type", b"application/x-ndjson")]
                        await send({"type": "http.response.start", "status": 200, "headers": headers})
                        begun = True
                    await send({"type": "http.response.body", "body": _line(part), "more_body": True})
            status = 200
        except ApiError as error:
            status, last = error.status, _line({"error": str(error)})
            retry = {"retry-after": error.retry_after} if error.retry_after else {}
        if begun:
            await send({"type": "http.response.body", "body": last})
        else:
            await Response(last, status, retry, media_type="application/json")(scope, receive, send)


def _line(part: dict[str, Any]) -> bytes:
    return json.dumps(part).encode() + b"\n"
