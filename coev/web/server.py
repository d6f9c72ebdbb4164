"""The HTTP server around the routes."""

import socket

import uvicorn

from coev.web.room import Room
from coev.web.routes import build_app

_GRACE_SECONDS = 5  # Enough for an analysis to end.


class WebServer(uvicorn.Server):
    def __init__(self, room: Room) -> None:
        config = uvicorn.Config(
            build_app(room),
            loop="asyncio",  # uvloop accepts one connection a turn, so under load a new one waits for half a second.
            log_level="warning",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=_GRACE_SECONDS,
        )
        super().__init__(config)
        self._room = room

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._room.wake()  # Or each browser that waits for a move would hold it up, and end in a traceback.
        await super().shutdown(sockets)
