"""When the compiled passes stand aside for torch's own operations."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import torch
from torch import Tensor

from coev.support.errors import CoevError

_allowed = ContextVar("compiled passes are allowed", default=True)


@contextmanager
def compiled_passes(allowed: bool) -> Iterator[None]:
    """With False, each network that is built inside stays on plain torch for good, even one within another agent."""
    token = _allowed.set(allowed and _allowed.get())
    try:
        yield
    finally:
        _allowed.reset(token)


def passes_are_allowed() -> bool:
    return _allowed.get()


def kernels_can_read(tensor: Tensor) -> bool:
    """Not while torch records a graph, as it does to export or compile: it cannot see into a kernel."""
    if torch.compiler.is_compiling() or torch.jit.is_tracing():
        return False
    return tensor.is_cpu and tensor.dtype == torch.float32


def refuse_second_derivative() -> None:
    """For a backward pass. Torch's `once_differentiable` lets some through, with their second derivative as zero."""
    if torch.is_grad_enabled():
        raise CoevError(
            "a second derivative (create_graph=True) cannot go through coev's compiled passes; "
            "set compiled = false in the config, or add :compiled=false to the agent's name"
        )
