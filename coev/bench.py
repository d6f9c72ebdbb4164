"""What a script of your own needs: a command line, the `coev` command, and measurements that say how they were made.

```python
from pathlib import Path

from coev import evaluate
from coev.bench import run_script, save_measurement


def main(out: Path, games: int = 2000) -> None:
    save_measurement(out, {"grade": evaluate("ace", "gold", games=games).model_dump()})


if __name__ == "__main__":
    run_script(main)
```
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from coev import cli
from coev.cli import script
from coev.support import files, provenance

__all__ = ["read_measurement", "run_command", "run_script", "save_measurement", "write_file"]


def run_script(main: Callable[..., None]) -> None:
    """Call `main` with the command line as its arguments, which Typer reads from its signature, and then exit.

    A `CoevError` ends the script with status 2 and one line that names the cause.
    """
    script.run_script(main)


def run_command(*words: object) -> None:
    """Run the `coev` command in this process, as in `run_command("eval", "ace", "gold", "--games", 100)`.

    It returns if the command succeeds. If not, it raises `SystemExit` with the command's status.
    """
    try:
        cli.main([str(word) for word in words])
    except SystemExit as ending:
        if ending.code:
            raise


def save_measurement(path: str | Path, measured: dict[str, Any]) -> None:
    """Write `measured` as JSON, with the running script's `command`, and the `versions`, `commit` and `machine`."""
    files.make_folder(Path(path).parent)
    provenance.save_measurement(Path(path), measured)


def read_measurement(path: str | Path) -> dict[str, Any]:
    """What `save_measurement` wrote. Any other file raises a `CoevError`."""
    return files.read_json(Path(path), "coev-measurement/1")


def write_file(path: str | Path, content: str | bytes) -> None:
    """Write a file, and make its folder. A crash leaves the old content or the new, and never a part."""
    files.make_folder(Path(path).parent)
    files.write_atomically(Path(path), content)
