"""`coev sweep`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from coev.cli.options import AsJson, Changes, read_changes, reporting_a_stop
from coev.support.errors import CoevError, blame

if TYPE_CHECKING:
    from coev.sweep.frozen import PlannedRun, Sweep
    from coev.sweep.grid import Grid
    from coev.sweep.stale import Stale

sweep_app = typer.Typer(help="Run a grid of configs and seeds, here or on SLURM.", rich_markup_mode=None)

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="The sweep's folder.")]
Scale = Annotated[float | None, typer.Option(metavar="X", help="Multiplies every run's total_steps.")]
HandGrid = Annotated[Path | None, typer.Option("--grid", metavar="GRID", help="For an array submitted by hand.")]


@sweep_app.command("run")
def run_command(
    grid_file: Annotated[Path, typer.Argument(metavar="GRID", help="A TOML file of seeds, a base and cells.")],
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="The sweep's folder.")] = None,
    jobs: Annotated[int | None, typer.Option(metavar="N", min=1, help="Runs at once. [default: the cores]")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check the grid and list its runs.")] = False,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Start again the runs whose config, code or weights have changed.")
    ] = False,
    settle: Annotated[
        int | None, typer.Option(metavar="N", min=3, help="Add seeds to the cells that are still open, up to N each.")
    ] = None,
    scale: Scale = None,
    changes: Changes = None,
    publish: Annotated[str | None, typer.Option(metavar="COMMAND", help="Run after each new report.")] = None,
    on_slurm: Annotated[bool, typer.Option("--slurm", help="Submit an array and its watchdog.")] = False,
    partition: Annotated[str | None, typer.Option(metavar="NAME", help="With --slurm.")] = None,
    account: Annotated[str | None, typer.Option(metavar="NAME", help="With --slurm.")] = None,
    time: Annotated[str | None, typer.Option(metavar="H:MM:SS", help="With --slurm, for each job.")] = None,
    memory: Annotated[str | None, typer.Option(metavar="SIZE", help="With --slurm, such as 4G.")] = None,
    gpus: Annotated[int | None, typer.Option(metavar="N", help="With --slurm, for each run.")] = None,
) -> None:
    """Train every run of a grid, and write the report. The same command again does only what is left."""
    from coev.sweep import slurm
    from coev.sweep.cluster.launch import launch
    from coev.sweep.frozen import Sweep
    from coev.sweep.grid import read_grid
    from coev.sweep.looks import write_looks
    from coev.sweep.settling import looks_for, with_seeds
    from coev.sweep.stale import Identities, clear, refuse

    site = _given(partition=partition, account=account, time=time, memory=memory, gpus=gpus)
    if site and not on_slurm:
        raise CoevError(f"--{next(iter(site))} is for a cluster; add --slurm")
    if out is None and not dry_run:
        raise CoevError("give the sweep's folder, as --out DIR")
    flags = _given(scale=scale, publish=publish, base=read_changes(changes), slurm=site | _given(jobs=jobs) or None)
    grid = read_grid(grid_file, flags)
    sweep = Sweep.preview(out, grid, overwrite)
    looks = looks_for(sweep, grid, settle, out is not None) if settle else ()
    grid = with_seeds(grid, sweep.frozen.runs) if looks else grid
    runs = sweep.runs_of(grid)
    with blame(grid.path):
        identities = Identities(runs)
    stale = identities.stale() if out else []
    if dry_run:
        _list_runs(runs, stale, out is not None)
        if looks:
            print(f"A cell that is still open gets more, to be tested at {', '.join(map(str, looks))} seeds.")
    if not overwrite:
        refuse(stale)
    if out:
        identities.warn_of_unseen_edits()
    if dry_run or out is None:
        return
    if on_slurm:
        slurm.max_array_size()  # With no cluster in reach, stop before anything is frozen or deleted.
    clear(stale)
    sweep = Sweep.freeze(out, grid, overwrite)
    if looks:
        write_looks(sweep.path, looks)
    if on_slurm and not looks:
        print(launch(sweep, sweep.runs_of(grid), grid.slurm))
    else:
        _run_to_the_end(sweep, grid, jobs, on_slurm, settling=bool(looks))


@sweep_app.command("status")
def status_command(
    folder: Folder,
    as_json: AsJson = False,
) -> None:
    """Show the state, progress and attempts of each run, and why a failed one failed."""
    from coev.sweep.frozen import Sweep
    from coev.sweep.status import sweep_status

    status = sweep_status(Sweep.open(folder))
    print(status.model_dump_json() if as_json else status.table())


@sweep_app.command("watch")
def watch_command(
    folder: Folder,
    renew: Annotated[bool, typer.Option("--renew", help="In a SLURM job: queue a successor for it.")] = False,
    array: Annotated[str | None, typer.Option(metavar="ID", help="An array submitted by hand. Needs --grid.")] = None,
    grid_file: HandGrid = None,
    scale: Scale = None,
    changes: Changes = None,
    after: Annotated[str | None, typer.Option(hidden=True)] = None,
) -> None:
    """Be the watchdog of a sweep on SLURM until it is finished. `run --slurm` starts one by itself."""
    from coev.sweep.cluster.launch import adopt
    from coev.sweep.cluster.watchdog import watch

    if (array is None) != (grid_file is None) or ((scale or changes) and not grid_file):
        raise CoevError("--array and --grid go together, and --scale and --set need them")
    job = _from_slurm("SLURM_JOB_ID", "--renew is for a watchdog that runs as a SLURM job") if renew else None
    if array and grid_file:
        adopt(folder, grid_file, _given(scale=scale, base=read_changes(changes)), array.partition(";")[0])
    watch(folder, job, after)


@sweep_app.command("task")
def task_command(
    folder: Folder,
    index: Annotated[int, typer.Argument(min=0, help="The run's number, as status shows it.")],
    on_slurm: Annotated[bool, typer.Option("--slurm", help="In an array: requeue at the time limit.")] = False,
    grid_file: HandGrid = None,
    scale: Scale = None,
    changes: Changes = None,
) -> None:
    """Train one run of a sweep. This is what each job runs."""
    for library in ("OMP", "OPENBLAS", "MKL"):  # Read as they load. The run's own `threads` is set later.
        os.environ[f"{library}_NUM_THREADS"] = "1"
    from coev.sweep.cluster.launch import adopt
    from coev.sweep.frozen import Sweep
    from coev.sweep.report.publish import publish
    from coev.sweep.task import run_task

    if (grid_file and not on_slurm) or ((scale or changes) and not grid_file):
        raise CoevError("--grid needs --slurm, and --scale and --set need --grid")
    job = None
    if on_slurm:
        array = _from_slurm("SLURM_ARRAY_JOB_ID", "--slurm is for a task of a job array; submit with --array")
        job = f"{array}_{os.environ['SLURM_ARRAY_TASK_ID']}"
    flags = _given(scale=scale, base=read_changes(changes))
    sweep = adopt(folder, grid_file, flags, array) if grid_file else Sweep.open(folder)
    if index >= len(sweep.runs):
        news = f"the sweep has no run {index}; its runs are 0 to {len(sweep.runs) - 1}"
        if not grid_file:
            raise CoevError(news)
        return print(f"Nothing to do: {news}.")  # An array may be larger than the grid that it is given.
    status = run_task(sweep, sweep.runs[index], job)
    if grid_file and status in (0, 1):  # Such an array may have no watchdog to do it.
        print(publish(sweep.path))
    raise typer.Exit(status)


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _from_slurm(variable: str, complaint: str) -> str:
    if variable not in os.environ:
        raise CoevError(complaint)
    return os.environ[variable]


def _list_runs(runs: "list[PlannedRun]", stale: "Stale", has_folder: bool) -> None:
    finished = {run.index for run in runs if has_folder and run.folder.result.exists()}
    causes = {run.index: cause for run, cause in stale}
    remarks = dict.fromkeys(finished, "  (has a result)")
    remarks |= {index: f"  (stale: its folder {cause})" for index, cause in causes.items()}
    width = max(len(run.name) for run in runs)
    for run in runs:
        what = "{game}  {algo}  {total_steps:,} steps".format_map(run.config)
        print(f"{run.index:>4}  {run.name:<{width}}  {what}{remarks.get(run.index, '')}")
    left = [run for run in runs if run.index not in finished or run.index in causes]
    steps, cells = sum(run.config["total_steps"] for run in left), len({run.cell for run in runs})
    print(f"{len(runs)} runs in {cells} cells; {len(left)} to do, {steps:,} steps in all.", flush=True)


def _run_to_the_end(sweep: "Sweep", grid: "Grid", jobs: int | None, on_slurm: bool, settling: bool) -> None:
    from coev.sweep.cluster.launch import launch_and_wait
    from coev.sweep.local.runner import run_locally
    from coev.sweep.report.publish import publish
    from coev.sweep.settling import next_runs, with_seeds
    from coev.sweep.status import sweep_status

    while True:
        runs = sweep.runs_of(grid)
        if on_slurm:
            launch_and_wait(sweep, runs, grid.slurm)
        else:
            with reporting_a_stop():
                run_locally(sweep, runs, jobs)
        if not (settling and all(run.folder.result.exists() for run in runs) and (added := next_runs(sweep, grid))):
            break
        print(f"Adding {len(added)} runs to {', '.join(dict.fromkeys(cell for cell, _ in added))}.", flush=True)
        grid = with_seeds(grid, added)
        sweep = sweep.freeze(sweep.path, grid)
    status = sweep_status(sweep, runs)
    undone = [run for run in status.runs if run.state != "done"]
    for run in undone:
        typer.echo(f"coev: {run.run}: {run.state}: {run.detail}", err=True)
    print(status.summary(), *status.notes(), sep="\n", flush=True)
    print(publish(sweep.path))
    raise typer.Exit(1 if undone else 0)
