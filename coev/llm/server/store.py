"""Ollama's folder of models, and the staging of one model on a faster disk."""

import json
import logging
import re
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from coev.llm.server.registry import full_name
from coev.support.errors import CoevError
from coev.support.files import make_folder, read_text

_log = logging.getLogger(__name__)


def find_manifest(store: Path, model: str) -> Path:
    manifests = {}
    for path in store.glob("manifests/*/*/*/*"):
        name = "{}/{}/{}:{}".format(*path.parts[-4:]).lower()
        manifests[_short(name)] = path
    if (wanted := _short(full_name(model))) not in manifests:
        known = ", ".join(sorted(manifests)) or "none"
        raise CoevError(f'{store} has no model "{model}" (it has {known}); run `ollama pull {model}`, or give --store')
    return manifests[wanted]


@contextmanager
def staged(store: Path, manifest: Path, fast_disk: Path) -> Iterator[Path]:
    """A store on `fast_disk` that holds one model, and is removed afterwards.

    Ollama reads weights in small scattered pieces, which a shared file system serves far slower than one copy.
    """
    files, started = [manifest, *_blobs(store, manifest)], time.monotonic()
    make_folder(fast_disk)
    try:
        size, free = sum(path.stat().st_size for path in files), shutil.disk_usage(fast_disk).free
        if size > free:
            raise CoevError(f"{fast_disk} has {free / 1e9:.1f} GB free, and the model takes {size / 1e9:.1f}")
        scratch = tempfile.TemporaryDirectory(prefix="coev-llm-", dir=fast_disk)
    except OSError as error:
        raise CoevError(f"cannot stage the model: {error}") from None
    with scratch as folder:
        for path in files:
            copy = folder / path.relative_to(store)
            make_folder(copy.parent)
            try:
                shutil.copyfile(path, copy)
            except OSError as error:
                raise CoevError(f"cannot stage the model: {error}") from None
        _log.info("Staged %.2f GB in %s in %.1f s", size / 1e9, folder, time.monotonic() - started)
        yield Path(folder)


def _short(name: str) -> str:
    return name.removeprefix("registry.ollama.ai/").removeprefix("library/")


def _blobs(store: Path, manifest: Path) -> list[Path]:
    try:
        listed = json.loads(read_text(manifest))
        digests = {layer["digest"] for layer in (listed["config"], *listed["layers"])}
        if all(re.fullmatch(r"sha256:[0-9a-f]{64}", digest) for digest in digests):
            return [store / "blobs" / digest.replace(":", "-") for digest in digests]
    except (ValueError, LookupError, TypeError):
        pass
    raise CoevError(f"{manifest}: damaged; pull the model again")
