"""`coev eval`."""

import sys
from contextlib import redirect_stdout
from typing import Annotated, Any

import typer

from coev.cli.options import AGENT_HELP, GAME_HELP, AsJson, Teams, read_teams
from coev.support.errors import CoevError


def evaluate_command(
    agent: Annotated[str, typer.Argument(metavar="A", help=AGENT_HELP)],
    opponent: Annotated[str, typer.Argument(metavar="B", help="The agent that fills every other seat.")],
    game: Annotated[str, typer.Option(help=GAME_HELP)] = "gin",
    games: Annotated[str, typer.Option(metavar="N", help="Rounded up to whole deals.")] = "2000",
    seed: Annotated[int, typer.Option(metavar="N", help="Fixes the deals.")] = 0,
    threads: Annotated[int, typer.Option(metavar="N", help="Changes the speed, never the result.")] = 1,
    openings: Annotated[int, typer.Option(metavar="N", help="Start each game with N random moves.")] = 0,
    match_to: Annotated[int | None, typer.Option(metavar="N", help="Play whole matches to N points.")] = None,
    teams: Teams = None,
    seats: Annotated[
        list[str] | None,
        typer.Option("--seat", metavar="N=AGENT", help="Takes B's place in seat N, from 0. Repeatable."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Grade A against B. Every deal is played from each seat."""
    from coev.games.registry import load_game
    from coev.roster.grading import evaluate

    count: Any = games  # Validated with the rest, so that 2e4 is a count too.
    with redirect_stdout(sys.stderr):  # A user's env may print.
        rules = load_game(game)
        others = _by_seat(opponent, seats, rules.num_seats) if seats else opponent
        options: Any = {"threads": threads, "openings": openings, "match_to": match_to, "teams": read_teams(teams)}
        grade = evaluate(agent, others, rules, count, seed, **options)
    print(grade.model_dump_json() if as_json else grade.table())


def _by_seat(opponent: str, assignments: list[str], num_seats: int) -> list[str]:
    given = {seat.strip(): spec for seat, _, spec in (assignment.partition("=") for assignment in assignments)}
    if len(given) < len(assignments) or not given.keys() <= set(map(str, range(num_seats))) or not all(given.values()):
        raise CoevError(
            f"--seat takes N=AGENT, once for each N from 0 to {num_seats - 1}; found {', '.join(assignments)}"
        )
    return [given.get(str(seat), opponent) for seat in range(num_seats)]
