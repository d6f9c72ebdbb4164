"""torch's default process group, as `Processes`."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist

from coev.support.processes import Processes, ProcessLostError, Value

_PATIENCE = timedelta(days=30)  # The leader may imitate a slow teacher for long. A death is seen at once.
_SECONDS_TO_LEARN_WHY = 1.0


def open_group(device: torch.device, **rendezvous: Any) -> None:
    backend = "cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo"
    dist.init_process_group(backend, timeout=_PATIENCE, **rendezvous)


class Group(Processes):
    def __init__(self, local_rank: int, local_count: int, watch: Callable[[float], None] = lambda _: None) -> None:
        """`watch` raises, with the cause, if another process has ended or does so within that many seconds."""
        self.rank, self.count = dist.get_rank(), dist.get_world_size()
        self.local_rank, self.local_count = local_rank, local_count
        self._watch = watch

    def gather(self, mine: Value) -> list[Value]:
        everyone = [mine] * self.count
        with self._together():
            self._meet()
            dist.all_gather_object(everyone, mine)
        return everyone

    def from_leader(self, value: Value) -> Value:
        box = [value]
        with self._together():
            self._meet()
            dist.broadcast_object_list(box, src=0)
        return box[0]

    def add_up(self, tensor: torch.Tensor) -> None:
        with self._together():
            dist.all_reduce(tensor)

    def check(self) -> None:
        self._watch(0)

    def _meet(self) -> None:
        """A barrier that a signal can break, as torch's own cannot. Any long wait is spent here."""
        met, work = threading.Event(), dist.all_reduce(torch.zeros(1), async_op=True)
        work.get_future().add_done_callback(lambda _: met.set())
        while not met.wait(0.2):
            self.check()
        work.wait()

    @contextmanager
    def _together(self) -> Iterator[None]:
        try:
            yield
        except RuntimeError as error:
            self._watch(_SECONDS_TO_LEARN_WHY)
            cause = str(error).rpartition("] ")[2].partition(". ")[0]
            raise ProcessLostError(
                f"process {self.rank} lost touch with another of the run ({cause}); run it again to resume"
            ) from None
