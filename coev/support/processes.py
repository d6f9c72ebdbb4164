"""The processes that share one run. Each makes the same calls here, in the same order."""

from typing import TYPE_CHECKING, TypeVar

from coev.support.errors import CoevError

if TYPE_CHECKING:
    from torch import Tensor

Value = TypeVar("Value")


class ProcessLostError(CoevError):
    """Another process of the run has ended."""


class Processes:
    """One process alone. `coev.training.distributed` has the class for several."""

    rank = 0
    count = 1
    local_rank = 0  # This and the next are of the processes on this machine.
    local_count = 1

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def share_of(self, total: int) -> int:
        return len(range(self.rank, total, self.count))

    def gather(self, mine: Value) -> list[Value]:
        """Every process's value, by rank."""
        return [mine]

    def from_leader(self, value: Value) -> Value:
        return value

    def add_up(self, tensor: "Tensor") -> None:
        """Replace it with its sum over the processes."""

    def average(self, tensor: "Tensor") -> "Tensor":
        self.add_up(total := tensor.clone())
        return total / self.count

    def check(self) -> None:
        """Raise if another process is known to have ended. It does not wait, and need not be called by all."""


ALONE = Processes()
