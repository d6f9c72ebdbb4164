"""The `coev` command. Each subcommand imports the library only when it runs, so that help is instant."""

import errno
import sys
import traceback
from collections.abc import Sequence
from typing import NoReturn

import typer

from coev.cli.check import check_command
from coev.cli.coevolve import coevolve_command
from coev.cli.evaluate import evaluate_command
from coev.cli.exploit import exploit_command
from coev.cli.export import export_command
from coev.cli.llm import llm_app
from coev.cli.offline import embed_command, record_command
from coev.cli.play import play_command
from coev.cli.populations import league_command, tournament_command
from coev.cli.replay import replay_command
from coev.cli.report import report_command
from coev.cli.roster import agents_command, benchmark_command
from coev.cli.serve import serve_command
from coev.cli.sweep import sweep_app
from coev.cli.train import train_command
from coev.support.errors import CoevError

app = typer.Typer(
    help="Train game-playing agents against a rising curriculum, and grade them honestly.",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command("train")(train_command)
app.command("eval")(evaluate_command)
app.command("exploit")(exploit_command)
app.command("tournament")(tournament_command)
app.command("replay")(replay_command)
app.command("export")(export_command)
app.command("serve")(serve_command)
app.command("check")(check_command)
app.command("agents")(agents_command)
app.command("benchmark")(benchmark_command)
app.command("play")(play_command)
app.command("record")(record_command)
app.command("embed")(embed_command)
app.add_typer(sweep_app, name="sweep")
app.command("league")(league_command)
app.command("coevolve")(coevolve_command)
app.command("report")(report_command)
app.add_typer(llm_app, name="llm")


def main(arguments: Sequence[str] | None = None) -> None:
    """A user's mistake exits with status 2 and a line that names the cause."""
    words = list(sys.argv[1:] if arguments is None else arguments)
    try:
        status = app(words or ["--help"], prog_name="coev", standalone_mode=False)
    except typer.TyperException as error:
        _fail(error.format_message())
    except CoevError as error:
        _fail(str(error))
    except OSError as error:
        if error.errno != errno.ENAMETOOLONG:  # Any path that is merely looked at can raise this one.
            raise
        _fail(f"{error.filename}: the name is too long for a file")
    except SystemExit as error:  # Our own commands return their status, so this would pass for theirs.
        if error.code:
            raise
        where = traceback.extract_tb(error.__traceback__)[-1]
        _fail(f"{where.filename}, line {where.lineno}, called sys.exit before the command was done")
    sys.exit(status)


def _fail(cause: str) -> NoReturn:
    print(f"coev: {cause}", file=sys.stderr)
    sys.exit(2)
