"""Print the paper as a PDF, from the committed results. It needs Chromium or Chrome."""

import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer
from evidence import PAPER, RESULTS, Evidence
from make_report_html import render

from coev import CoevError
from coev.bench import run_script, write_file


def main(
    results: Annotated[Path, typer.Option(exists=True, file_okay=False, show_default="sweep/results")] = RESULTS,
    out: Annotated[Path, typer.Option(dir_okay=False, show_default="paper/report.pdf")] = PAPER / "report.pdf",
    browser: Annotated[str, typer.Option(help="Its command, such as google-chrome.")] = "chromium",
) -> None:
    if not shutil.which(browser):
        raise CoevError(f"{browser} is not on the PATH; install it, or name another with --browser")
    with TemporaryDirectory() as folder:
        page, printed = Path(folder, "report.html"), Path(folder, "report.pdf")
        write_file(page, render(Evidence(results), for_print=True))
        # Its sandbox cannot start under root, as in a container, and the page is our own.
        flags = ["--headless", "--no-sandbox", "--no-pdf-header-footer", f"--user-data-dir={folder}"]
        subprocess.run([browser, *flags, f"--print-to-pdf={printed}", page.as_uri()], check=True, capture_output=True)
        write_file(out, printed.read_bytes())
    print(out)


if __name__ == "__main__":
    run_script(main)
