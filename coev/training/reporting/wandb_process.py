"""The process that talks to Weights & Biases. It reads what `Tracker` sends, one JSON object a line."""

import json
import signal
import sys
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from coev.support.files import read_json, write_json

_FORMAT = "coev-wandb/1"


def relay(messages: Iterator[dict[str, Any]]) -> None:
    import wandb

    opening = next(messages)
    folder = Path(opening["folder"])
    entity, _, project = opening["project"].rpartition("/")
    run = wandb.init(
        entity=entity or None,
        project=project,
        id=_lasting_id(folder / "wandb.json"),
        name=folder.name,
        config=opening["config"],
        dir=folder,
        resume="allow",
        settings=wandb.Settings(console="off", quiet=True),
    )
    for message in messages:
        if "log" in message:
            run.log(message["log"], step=message["step"])  # A row is sent when a later step begins, or the run ends.
        elif "summary" in message:
            run.summary.update(message["summary"])
        else:
            return run.finish(message["exit_code"])
    run.finish(1)  # The training process was killed.


def _lasting_id(path: Path) -> str:
    if not path.exists():
        write_json(path, {"format": _FORMAT, "id": uuid.uuid4().hex[:16]})
    return read_json(path, _FORMAT)["id"]


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # The run says when to stop, once it has saved.
    try:
        relay(map(json.loads, sys.stdin))
    except Exception as error:
        cause = " ".join(str(error).split())
        sys.exit(f"coev: training goes on without W&B: {type(error).__name__}: {cause}")
