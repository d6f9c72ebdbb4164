"""A trained language model as a folder: `llm.json`, beside its adapter, playbook or template."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from coev.support.errors import CoevError
from coev.support.settings import lower_keys
from coev.support.stored import read_stored

LLM_FILE = "llm.json"
ADAPTER_CONFIG, ADAPTER_WEIGHTS = "adapter_config.json", "adapter_model.safetensors"
TEXT_FILES = {"playbook": "playbook.txt", "template": "template.txt"}
# None of these runs code or names a file to write.
STORED_OPTIONS = {"api", "model", "host", "registry", "prompt", "reasoning", "temperature", "think"}
STORED_OPTIONS |= {"max_tokens", "context"}


class SavedLlm(BaseModel):
    format: Literal["coev-llm/1"] = "coev-llm/1"
    game: str
    words_version: int | str
    """Of the narrator whose prompts it learned from."""
    options: dict[str, Any]
    describe: str | None = None
    """The user's function that made those prompts. It is only named, so that loading runs no code."""
    base_digest: str | None = None
    """Of the model beneath the adapter."""
    training: dict[str, Any] = {}


def read_saved(folder: Path) -> SavedLlm:
    saved = read_stored(folder / LLM_FILE, SavedLlm)
    if others := saved.options.keys() - STORED_OPTIONS:
        raise CoevError(f'{folder / LLM_FILE}: damaged: a saved model does not set "{min(others)}"')
    return saved


def options_of(folder: Path, changes: Mapping[str, Any]) -> dict[str, Any]:
    """Those of the agent in `folder`, with `changes` laid over them."""
    saved, changes = read_saved(folder), lower_keys(changes)
    texts = {name: folder / file for name, file in TEXT_FILES.items() if (folder / file).exists()}
    if links := [file for file in texts.values() if file.is_symlink()]:  # It could send any file to a server.
        raise CoevError(f"{links[0]}: is a link; if you trust what it leads to, copy that in its place")
    options = saved.options | texts
    if saved.base_digest and str(changes.get("api", "local")).lower() == "local":
        options["adapter"] = folder
    elif saved.base_digest and "model" not in changes:
        raise CoevError(f"{folder}: give `model` too, the name under which the server has it with this adapter")
    if saved.describe and "describe" not in changes:
        raise CoevError(
            f"{folder}: its prompts come from {saved.describe}, and a saved model runs no code. If you trust that "
            f"function, add :describe={saved.describe} to the agent's name"
        )
    for name in ("host", "registry"):
        if changes.keys() & {"host", "registry"}:
            options.pop(name, None)
        elif options.get(name) and os.environ.get("COEV_LLM_TOKEN"):
            raise CoevError(f"{folder}: to send your COEV_LLM_TOKEN there, add :{name}={options[name]} to its name")
    return options | changes
