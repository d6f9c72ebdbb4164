"""`coev report`."""

from pathlib import Path
from typing import Annotated

import typer

from coev.support.errors import CoevError
from coev.support.files import expand_home


def report_command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A run, a sweep, or a folder of runs or results.")],
    metric: Annotated[str | None, typer.Option(metavar="NAME", help="Rank by this score, such as mean_return.")] = None,
    baseline: Annotated[str | None, typer.Option(metavar="CELL", help="Compare the others with this cell.")] = None,
    target: Annotated[
        Path | None, typer.Option("--export", metavar="DIR", help="Also copy the results here, fit to commit.")
    ] = None,
) -> None:
    """Draw what one run did, or rank the cells of a sweep. Writes report.html, and more, into DIR."""
    from coev.sweep.report.collection import export
    from coev.sweep.report.writing import write_report

    report = write_report(folder, metric, baseline)
    found = report.collection
    for warning in report.warnings:
        typer.echo(f"coev: {warning}", err=True)
    if target:
        try:
            replaced = export(found, expand_home(target))
        except OSError as error:
            raise CoevError(f"{target}: cannot hold the results ({error.strerror})") from None
        for file in replaced:
            typer.echo(f"coev: replaced a result of another config: {file}", err=True)
    done, missing = len(found.results), len(found.missing)
    counts = f"{done} result{'s' * (done != 1)}, {missing} run{'s' * (missing != 1)} missing"
    print(f"{'The run so far' if found.is_one_run and found.missing else counts}: {report.page}")
