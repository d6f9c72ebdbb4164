"""The cache of compiled kernels, as several processes and nodes share it."""

import os
import shutil
import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow

# SplitMix64's first output for the seed 0, from its reference implementation.
DRAW = "assert draw(0, 0) == 0xE220A8397B1DCDAF"


def run(cache, code=DRAW, **variables):
    """Gives how many times the kernel was loaded, and the warnings."""
    script = f"from coev.support.seeds import below, draw\n{code}\nprint(draw.stats.cache_hits.total())"
    env = os.environ | {"NUMBA_CACHE_DIR": str(cache)} | variables
    done = subprocess.run([sys.executable, "-c", script], env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return int(done.stdout), done.stderr.splitlines()


@pytest.fixture(scope="module")
def filled_once(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cache")
    assert run(folder) == (0, [])
    return folder


@pytest.fixture
def cache(filled_once, tmp_path):
    return shutil.copytree(filled_once, tmp_path / "cache")


def test_each_kind_of_processor_has_its_own_files(cache):
    (index,) = cache.rglob("*.nbi")
    before = index.read_bytes()
    assert run(cache, NUMBA_CPU_NAME="generic") == (0, [])
    assert run(cache, NUMBA_CPU_FEATURES="") == (0, [])  # The same model, as a virtual machine may offer it.
    assert len(list(cache.rglob("*.nbi"))) == 3 and index.read_bytes() == before
    assert run(cache) == (1, [])


def test_processes_that_compile_at_once_do_not_overwrite_each_others_code(cache):
    (index,) = cache.rglob("*.nbi")
    first = index.read_bytes()
    index.unlink()  # The second process looks before the first has written its index,
    run(cache, "draw(0.5, 0)")
    index.write_bytes(first)  # and the first writes it last.
    assert run(cache, f"{DRAW}; assert str(draw.nopython_signatures[0].args) == '(int64, int64)'") == (1, [])


def test_cache_that_cannot_be_made_warns_once_and_goes_on(tmp_path):
    (tmp_path / "file").touch()
    _, (warning,) = run(tmp_path / "file/cache", f"{DRAW}; assert below(2**62, 8) == 2")
    assert str(tmp_path / "file/cache") in warning and "Not a directory" in warning and "NUMBA_CACHE_DIR" in warning


def test_blocked_inner_folder_does_not_send_kernels_to_the_install(cache):
    (index,) = cache.rglob("*.nbi")
    shutil.rmtree(index.parent)
    index.parent.touch()
    _, (warning,) = run(cache, f"{DRAW}; assert draw.stats.cache_path is None")
    assert "File exists" in warning


def test_disk_that_fills_up_warns_once_and_goes_on(tmp_path):
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (1, 1))"
    _, (warning,) = run(tmp_path, f"{full}; {DRAW}; assert below(2**62, 8) == 2")
    assert "File too large" in warning


def test_file_that_was_cut_short_is_compiled_again(cache):
    (code,) = cache.rglob("*.nbc")
    code.write_bytes(code.read_bytes()[:100])
    loaded, (warning,) = run(cache)
    assert loaded == 0 and "damaged" in warning
    assert run(cache) == (1, [])
