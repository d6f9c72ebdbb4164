"""One real Ollama server, on loopback, that cannot outlive the process which started it."""

import os
import shutil
import signal
import socket
import subprocess
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import httpx

from coev.support.errors import CoevError

# The pipe on its input closes however we end, even by SIGKILL, and that ends its whole process group.
_TIED_TO_US = 'exec 3<&0; (read -r _ <&3; kill 0) & exec "$0" serve </dev/null 3<&-'
_START_SECONDS = 120
_LOAD_SECONDS = 3600
_SILENT_SECONDS = 60


class OllamaServer:
    def __init__(self, process: subprocess.Popen[bytes], url: str, web: httpx.Client) -> None:
        self.process = process
        self.url = url
        self._web = web
        self._last_heard = time.monotonic()

    def answers(self) -> bool:
        with suppress(httpx.HTTPError):
            self._web.get("/api/version").raise_for_status()
            self._last_heard = time.monotonic()
            return True
        return False

    def is_well(self) -> bool:
        if time.monotonic() - self._last_heard > 5:
            self.answers()
        return self.process.poll() is None and time.monotonic() - self._last_heard < _SILENT_SECONDS

    def warm(self, model: str, options: dict[str, Any]) -> None:
        """Load the model, and have it say a word."""
        request = {"model": model, "prompt": "Hello", "stream": False, "options": options | {"num_predict": 1}}
        try:
            response = self._web.post("/api/generate", json=request, timeout=_LOAD_SECONDS)
        except httpx.HTTPError as error:
            raise CoevError(f"Ollama did not load {model} ({type(error).__name__}); its log is above") from None
        if response.is_error:
            raise CoevError(f"Ollama did not load {model}: {response.text.strip()}")
        self._last_heard = time.monotonic()


def find_ollama() -> str:
    if not (program := shutil.which("ollama")):
        raise CoevError("there is no `ollama` on PATH; install it from https://ollama.com/download")
    return program


@contextmanager
def ollama_server(store: Path, variables: Mapping[str, str]) -> Iterator[OllamaServer]:
    """`variables` are Ollama's own, and win over those of the environment."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        url = f"http://127.0.0.1:{probe.getsockname()[1]}"
    defaults = {"OLLAMA_LOAD_TIMEOUT": f"{_LOAD_SECONDS}s", "OLLAMA_NO_CLOUD": "1"}
    # Pruning would delete the unfinished downloads of others who share the store.
    fixed = {"OLLAMA_HOST": url, "OLLAMA_MODELS": str(store), "OLLAMA_NOPRUNE": "1"}
    process = subprocess.Popen(
        ["sh", "-c", _TIED_TO_US, find_ollama()],
        env={**defaults, **os.environ, **variables, **fixed},
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,  # A line for every health check. Its log proper is on stderr.
        start_new_session=True,
    )
    try:
        with httpx.Client(base_url=url, trust_env=False) as web:
            server, give_up = OllamaServer(process, url, web), time.monotonic() + _START_SECONDS
            while not server.answers():
                if process.poll() is not None or time.monotonic() > give_up:
                    raise CoevError("Ollama did not start; its log is above")
                time.sleep(0.05)
            yield server
    finally:
        with suppress(subprocess.TimeoutExpired):
            process.communicate(timeout=5)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
