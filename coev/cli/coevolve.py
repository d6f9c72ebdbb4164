"""`coev coevolve`."""

from pathlib import Path
from typing import Annotated

import typer

from coev.cli.options import GAME_HELP, read_changes, reporting_a_stop


def coevolve_command(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Then DIR/llm and DIR/network name the two agents.")],
    recipe: Annotated[Path | None, typer.Argument(metavar="[RECIPE]", help="A TOML file.")] = None,
    game: Annotated[str | None, typer.Option(help=f"{GAME_HELP} [default: tictactoe]")] = None,
    model: Annotated[
        str | None, typer.Option(help="A Hugging Face name or folder, or an llm agent. [default: SmolLM2-135M]")
    ] = None,
    rounds: Annotated[str | None, typer.Option(metavar="N", help="[default: 3]")] = None,
    seed: Annotated[str | None, typer.Option(metavar="N", help="[default: 0]")] = None,
    changes: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="FIELD=VALUE", help="Set any field, as in improver.updates=200. Repeatable."),
    ] = None,
    on_slurm: Annotated[bool, typer.Option("--slurm", help="Submit it as a job that outlives its time limit.")] = False,
) -> None:
    """Train a language model and a network against each other. The same command again resumes."""
    from coev.coevolution.cluster import stoppable, submit
    from coev.coevolution.page import PAGE
    from coev.coevolution.recipe import read_recipe
    from coev.coevolution.rounds import Rounds, describe_grade

    flags = {"game": game, "model": model, "rounds": rounds, "seed": seed}
    flags = {name: value for name, value in flags.items() if value is not None}
    settings = read_recipe(recipe, read_changes(changes) | flags)
    if on_slurm:
        words = [f"--{name}={value}" for name, value in flags.items()] + [f"--set={one}" for one in changes or ()]
        print(submit(settings, recipe, words, out))
        return
    with reporting_a_stop(), stoppable(out):
        last = Rounds(settings, out, progress=True).run().rounds[-1]
    print(f"{describe_grade(last.llm)}\n{describe_grade(last.network)}")
    print(f"Agents: {out / 'llm'} and {out / 'network'}\nPage: {out / PAGE}")
