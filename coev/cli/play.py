"""`coev play`."""

from pathlib import Path
from typing import Annotated

import typer

_AGENT_HELP = "Offer another opponent: a run folder, llm:model=M,host=URL or any other agent. Repeatable."
_DATA_HELP = "The SQLite file that keeps the games. By default it is in your data folder."


def play_command(
    host: Annotated[str, typer.Option(metavar="H", help="0.0.0.0 lets other machines in.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(metavar="P", min=0, max=65535, help="0 picks a free one.")] = 8000,
    agents: Annotated[list[str] | None, typer.Option("--agent", metavar="SPEC", help=_AGENT_HELP)] = None,
    data: Annotated[Path | None, typer.Option(metavar="FILE", help=_DATA_HELP)] = None,
) -> None:
    """Play Gin Rummy against the agents in a browser, or watch them play each other."""
    from coev.web.serving import serve

    serve(host, port, agents or [], data)
