"""`metrics.jsonl`: one JSON object for each update of a run."""

import json
from pathlib import Path
from typing import Any

from coev.support.errors import CoevError
from coev.support.files import append_line, check_format, read_text, write_atomically

FORMAT = "coev-metrics/1"

Metrics = dict[str, Any]


def read_metrics(path: Path) -> list[Metrics]:
    """A last line that a kill cut short is left out."""
    updates = []
    *lines, last = read_text(path).split("\n")
    for number, line in enumerate([*lines, last], start=1):
        try:
            update = json.loads(line)
        except (ValueError, RecursionError):
            if line.strip() and number <= len(lines):
                raise CoevError(f"{path}, line {number}: not valid JSON; mend the line, or delete it") from None
            continue
        check_format(f"{path}, line {number}", update, FORMAT)
        updates.append(update)
    return updates


class MetricsFile:
    def __init__(self, path: Path, steps: int) -> None:
        """Updates past `steps` were lost with the process that made them, and will be made again."""
        kept = [update for update in read_metrics(path) if update["steps"] <= steps] if steps and path.exists() else []
        write_atomically(path, "".join(f"{json.dumps(update)}\n" for update in kept))
        self._path = path

    def __call__(self, metrics: Metrics) -> None:
        append_line(self._path, json.dumps(metrics))


def numbers(metrics: Metrics) -> dict[str, float]:
    """Those that can be drawn against the steps."""
    return {name: value for name, value in metrics.items() if name != "steps" and isinstance(value, int | float)}
