"""Runs a function as one of the scripts beside the package."""

import sys
from collections.abc import Callable
from pathlib import Path

import typer

from coev.support.errors import CoevError


def run_script(main: Callable[..., None]) -> None:
    """A user's mistake ends it as it ends the `coev` command: with status 2 and a line that names the cause."""
    try:
        typer.run(main)
    except CoevError as error:
        print(f"{Path(sys.argv[0]).name}: {error}", file=sys.stderr)
        sys.exit(2)
