"""The page, and the routes under /api that it calls. They are private to it, and may change in any release.

Every handler is a coroutine, so tables need no locks. Only an agent's thinking and the coach's leave the event loop.
"""

import logging
import re
import secrets
import sqlite3
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Annotated, Any, TypeAlias, TypeVar

from anyio import CapacityLimiter
from fastapi import FastAPI, Request, Response
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel, Field, StrictInt, ValidationError
from pydantic_core import to_json
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from coev.gin_rummy.engine.actions import NUM_ACTIONS
from coev.support.errors import CoevError
from coev.support.settings import explain
from coev.web.batcher import Batcher
from coev.web.history import beaten, history
from coev.web.messages import FRIEND, Json, summary
from coev.web.refusals import RefusalError
from coev.web.reviews import Reviews
from coev.web.room import MOST_IN_MEMORY, Room
from coev.web.rules import Rules
from coev.web.store import HandKey
from coev.web.table import Table

LARGEST_REQUEST = 1024  # Bytes of body.
_COOKIE = "coev-browser-1"
_COOKIE_SECONDS = 400 * 24 * 3600  # The most that browsers allow. Each visit to the lobby renews it.
_FIRST_WAIT, _LONG_WAIT = 1.0, 20.0  # Seconds that a request is held for a move, before the page has to ask again.

_Handler: TypeAlias = Callable[[Request], Awaitable[Json]]
_Body = TypeVar("_Body", bound=BaseModel)
_log = logging.getLogger(__name__)


class NewTable(BaseModel, extra="forbid"):
    rules: Rules = Rules()
    opponent: str
    player: str | None = None
    """An agent for the person's seat, which makes the table one to watch."""
    seed: Annotated[int, Field(ge=0, lt=2**63)] | None = None


class Nothing(BaseModel):
    """A request still needs a body, to show that it comes from the page."""


class AtStep(BaseModel, extra="forbid"):
    step: StrictInt


class Action(AtStep):
    action: Annotated[StrictInt, Field(ge=0, lt=NUM_ACTIONS)]


