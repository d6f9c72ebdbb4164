"""Runs ordinary kernels on a GPU, a thread to a row, on the memory of torch's tensors.

Under numba's simulator (NUMBA_ENABLE_CUDASIM=1) the same launches run on tensors of the CPU.
"""

import warnings
from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from typing import Any

import numba
import torch
from numpy.typing import NDArray

_BLOCK = 64  # Threads. A row is long work that branches, so small blocks spread best.
_SIMULATED_BLOCK = 2  # There each is a thread of Python's.
cuda: Any  # Imported when needed. The simulator looks for it among a kernel's globals.


def is_simulated() -> bool:
    return bool(numba.config.ENABLE_CUDASIM)


def can_compile() -> bool:
    return is_simulated() or find_spec("numba_cuda") is not None


class Launcher:
    def __init__(self, device: torch.device) -> None:
        self.device = device
        if not is_simulated():
            _cuda().select_device(device.index or 0)

    def keep(self, array: NDArray[Any]) -> Any:
        """A copy that only kernels use. Unlike a tensor, it can hold records."""
        return array.copy() if is_simulated() else _cuda().to_device(array)

    def zeros(self, *shape: int, dtype: torch.dtype = torch.int64) -> torch.Tensor:
        return torch.zeros(shape, dtype=dtype, device=self.device)

    def for_each_row(self, kernel: Callable[..., None], rows: int, *arguments: Any) -> None:
        """Queue `kernel(row, *arguments)` for every row, in order with torch's own work. It does not wait."""
        grid = (1, _SIMULATED_BLOCK) if is_simulated() else (-(-rows // _BLOCK), _BLOCK)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*Grid size")  # That few games leave a GPU idle.
            entry_point(kernel)[grid](rows, tuple(map(_as_array, arguments)))


@cache
def entry_point(kernel: Callable[..., None]) -> Any:
    """numba compiles a kernel of the CPU's, and all that it calls, for the GPU when code there calls it."""
    global cuda
    cuda = _cuda()

    def each_row(rows: int, arguments: tuple[Any, ...]) -> None:
        for row in range(cuda.grid(1), rows, cuda.gridsize(1)):
            kernel(row, *arguments)

    return cuda.jit(each_row)


def _as_array(argument: Any) -> Any:
    if not isinstance(argument, torch.Tensor):
        return argument
    return argument.numpy() if is_simulated() else _cuda().as_cuda_array(argument, sync=False)


def _cuda() -> Any:
    from numba import cuda

    return cuda
