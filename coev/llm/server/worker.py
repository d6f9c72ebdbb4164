"""The worker: one Ollama server with one warm model, registered for a master to find.

Ollama has no authentication, and lets any caller delete models. So it stays on loopback, behind the master's gateway.
"""

import logging
import os
import time
from contextlib import ExitStack
from typing import Annotated

from pydantic import Field

from coev.llm.options import DEFAULT_CONTEXT, ModelName
from coev.llm.server.gateway import make_gateway
from coev.llm.server.ollama_server import find_ollama, ollama_server
from coev.llm.server.registry import WorkerEntry, find_token, worker_file
from coev.llm.server.router import Router
from coev.llm.server.serving import ServerOptions, listening, serving, stay_registered, until_signalled
from coev.llm.server.store import find_manifest, staged
from coev.llm.server.worker_pool import WorkerPool
from coev.support.errors import CoevError
from coev.support.files import expand_home, make_folder
from coev.support.settings import Count, UserPath

_RESTARTS = 3
_STEADY_SECONDS = 600  # A server that ran this long has its earlier crashes forgiven.
# The master sets the limits that matter.
_TIMEOUT, _QUEUE, _MOST_BYTES = 86_400, 1024, 2**28

_log = logging.getLogger(__name__)


class WorkerOptions(ServerOptions):
    model: ModelName
    store: UserPath | None = None
    stage: UserPath | None = None
    parallel: Annotated[Count, Field(le=1024)] = 1
    threads: Count | None = None
    context: Count = DEFAULT_CONTEXT


def run_worker(options: WorkerOptions) -> None:
    """Serves until a signal comes."""
    token = find_token(options.registry)
    with until_signalled(), ExitStack() as stack:
        listener, url = stack.enter_context(listening(options, token))
        find_ollama()
        store = options.store or expand_home(os.environ.get("OLLAMA_MODELS") or "~/.ollama/models")
        manifest = find_manifest(store, options.model)
        make_folder(options.registry)
        if options.stage:
            store = stack.enter_context(staged(store, manifest, options.stage))

        variables = {"KEEP_ALIVE": -1, "NUM_PARALLEL": options.parallel, "CONTEXT_LENGTH": options.context}
        threads = {"num_thread": options.threads} if options.threads else {}
        entry = WorkerEntry(url=url, model=options.model, slots=options.parallel)
        crashes = 0
        while crashes <= _RESTARTS:
            started = time.monotonic()
            with ollama_server(store, {f"OLLAMA_{name}": str(value) for name, value in variables.items()}) as ollama:
                ollama.warm(options.model, threads)
                gateway = make_gateway(_router_to(entry, ollama.url), token, _MOST_BYTES, threads)
                with serving(gateway, listener.dup()):
                    _log.info("%s is warm after %.1f s, at %s", options.model, time.monotonic() - started, url)
                    stay_registered(worker_file(options.registry, url), entry, ollama.is_well)
            crashes = 1 if time.monotonic() - started > _STEADY_SECONDS else crashes + 1
            _log.warning("Ollama has stopped")
        raise CoevError(f"Ollama stopped {crashes} times in a row; its log is above")


def _router_to(entry: WorkerEntry, url: str) -> Router:
    ollama = entry.model_copy(update={"url": url})
    return Router(WorkerPool(lambda: ([ollama], {}), None, _QUEUE), None, _TIMEOUT, _TIMEOUT)
