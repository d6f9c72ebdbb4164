"""`coev eval`."""

import sys
from contextlib import redirect_stdout
from typing import Annotated, Any

import typer

from coev.cli.options import GAME_HELP

_AGENT_HELP = "A name (random, gold, simple, ace) with any options, a run folder or a checkpoint."


def evaluate_command(
    agent: Annotated[str, typer.Argument(metavar="A", help=_AGENT_HELP)],
    opponent: Annotated[str, typer.Argument(metavar="B", help="The agent that fills every other seat.")],
    game: Annotated[str, typer.Option(help=GAME_HELP)] = "gin",
    games: Annotated[str, typer.Option(metavar="N", help="Rounded up to whole deals.")] = "2000",
    seed: Annotated[int, typer.Option(metavar="N", help="Fixes the deals.")] = 0,
    threads: Annotated[int, typer.Option(metavar="N", help="Changes the speed, never the result.")] = 1,
    openings: Annotated[int, typer.Option(metavar="N", help="Start each game with N random moves.")] = 0,
    match_to: Annotated[int | None, typer.Option(metavar="N", help="Play whole matches to N points.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")] = False,
) -> None:
    """Grade A against B. Every deal is played from each seat."""
    from coev.roster.grading import evaluate

    count: Any = games  # Validated with the rest, so that 2e4 is a count too.
    with redirect_stdout(sys.stderr):  # A user's env may print.
        grade = evaluate(agent, opponent, game, count, seed, threads=threads, openings=openings, match_to=match_to)
    print(grade.model_dump_json() if as_json else grade.table())
