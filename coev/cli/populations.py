"""`coev tournament` and `coev league`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from coev.cli.options import GAME_HELP, AsJson, Changes, Teams, read_changes, read_teams, reporting_a_stop

if TYPE_CHECKING:
    from coev.populations.cross_play import Tournament

_MOST_CYCLES = 5


def tournament_command(
    agents: Annotated[list[str], typer.Argument(metavar="AGENTS", help="Any agents, or a run that kept snapshots.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Holds the results, and each pair's games.")],
    game: Annotated[str, typer.Option(help=GAME_HELP)] = "gin",
    games: Annotated[str, typer.Option(metavar="N", help="For each pair.")] = "2000",
    seed: Annotated[int, typer.Option(metavar="N", help="Fixes the deals.")] = 0,
    threads: Annotated[int, typer.Option(metavar="N", help="Changes the speed, never the result.")] = 1,
    openings: Annotated[int, typer.Option(metavar="N", help="Start each game with N random moves.")] = 0,
    teams: Teams = None,
    as_json: AsJson = False,
) -> None:
    """Play every agent against every other. The same folder again plays only the new pairs."""
    from coev.populations.tournaments import PAGE, tournament

    count: Any = games  # Validated with the rest, so that 2e4 is a count too.
    with redirect_stdout(sys.stderr):  # A user's env may print.
        table = tournament(agents, game, out, count, seed, threads=threads, openings=openings, teams=read_teams(teams))
    print(table.model_dump_json() if as_json else f"{_summary(table)}\nPage: {out / PAGE}")


def league_command(
    file: Annotated[Path, typer.Argument(metavar="LEAGUE", help="A TOML file of rounds, a base and learners.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The league's folder, which also names its agent.")],
    jobs: Annotated[int | None, typer.Option(metavar="N", min=1, help="Runs at once. [default: the cores]")] = None,
    on_slurm: Annotated[bool, typer.Option("--slurm", help="Submit each round's runs, and wait for them.")] = False,
    rounds: Annotated[int | None, typer.Option(metavar="N", help="In place of the file's.")] = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="In place of the file's.")] = None,
    changes: Changes = None,
) -> None:
    """Train several learners against each other, round by round. The same command again resumes."""
    from coev.populations.league import PAGE, League, describe_round
    from coev.sweep import slurm
    from coev.sweep.cluster.launch import launch_and_wait
    from coev.sweep.local.runner import run_locally

    flags = {"rounds": rounds, "seed": seed, "base": read_changes(changes), "slurm": jobs and {"jobs": jobs}}
    league = League(file, out, {name: value for name, value in flags.items() if value is not None})
    if on_slurm:
        slurm.max_array_size()  # With no cluster in reach, stop before anything is written.
        league.run(lambda sweep, runs: launch_and_wait(sweep, runs, league.settings.slurm))
    else:
        with reporting_a_stop():
            league.run(lambda sweep, runs: run_locally(sweep, runs, jobs))
    print(f"{describe_round(league.record.rounds[-1])}\nPage: {out / PAGE}")


def _summary(table: "Tournament") -> str:
    width = max(map(len, [*table.agents, "agent"]))
    lines = [f"{'agent':<{width}}  Nash weight  against Nash     Elo"]
    for name, weight, average, elo in zip(table.agents, table.nash, table.nash_average, table.elo, strict=True):
        lines.append(f"{name:<{width}}  {weight:>11.1%}  {average:>+z12.3f}  {elo:>+z6.0f}")
    lines.append(f"{table.games:,} games for each pair. Cycles: {len(table.cycles)}.")
    lines += [f"  {' beats '.join([*cycle, cycle[0]])}" for cycle in table.cycles[:_MOST_CYCLES]]
    return "\n".join([*lines, *(f"Note: {note}" for note in table.notes)])
