"""Replies on disk, a file each. It needs no lock, so jobs on many nodes can share one folder."""

import hashlib
import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from platformdirs import user_cache_path
from pydantic import Field

from coev.support.errors import CoevError
from coev.support.files import expand_home, make_folder, read_json, write_atomically
from coev.support.settings import Count

_FORMAT = "coev-llm-cache/1"
_SHARDS = 256  # Each holds an equal share, so that making room means listing one small folder.
_MOST_BYTES = 2**18
_SUFFIX = ".reply"

DEFAULT_SIZE = 100_000
CacheSize = Annotated[Count, Field(ge=_SHARDS, le=10_000_000)]


def digest(*parts: Any) -> str:
    """The order of keys counts, since that of a schema's fields is the order in which a model writes them."""
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


class ReplyCache:
    """Holds at most `size` replies. The least recently used of a full shard leaves."""

    def __init__(self, folder: Path, size: int) -> None:
        make_folder(folder)
        if not os.access(folder, os.W_OK):
            raise CoevError(f"{folder}: cannot be written, so it cannot hold the cache")
        self._folder = folder
        self._shard_size = size // _SHARDS

    def get(self, key: str, former_key: str | None = None) -> Any:
        """None for a reply that is missing or damaged, which is then asked for again.

        `former_key` is where an earlier release kept the same reply. One found there is copied to `key`.
        """
        reply = self._read(key)
        if reply is None and former_key and (reply := self._read(former_key)) is not None:
            with suppress(CoevError):  # A full disk must not cost the reply.
                self.put(key, reply)
        return reply

    def put(self, key: str, reply: Any) -> None:
        path, text = self._path(key), json.dumps({"format": _FORMAT, "reply": reply})
        if len(text) > _MOST_BYTES:
            return
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, text)
        except OSError as error:
            raise CoevError(f"{self._folder}: the cache cannot be written ({error.strerror})") from None
        with suppress(FileNotFoundError):  # Another job is making room too.
            entries = [entry for entry in os.scandir(path.parent) if entry.name.endswith(_SUFFIX)]
            if len(entries) > self._shard_size:
                for entry in sorted(entries, key=lambda entry: entry.stat().st_mtime_ns)[: -self._shard_size]:
                    Path(entry).unlink()

    def _read(self, key: str) -> Any:
        path = self._path(key)
        try:
            reply = read_json(path, _FORMAT).get("reply")
            os.utime(path)
        except (CoevError, OSError):
            return None
        return reply

    def _path(self, key: str) -> Path:
        return self._folder / key[:2] / f"{key[2:]}{_SUFFIX}"


def open_cache(where: str | None, size: int, default: Path | None = None) -> ReplyCache | None:
    """`where` is a folder, or `off`."""
    if where and where.strip().lower() in ("off", "false", "none"):
        return None
    return ReplyCache(expand_home(where) if where else default or user_cache_path("coev") / "llm", size)
