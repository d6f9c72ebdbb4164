"""`coev agents` and `coev benchmark`."""

import sys
from contextlib import redirect_stdout
from typing import Annotated

import typer

from coev.cli.options import AsJson
from coev.support.errors import unknown

_Game = Annotated[str | None, typer.Option(help="gin or gin-standard. By default, both.")]
_AGENT_HELP = "A run folder, a checkpoint, a name, or a function of one observation as file.py:function."


def agents_command(game: _Game = None, as_json: AsJson = False) -> None:
    """List the agents that come with coev, each with its card."""
    from coev.gin_rummy.benchmark.cards import read_cards
    from coev.gin_rummy.benchmark.standings import describe_card

    cards = read_cards()
    if game is not None:
        if (name := game.strip().lower()) not in cards.games:
            raise unknown("game with shipped agents", game, cards.games)
        cards.games = {name: cards.games[name]}
    if as_json:
        print(cards.model_dump_json())
        return
    for name, roster in cards.games.items():
        print(f"== {name} ==", *map(describe_card, roster.values()), "", sep="\n\n", end="")
    print(f"Rates are of wins in `coev benchmark`, protocol {cards.protocol}, with 95% intervals.")


def benchmark_command(
    agent: Annotated[str, typer.Argument(metavar="AGENT", help=_AGENT_HELP)],
    game: _Game = None,
    share: Annotated[float, typer.Option(help="Play only this share of the deals, as a trial of a slow agent.")] = 1.0,
    threads: Annotated[int, typer.Option(metavar="N", help="Changes the speed, never the result.")] = 1,
    as_json: AsJson = False,
) -> None:
    """Grade an agent on fixed deals against gold and simple, and show its place among ours."""
    from coev.arena.evaluation import Evaluation
    from coev.gin_rummy.benchmark.cards import read_cards
    from coev.gin_rummy.benchmark.protocol import Event, run_benchmark
    from coev.gin_rummy.benchmark.standings import standings

    cards, output = read_cards(), sys.stdout

    def show(event: Event, grade: Evaluation) -> None:
        if not as_json:
            print(standings(cards, event, grade), end="\n\n", file=output, flush=True)

    with redirect_stdout(sys.stderr):  # A user's function may print.
        scorecard = run_benchmark(agent, game, share, threads, show)
    if as_json:
        print(scorecard.model_dump_json())
        return
    for name, why in scorecard.not_played.items():
        print(f"Not played: {name} ({why}).")
    trial = f" This was a trial on {share * 100:g}% of its deals, and not a result under it." if share < 1 else ""
    print(f"coev benchmark, protocol {scorecard.protocol}.{trial}")
