"""The one way that coev compiles a function: cached on disk, with the GIL released."""

import hashlib
import logging
import platform
import re
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from llvmlite import binding as llvm
from numba.core import cgutils, codegen, event
from numba.extending import intrinsic
from platformdirs import user_cache_path

Function = TypeVar("Function", bound=Callable[..., Any])

_INSTALL = Path(__file__).parents[2]


def kernel(function: Function) -> Function:
    """Compile on first use, into the user's cache folder or NUMBA_CACHE_DIR.

    numba checks only the kernel's own file for edits, though it bakes in the functions and constants
    of others. Naming the cache folder after all of them keeps stale code from running.
    """
    chosen = numba.config.CACHE_DIR
    folder = _cache_folder(Path(chosen) if chosen else user_cache_path("coev"))
    compiled = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    if folder:
        numba.config.CACHE_DIR = str(folder / _source_digest(function.__module__))
        try:
            compiled.enable_caching()
        finally:
            numba.config.CACHE_DIR = chosen
        compiled._cache.save_overload = partial(_save, compiled._cache.save_overload, folder)
    # Left alone, numba compiles a kernel anew for every constant and integer width that it is called with.
    resolve = compiled.get_call_template
    compiled.get_call_template = lambda args, keywords: resolve(tuple(map(_widened, args)), keywords)
    return cast(Function, compiled)


@cache
def _cache_folder(root: Path) -> Path | None:
    """One for each kind of processor: nodes that fill one folder at once can be handed each other's machine code."""
    processor = (
        platform.machine(),
        numba.config.CPU_NAME or llvm.get_host_cpu_name(),
        numba.config.CPU_FEATURES if numba.config.CPU_FEATURES is not None else codegen.get_host_cpu_features(),
        numba.__version__,
    )
    folder = root / "kernels" / f"{processor[1]}-{hashlib.sha256(repr(processor).encode()).hexdigest()[:8]}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        _warn_uncached(folder, error.strerror)
        return None
    return folder


def _save(save_overload: Callable[..., None], folder: Path, *compiled: Any) -> None:
    try:
        save_overload(*compiled)
    except OSError as error:  # A full disk, or a quota.
        _warn_uncached(folder, error.strerror)


@cache
def _warn_uncached(folder: Path, cause: str) -> None:
    logging.getLogger(__name__).warning(
        "coev: %s cannot be written (%s), so kernels compile at every start; set NUMBA_CACHE_DIR to a folder that can",
        folder,
        cause,
    )


def _widened(argument: Any) -> Any:
    plain = numba.types.unliteral(argument)
    return numba.int64 if plain in numba.types.signed_domain else plain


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
