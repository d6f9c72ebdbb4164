"""The folder, on a shared file system, in which a master and its workers give their addresses."""

import ipaddress
import os
import re
import time
from pathlib import Path
from typing import Annotated, Literal, TypeVar
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, Field

from coev.support.errors import CoevError
from coev.support.files import read_text, write_json
from coev.support.stored import read_stored

TOKEN_VARIABLE = "COEV_LLM_TOKEN"
MASTER_FILE = "master.json"
HEARTBEAT_SECONDS = 5.0
STALE_SECONDS = 120.0  # NFS may show a file as it was a minute ago.


def _has_a_port(url: str) -> str:
    if not urlsplit(url).port:
        raise ValueError("expected a port")
    return url


class Entry(BaseModel):
    url: Annotated[
        str, Field(pattern=r"^http://(\[[0-9a-fA-F:]+\]|[A-Za-z0-9_.-]+):[0-9]+$"), AfterValidator(_has_a_port)
    ]
    heartbeat: float = 0.0  # Seconds since 1970.

    def publish(self, path: Path) -> None:
        write_json(path, self.model_dump() | {"heartbeat": time.time()})


class MasterEntry(Entry):
    format: Literal["coev-llm-master/1"] = "coev-llm-master/1"


class WorkerEntry(Entry):
    format: Literal["coev-llm-worker/1"] = "coev-llm-worker/1"
    model: str
    slots: Annotated[int, Field(ge=1, le=1024)] = 1  # The requests that it serves at once.


Kind = TypeVar("Kind", bound=Entry)


def _read_fresh(path: Path, kind: type[Kind]) -> Kind:
    entry = read_stored(path, kind)
    if not time.time() - entry.heartbeat <= STALE_SECONDS:
        raise CoevError(f"{path}: stale: it has had no heartbeat for over {STALE_SECONDS:g} s")
    return entry


def find_master(registry: Path) -> str:
    if not (registry / MASTER_FILE).exists():
        raise CoevError(f"{registry}: no master is registered; start one with `coev llm master --registry {registry}`")
    return _read_fresh(registry / MASTER_FILE, MasterEntry).url


def find_workers(registry: Path) -> tuple[list[WorkerEntry], dict[str, str]]:
    """The live entries, and what is wrong with each other file, by its name."""
    entries, faults = [], {}
    for path in sorted(registry.glob("worker-*.json")):
        try:
            entries.append(_read_fresh(path, WorkerEntry))
        except CoevError as error:
            faults[path.name] = str(error).removeprefix(f"{path}: ")
    return entries, faults


def worker_file(registry: Path, url: str) -> Path:
    return registry / f"worker-{re.sub(r'[^A-Za-z0-9.]+', '-', url.removeprefix('http://'))}.json"


def find_token(registry: Path | None) -> str | None:
    """The variable's, or else that in the registry's file `token`."""
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    if not token and registry and (registry / "token").exists():
        token = read_text(registry / "token").strip()
    if not re.fullmatch(r"[!-~]*", token):
        raise CoevError("a token may hold only ASCII letters, digits and punctuation, with no spaces")
    return token or None


def bearer(token: str | None) -> dict[str, str]:
    return {"authorization": f"Bearer {token}"} if token else {}


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def full_name(model: str) -> str:
    """As Ollama compares names: in any letter case, and with the tag `latest` where there is none."""
    return (model if ":" in model.rpartition("/")[2] else f"{model}:latest").lower()
