"""Options that several subcommands share."""

import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import typer

from coev.support.errors import CoevError, TrainingInterrupted

GAME_HELP = (
    "gin, gin-standard, tictactoe, connect_four, leduc, a PettingZoo id, openspiel:NAME, "
    "module:function or file.py:function."
)

AGENT_HELP = "A name (random, gold, simple, ace) with any options, a run folder or a checkpoint."

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
Changes = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="FIELD=VALUE", help="Set any config field, as in reward.gin=1.5. Repeatable."),
]


Teams = Annotated[str | None, typer.Option(metavar="LISTS", help="The seats of each team, as in [[0,2],[1,3]].")]


@contextmanager
def reporting_a_stop() -> Iterator[None]:
    """A signal that stops training ends the command with one line, and with the status that a shell expects."""
    try:
        yield
    except TrainingInterrupted as stop:
        typer.echo(f"coev: {stop}", err=True)
        raise typer.Exit(128 + stop.signal_number) from None


def read_teams(text: str | None) -> Any:
    return None if text is None else read_changes([f"teams={text}"])["teams"]


def read_changes(assignments: list[str] | None) -> dict[str, Any]:
    """`--set` options as a table. A value is TOML, where a plain word needs no quotes."""
    from coev.support.files import parse_toml
    from coev.support.settings import overlay

    changes: dict[str, Any] = {}
    for assignment in assignments or []:
        field, equals, text = assignment.partition("=")
        if not equals:
            raise CoevError(f'--set takes FIELD=VALUE, not "{assignment}"')
        try:
            value = parse_toml(f"value = {text}", f"--set {field:.60}")["value"]
        except tomllib.TOMLDecodeError:
            value = text.strip()
        if field.count(".") > 30:
            raise CoevError(f"--set {field:.60}: no field is nested that deep")
        for name in reversed(field.split(".")):
            value = {name: value}
        changes = overlay(changes, value)
    return changes
