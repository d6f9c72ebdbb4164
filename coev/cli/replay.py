"""`coev replay`."""

import sys
from contextlib import redirect_stdout
from typing import Annotated

import typer

from coev.cli.options import GAME_HELP, Teams, read_teams


def replay_command(
    agent: Annotated[str, typer.Argument(metavar="A", help="The agent in the first seat.")],
    opponent: Annotated[str, typer.Argument(metavar="B", help="The agent that fills every other seat.")],
    game: Annotated[str, typer.Option(help=GAME_HELP)] = "gin",
    seed: Annotated[int, typer.Option(metavar="N", min=0, max=2**63 - 1, help="Fixes the deal.")] = 0,
    teams: Teams = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")] = False,
) -> None:
    """Show one game of A against B, move by move, with each network's probabilities."""
    from coev.arena.replay import replay
    from coev.games.registry import load_game
    from coev.games.teams import with_teams
    from coev.roster.loading import load_agent

    with redirect_stdout(sys.stderr):  # A user's env may print.
        rules = with_teams(load_game(game), read_teams(teams))
        played = replay(rules, load_agent(agent, rules), load_agent(opponent, rules), seed)
    print(played.model_dump_json() if as_json else played.text())
