"""`coev train`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from coev.cli.options import GAME_HELP, Changes, read_changes, reporting_a_stop

if TYPE_CHECKING:
    from coev.training.config import CoevConfig

_ALGO_HELP = "ppo, trpo, mmd, or your own as file.py:Class. [default: ppo; mmd for OpenSpiel's poker-like games]"
_PROCESSES_HELP = "How many share the run, or auto for as many as suit the machine. [default: 1, or torchrun's]"


def train_command(
    recipe: Annotated[Path | None, typer.Argument(help="A TOML file of config fields.")] = None,
    game: Annotated[str | None, typer.Option(help=f"{GAME_HELP} [default: gin]")] = None,
    algo: Annotated[str | None, typer.Option(metavar="NAME", help=_ALGO_HELP)] = None,
    steps: Annotated[str | None, typer.Option(metavar="N", help="Decisions by the learner, such as 2e6.")] = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="[default: 0]")] = None,
    threads: Annotated[
        int | None, typer.Option(metavar="N", help="In each process. [default: the cores, up to 4]")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="[default: a folder under runs/]")] = None,
    changes: Changes = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Delete the run in the folder, and start again.")
    ] = False,
    processes: Annotated[str | None, typer.Option(metavar="N", help=_PROCESSES_HELP)] = None,
) -> None:
    """Train an agent and grade it. The same command again resumes an unfinished run."""
    from coev.support.settings import overlay
    from coev.training.config import CoevConfig
    from coev.training.distributed.launcher import launched_processes
    from coev.training.distributed.local import processes_for_machine

    auto, launched = str(processes).strip().lower() == "auto", launched_processes()
    flags = {
        "processes": None if auto else processes,
        "game": game,
        "algo": algo,
        "total_steps": steps,
        "seed": seed,
        "threads": threads,
        "out_dir": out,
    }
    fields = overlay(read_changes(changes), {name: value for name, value in flags.items() if value is not None})
    fields = overlay({"processes": launched} if launched > 1 else {}, fields)
    config = CoevConfig.from_recipe(recipe, **fields) if recipe else CoevConfig.parse(fields)
    if auto and launched == 1:
        config = config.model_copy(update={"processes": processes_for_machine(config)})
    train_and_report(config, overwrite)


def train_and_report(config: "CoevConfig", overwrite: bool = False) -> None:
    from coev.training.config import folder_of
    from coev.training.distributed.launcher import is_follower
    from coev.training.result import describe_teaching
    from coev.training.trainer import train

    folder = folder_of(config)
    finished, begun = (path.exists() and not overwrite for path in (folder.result, folder.state))
    with reporting_a_stop():
        result = train(config, overwrite=overwrite)
    if config.processes > 1 and is_follower():
        return
    done = "Already trained" if finished else "Resumed, and trained" if begun else "Trained"
    print(f"{done} for {result.steps:,} steps in {result.train_seconds:.0f} s: {result.out_dir}")
    if result.stopped_early:
        print("A callback ended it before its budget was spent.")
    for grade in result.eval.values():
        returns = (
            f", with a mean return of {grade.mean_return:+.3f}" if config.select_by != grade.score == "win_rate" else ""
        )
        print(f"The {grade}{returns}.")
    for note in dict.fromkeys(note for grade in result.eval.values() for note in grade.notes):
        print(f"Note: {note}")
    for line in describe_teaching(result):
        print(line)
    teachers = [name for report in (result.imitation, result.stand_in) if report for name in report["teachers"]]
    met = [label.removeprefix("pool:") for label in result.opponents]
    if result.benchmark != "random" and result.benchmark in met + teachers:
        print(f"It learned from {result.benchmark}, so that grade is not an independent one.")
    print(f"It {result.eval[result.benchmark].verdict()} {result.benchmark}.")
    if (found := next(point for point in result.curve if point.steps == result.kept_steps).exploitability) is not None:
        print(f"Its exploitability is {found:.3f}: a best response wins that much from it in a game. The least is 0.")
