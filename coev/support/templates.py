"""Prompt templates: Jinja text files, in which a line of `---` divides the system message from the user's."""

import re
from pathlib import Path
from typing import Any

from jinja2 import StrictUndefined, TemplateError, TemplateSyntaxError
from jinja2.sandbox import SandboxedEnvironment

from coev.support.errors import CoevError
from coev.support.files import read_text

_JINJA = SandboxedEnvironment(undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)


class Template:
    def __init__(self, path: Path) -> None:
        self._path = path
        self.source = read_text(path)
        if not self.source.strip():
            raise CoevError(f"{path}: the template is empty")
        try:
            self._compiled = _JINJA.from_string(self.source)
        except TemplateSyntaxError as error:
            raise CoevError(f"{path}, line {error.lineno}: {error.message}") from None

    def text(self, facts: dict[str, Any]) -> str:
        try:
            return self._compiled.render(facts).strip()
        except (TemplateError, TypeError, ValueError, ArithmeticError) as error:
            raise CoevError(f"{self._path}: {error}; a template here may use {', '.join(facts)}") from None

    def messages(self, facts: dict[str, Any]) -> tuple[str, str]:
        """The system message, which may be empty, and the user's."""
        *system, user = re.split(r"(?m)^[ \t]*---[ \t]*$", self.text(facts), maxsplit=1)
        return "".join(system).strip(), user.strip()
