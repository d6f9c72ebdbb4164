import os
import shutil

import pytest
from llm_tools import MODEL, STORE, TOOLS, Scripted, wait_for
from tiny_models import tiny_model

from coev.llm.server.registry import find_master


@pytest.fixture(autouse=True)
def own_surroundings(monkeypatch, tmp_path):
    """No test reads the user's cache or token, or finds the user's own Ollama."""
    monkeypatch.setattr("coev.llm.cache.user_cache_path", lambda name: tmp_path / "user cache")
    for name in ("COEV_LLM_TOKEN", "OLLAMA_API_KEY", "OLLAMA_HOST"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="module")
def real_tools():
    path = f"{TOOLS / 'bin'}{os.pathsep}{os.environ['PATH']}"
    if not (shutil.which("ollama", path=path) and shutil.which("llama-server", path=path) and STORE.exists()):
        pytest.skip(f"needs ollama, llama-server and {MODEL}; .ci/install-llm fetches them")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", path)
        patch.setenv("OLLAMA_MODELS", str(STORE))
        yield


@pytest.fixture(scope="module")
def ollama_url(real_tools):
    from coev.llm.server.ollama_server import ollama_server

    with ollama_server(STORE, {}) as server:
        yield server.url


@pytest.fixture
def scripted():
    started = []

    def start(**behaviour):
        started.append(Scripted(**behaviour))
        return started[-1]

    yield start
    for server in started:
        server.close()


@pytest.fixture
def registry(tmp_path):
    (tmp_path / "a $registry").mkdir()
    return tmp_path / "a $registry"


@pytest.fixture
def start_master(start_coev, registry):
    def start(*flags):
        process = start_coev("llm", "master", "--registry", registry, "--port", 0, *flags)
        wait_for(lambda: (registry / "master.json").exists() or process.poll() is not None)
        assert process.poll() is None, process.stderr.read()
        process.url = find_master(registry)
        return process

    return start


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    return tiny_model(tmp_path_factory.mktemp("tiny"))