def build_app(room: Room) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=LARGEST_REQUEST)
    threads = CapacityLimiter(MOST_IN_MEMORY)  # One for each table, so that no thinker waits for another.
    reviews, batcher = Reviews(room), Batcher()

    def route(method: str, path: str, renews: bool = False) -> Callable[[_Handler], None]:
        """One that `renews` gives the browser a token, if it has none, and sets its cookie."""

        def add(handler: _Handler) -> None:
            async def answer(request: Request) -> Response:
                token = request.cookies.get(_COOKIE, "")
                request.state.browser = token if re.fullmatch(r"[0-9a-f]{32}", token) else secrets.token_hex(16)
                response = _reply(await handler(request))
                if renews:
                    response.set_cookie(
                        _COOKIE, request.state.browser, _COOKIE_SECONDS, httponly=True, samesite="strict"
                    )
                return response

            # Plain routes: FastAPI's own would spend longer on filling in arguments than the engine does on a move.
            app.add_route(f"/api/{path}", answer, [method])

        return add

    def seated(request: Request) -> tuple[Table, int]:
        return room.find(request.state.browser, request.path_params["table"])

    async def state(request: Request) -> Json:
        table, seat = seated(request)
        return table.state(seat)

    route("GET", "tables/{table}")(state)

    @route("POST", "tables/{table}/move")
    async def move(request: Request) -> Json:
        body = await _read(request, Action)
        table, seat = seated(request)
        table.move(seat, body.step, body.action)
        return table.state(seat)

    @route("POST", "tables/{table}/advance")
    async def advance(request: Request) -> Json:
        body = await _read(request, AtStep)
        table, _ = seated(request)
        await table.advance(body.step, threads, batcher)
        await table.wait(body.step, _FIRST_WAIT)
        return await state(request)

    @route("GET", "tables/{table}/advice")
    async def advice(request: Request) -> Json:
        table, seat = seated(request)
        return await table.advice(seat, batcher)

    @route("GET", "tables/{table}/after/{step:int}")
    async def wait(request: Request) -> Json:
        await seated(request)[0].wait(request.path_params["step"], _LONG_WAIT)
        return await state(request)

    @route("POST", "tables/{table}/hands/{number:int}/next")
    async def deal(request: Request) -> Json:
        await _read(request, Nothing)
        table, seat = seated(request)
        table.deal(seat, request.path_params["number"])
        return table.state(seat)

    @route("POST", "tables/{table}/stop")
    async def stop(request: Request) -> Json:
        await _read(request, Nothing)
        seated(request)[0].stop()
        return await state(request)

    @route("POST", "tables/{table}/give-up")
    async def give_up(request: Request) -> Json:
        await _read(request, Nothing)
        table, seat = seated(request)
        table.give_up(seat, True)
        return table.state(seat)

    @route("POST", "tables/{table}/carry-on")
    async def carry_on(request: Request) -> Json:
        await _read(request, Nothing)
        table, seat = seated(request)
        table.give_up(seat, False)
        return table.state(seat)

    @route("POST", "tables/{table}/rematch")
    async def rematch(request: Request) -> Json:
        await _read(request, Nothing)
        table, seat = room.rematch(request.state.browser, request.path_params["table"])
        return table.state(seat)

    @route("POST", "tables/{table}/join", renews=True)
    async def join(request: Request) -> Json:
        await _read(request, Nothing)
        table, seat = room.join(request.state.browser, request.path_params["table"])
        return table.state(seat)

    @route("GET", "tables/{table}/hands/{number:int}")
    async def review(request: Request) -> Json:
        table, seat = seated(request)
        return await reviews.review(table, request.path_params["number"], seat)

    @route("POST", "tables/{table}/hands/{number:int}/retry")
    async def retry(request: Request) -> Json:
        body = await _read(request, Action)  # Its step is the move's place in the hand.
        table, seat = seated(request)
        key = HandKey(table.record.id, request.path_params["number"], seat)
        return await reviews.retry(table, key, body.step, body.action)

    @route("POST", "tables", renews=True)
    async def open_table(request: Request) -> Json:
        body = await _read(request, NewTable)
        ladder, for_two = room.ladders[body.rules.game], body.opponent == FRIEND.id
        if for_two and (body.player is not None or body.seed is not None):
            raise CoevError("a table for two takes no agent, and no seed, which would give away the cards")
        player = None if body.player is None else ladder.find(body.player).player
        agents = player, None if for_two else ladder.find(body.opponent).player
        return room.open(request.state.browser, body.rules, agents, body.seed).state(0)

    @route("GET", "lobby", renews=True)
    async def lobby(request: Request) -> Json:
        browser = request.state.browser
        tables = room.store.tables_of(browser, in_play=False)
        return {
            "ladders": {name: ladder.describe() for name, ladder in room.ladders.items()},
            "tables": [summary(one, one.browsers.index(browser)) for one in tables if one.in_play],
            "beaten": beaten(tables),
        }

    @route("GET", "history/{page:int}")
    async def past(request: Request) -> Json:
        return history(room.store, request.state.browser, request.path_params["page"])

    @route("GET", "mistake")
    async def mistake(request: Request) -> Json:
        return reviews.next_mistake(request.state.browser)

    @app.exception_handler(CoevError)
    async def refuse(request: Request, error: CoevError) -> Response:
        return _reply({"error": str(error)}, error.status if isinstance(error, RefusalError) else 422)

    @app.exception_handler(sqlite3.Error)
    async def unstored(request: Request, error: sqlite3.Error) -> Response:
        _log.error("the games' file: %s", error)
        return _reply({"error": f"the server cannot use the file that holds its games: {error}"}, 503)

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


def _reply(content: Json, status: int = 200) -> Response:
    return Response(to_json(content), status, {"Cache-Control": "no-store"}, "application/json")
