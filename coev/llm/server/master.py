"""The master: one Ollama API in front of every worker in a registry."""

import logging
from functools import partial
from pathlib import Path
from typing import Any

import httpx

from coev.llm.cache import DEFAULT_SIZE, CacheSize, open_cache
from coev.llm.server.gateway import make_gateway
from coev.llm.server.registry import MASTER_FILE, MasterEntry, bearer, find_master, find_token, find_workers
from coev.llm.server.router import Router
from coev.llm.server.serving import ServerOptions, listening, serving, stay_registered, until_signalled
from coev.llm.server.worker_pool import WorkerPool
from coev.support.errors import CoevError
from coev.support.files import make_folder
from coev.support.settings import Count, Positive, Whole

_log = logging.getLogger(__name__)


class MasterOptions(ServerOptions):
    queue: Whole = 512
    max_body: Count = 2**20
    timeout: Positive = 300.0
    worker_timeout: Positive = 120.0
    cache: str | None = None
    cache_size: CacheSize = DEFAULT_SIZE


def run_master(options: MasterOptions) -> None:
    """Serves until a signal comes."""
    registry, token = options.registry, find_token(options.registry)
    _make_sure_of_no_other(registry)
    with until_signalled(), listening(options, token) as (listener, url):
        make_folder(registry)
        pool = WorkerPool(partial(find_workers, registry), token, options.queue)
        cache = open_cache(options.cache, options.cache_size, default=registry / "cache")
        router = Router(pool, cache, options.timeout, options.worker_timeout)
        with serving(make_gateway(router, token, options.max_body), listener):
            _log.info("The master of %s listens at %s", registry, url)
            stay_registered(registry / MASTER_FILE, MasterEntry(url=url))


def master_statistics(registry: Path) -> dict[str, Any]:
    url = find_master(registry)
    try:
        response = httpx.get(f"{url}/stats", headers=bearer(find_token(registry)), trust_env=False)
        answer = response.json()
    except (httpx.HTTPError, ValueError):
        raise CoevError(f"{registry}: its master, at {url}, does not answer") from None
    if response.is_error:
        raise CoevError(f"{registry}: its master, at {url}, answered {response.status_code}: {response.text[:200]}")
    return {"url": url} | answer


def _make_sure_of_no_other(registry: Path) -> None:
    try:
        url = master_statistics(registry)["url"]
    except CoevError:
        return
    raise CoevError(f"{registry} already has a master, at {url}")
