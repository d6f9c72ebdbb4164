"""The one way that coev compiles a function: cached on disk, with the GIL released."""

import gc
import hashlib
import logging
import pickle
import platform
import re
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from llvmlite import binding as llvm
from numba.core import caching, cgutils, codegen, event
from numba.extending import intrinsic
from platformdirs import user_cache_path

from coev.support.callees import compile_into_callers

Function = TypeVar("Function", bound=Callable[..., Any])

_INSTALL = Path(__file__).parents[2]
_warned: set[Path] = set()


def kernel(function: Function) -> Function:
    """Compile on first use, into the user's cache folder or NUMBA_CACHE_DIR."""
    compiled = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    _cache_on_disk(compiled, function)
    compile_into_callers(compiled)
    compiled._compiler.compile = _without_collecting()(compiled._compiler.compile)
    return cast(Function, compiled)


@contextmanager
def _without_collecting() -> Iterator[None]:
    """The compiler makes so many objects that the garbage collector would walk all of torch again and again."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def _cache_on_disk(compiled: Any, function: Callable[..., Any]) -> None:
    """numba checks only the kernel's own file for edits, though it bakes in the functions and constants of others.

    Naming the folder after all of them keeps stale code from running.
    """
    chosen = numba.config.CACHE_DIR
    root = (Path(chosen) if chosen else user_cache_path("coev")) / "kernels"
    folder = root / _processor() / _source_digest(function.__module__)
    try:  # Where numba cannot write to this very folder, it turns to the install's, which has none of these guards.
        _make_writable(folder / caching._CacheLocator.get_suitable_cache_subpath(function.__code__.co_filename))
    except OSError as error:
        return _warn_once(root, error)
    numba.config.CACHE_DIR = str(folder)
    try:
        compiled.enable_caching()
    finally:
        numba.config.CACHE_DIR = chosen
    stored = compiled._cache
    # numba numbers a kernel's files, so two processes that compile at once can overwrite each other's code.
    stored._cache_file._data_name = lambda number: f"{function.__name__}.{uuid.uuid4().hex}.nbc"
    stored.load_overload = partial(_unless_unusable, stored.load_overload, root)
    stored.save_overload = partial(_unless_unusable, stored.save_overload, root)


@cache
def _processor() -> str:
    """A folder name for each kind of processor and release of numba, which a cluster's nodes may differ in."""
    name = numba.config.CPU_NAME or llvm.get_host_cpu_name()
    features = numba.config.CPU_FEATURES if numba.config.CPU_FEATURES is not None else codegen.get_host_cpu_features()
    details = repr((platform.machine(), features, numba.__version__))
    return f"{name}-{hashlib.sha256(details.encode()).hexdigest()[:8]}"


@cache
def _make_writable(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=folder).close()


def _unless_unusable(use: Callable[..., Any], root: Path, *arguments: Any) -> Any:
    try:
        return use(*arguments)
    except (OSError, EOFError, pickle.UnpicklingError) as error:  # A full disk, another user's file, or one cut short.
        return _warn_once(root, error)


def _warn_once(root: Path, error: Exception) -> None:
    if root not in _warned:
        _warned.add(root)
        logging.getLogger(__name__).warning(
            "coev: the cache %s cannot be used (%s), so kernels may compile at every start;"
            " delete it, or set NUMBA_CACHE_DIR to a folder that can be written",
            root,
            error.strerror if isinstance(error, OSError) else "a file is damaged",
        )


@contextmanager
def stopwatch() -> Iterator[Callable[[], float]]:
    """Gives a function that reads the seconds so far, less those spent compiling kernels or loading them."""
    with event.install_listener("numba:compiler_lock", event.TimingListener()) as compiling:
        started = time.perf_counter()
        yield lambda: time.perf_counter() - started - (compiling.duration if compiling.done else 0)


@cache
def _source_digest(module: str) -> str:
    """A digest of a module and, through their own digests, of the coev modules that it imports."""
    source = _INSTALL.joinpath(*module.split(".")).with_suffix(".py").read_text(encoding="utf-8")
    imported = re.findall(r"^from (coev[\w.]+) import", source, flags=re.MULTILINE)
    return hashlib.sha256("".join([source, *map(_source_digest, imported)]).encode()).hexdigest()[:16]


@intrinsic
def count_ones(typing_context: Any, bits: Any) -> Any:
    """The processor's population count. For use inside kernels."""
    return numba.int64(numba.int64), lambda context, builder, signature, args: builder.ctpop(args[0])


@intrinsic
def put(typing_context: Any, table: Any, row: Any, start: Any, values: Any) -> Any:
    """`table[row, start:] = values` inside a kernel, for a tuple, which numba would walk with a jump for each."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        array = context.make_array(table)(context, builder, args[0])
        first = cgutils.get_item_pointer(context, builder, table, array, args[1:3])
        for offset, (value, kind) in enumerate(zip(cgutils.unpack_tuple(builder, args[3]), values, strict=True)):
            builder.store(context.cast(builder, value, kind, table.dtype), cgutils.gep(builder, first, offset))

    return numba.void(table, numba.int64, numba.int64, values), generate
