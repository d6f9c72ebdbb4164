"""The page, and the routes under /api that it calls. They are private to it, and may change in any release.

Every handler is a coroutine, so tables need no locks. Only an agent's thinking leaves the event loop.
"""

import json
import re
import secrets
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias, TypeVar

from anyio import CapacityLimiter
from fastapi import FastAPI, Request, Response
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel, Field, StrictInt, ValidationError
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from coev.gin_rummy.engine.actions import NUM_ACTIONS
from coev.support.errors import CoevError
from coev.support.settings import explain
from coev.web.ladder import Ladder
from coev.web.messages import Json
from coev.web.refusals import RefusalError
from coev.web.room import MOST_TABLES, Room
from coev.web.table import Table

LARGEST_REQUEST = 1024  # Bytes of body.
_COOKIE = "coev-browser-1"
_COOKIE_SECONDS = 30 * 24 * 3600

_Handler: TypeAlias = Callable[[Request], Awaitable[Response]]
_Body = TypeVar("_Body", bound=BaseModel)


class NewTable(BaseModel, extra="forbid"):
    rules: Literal["gin-standard", "gin"] = "gin-standard"
    opponent: str
    player: str | None = None
    """An agent for the person's seat, which makes the table one to watch."""
    seed: Annotated[int, Field(ge=0, lt=2**63)] | None = None


class AtStep(BaseModel, extra="forbid"):
    step: StrictInt


class Action(AtStep):
    action: Annotated[StrictInt, Field(ge=0, lt=NUM_ACTIONS)]


def build_app(ladders: dict[str, Ladder], room: Room) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=LARGEST_REQUEST)
    threads = CapacityLimiter(MOST_TABLES)  # One for each table, so that no thinker waits for another.

    def route(method: str, path: str) -> Callable[[_Handler], None]:
        # Plain routes: FastAPI's own would spend longer on filling in arguments than the engine does on a move.
        return lambda handler: app.add_route(f"/api/{path}", handler, [method])

    def table_of(request: Request) -> Table:
        return room.find(_browser(request), request.path_params["table"])

    @route("POST", "tables/{table}/move")
    async def move(request: Request) -> Response:
        body = await _read(request, Action)
        table = table_of(request)
        table.move(body.step, body.action)
        return _reply(table.state())

    @route("POST", "tables/{table}/advance")
    async def advance(request: Request) -> Response:
        body = await _read(request, AtStep)
        table = table_of(request)
        await table.advance(body.step, threads)
        return _reply(table.state())

    @route("POST", "tables/{table}/wait")
    async def wait(request: Request) -> Response:
        table = table_of(request)
        await table.wait()
        return _reply(table.state())

    @route("POST", "tables/{table}/deal")
    async def deal(request: Request) -> Response:
        body = await _read(request, AtStep)
        table = table_of(request)
        table.deal(body.step)
        return _reply(table.state())

    @route("GET", "tables/{table}")
    async def state(request: Request) -> Response:
        return _reply(table_of(request).state())

    @route("GET", "tables/{table}/advice")
    async def advice(request: Request) -> Response:
        return _reply(table_of(request).advice())

    @route("GET", "tables/{table}/review")
    async def review(request: Request) -> Response:
        return _reply(table_of(request).review())

    @route("DELETE", "tables/{table}")
    async def close(request: Request) -> Response:
        room.close(_browser(request), request.path_params["table"])
        return _reply({})

    @route("POST", "tables")
    async def open_table(request: Request) -> Response:
        body = await _read(request, NewTable)
        ladder, browser = ladders[body.rules], _browser(request) or secrets.token_hex(16)
        player = None if body.player is None else ladder.find(body.player)
        table = Table(ladder, [player, ladder.find(body.opponent)], body.seed)
        room.add(browser, table)
        response = _reply(table.state())
        response.set_cookie(_COOKIE, browser, max_age=_COOKIE_SECONDS, httponly=True, samesite="strict")
        return response

    @route("GET", "lobby")
    async def lobby(request: Request) -> Response:
        tables = [table.summary() for table in reversed(room.tables_of(_browser(request))) if not table.finished]
        return _reply({"ladders": {name: ladder.describe() for name, ladder in ladders.items()}, "tables": tables})

    @app.exception_handler(CoevError)
    async def refuse(request: Request, error: CoevError) -> Response:
        return _reply({"error": str(error)}, error.status if isinstance(error, RefusalError) else 422)

    app.mount("/", _Page(directory=Path(__file__).parent / "static", html=True))
    return app


class _Page(StaticFiles):
    def file_response(self, *arguments: Any, **options: Any) -> Response:
        response = super().file_response(*arguments, **options)
        response.headers["Cache-Control"] = "no-cache"  # Or an upgrade would leave old modules beside new ones.
        return response


async def _read(request: Request, model: type[_Body]) -> _Body:
    if not request.headers.get("content-type", "").startswith("application/json"):
        raise CoevError("send application/json")  # Which a form on another site cannot.
    try:
        return model.model_validate_json(await request.body())
    except ValidationError as error:
        raise CoevError(explain(error)) from None


def _browser(request: Request) -> str:
    """The token that owns this browser's tables, or nothing if it has none yet."""
    token = request.cookies.get(_COOKIE, "")
    return token if re.fullmatch(r"[0-9a-f]{32}", token) else ""


def _reply(content: Json, status: int = 200) -> Response:
    return Response(json.dumps(content), status, {"Cache-Control": "no-store"}, "application/json")
