"""`coev serve`."""

import io
import sys
from contextlib import redirect_stdout
from functools import partial
from typing import Annotated

import typer

from coev.cli.options import AGENT_HELP, GAME_HELP
from coev.support.errors import CoevError


def serve_command(
    agent: Annotated[str, typer.Argument(metavar="AGENT", help=AGENT_HELP)],
    game: Annotated[str, typer.Option(help=GAME_HELP)] = "gin",
) -> None:
    """Play as AGENT for another program, in the line protocol, on standard input and output."""
    from coev.games.registry import load_game
    from coev.roster.player import load_fair_agent
    from coev.roster.serving import serve

    say, lines = partial(print, file=sys.stdout, flush=True), io.TextIOWrapper(sys.stdin.buffer, "utf-8-sig", "replace")
    try:
        with redirect_stdout(sys.stderr):  # A user's env or agent may print.
            rules = load_game(game)
            serve(load_fair_agent(agent, rules), rules, lines, say)
    except CoevError as error:
        say("error", *str(error).split())
        raise typer.Exit(2) from None
