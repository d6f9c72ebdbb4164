"""`coev check`."""

from typing import Annotated

import typer

from coev.cli.options import GAME_HELP


def check_command(
    game: Annotated[str, typer.Argument(metavar="GAME", help=GAME_HELP)],
    games: Annotated[int, typer.Option(metavar="N", help="How many to play.")] = 32,
    seed: Annotated[int, typer.Option(metavar="N")] = 0,
) -> None:
    """Play a game at random, and test each promise that training and grading rely on."""
    from coev.arena.conformance import check_game

    check_game(game, games, seed)
    print(f"{game} passed every check, in {games:,} random games.")
