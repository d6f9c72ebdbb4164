"""What `make docs` adds to the pages: the reference, from docstrings and help texts, and the study's files."""

import subprocess
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

ROOT = Path(__file__).parents[1]
PUBLIC_MODULES = ("coev", "coev.envs.gin_rummy", "coev.bench", "coev.results", "coev.stats")


def on_files(files: Files, config: Any) -> Files:
    for path in (ROOT / "paper/report.html", ROOT / "paper/report.pdf", *(ROOT / "paper/figures").glob("*.png")):
        files.append(File.generated(config, str(path.relative_to(ROOT)), abs_src_path=str(path)))
    return files


def on_page_markdown(markdown: str, page: Page, **_: Any) -> str:
    generate = {"api.md": python_reference, "commands.md": command_reference}.get(page.file.src_uri, str)
    return markdown.replace("](../paper/", "](paper/") + generate()


def python_reference() -> str:
    return "".join(
        f"\n## `{module}`\n" + "".join(f"\n::: {module}.{name}\n" for name in import_module(module).__all__)
        for module in PUBLIC_MODULES
    )


def command_reference() -> str:
    command = [sys.executable, "-m", "typer", "--app", "app", "coev.cli", "utils", "docs", "--name", "coev"]
    text = subprocess.check_output(command, text=True)
    return text[text.index("\n## ") :]
