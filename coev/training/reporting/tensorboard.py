"""Writes a run's metrics for TensorBoard."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from coev.training.reporting.metrics import Metrics, numbers


@contextmanager
def tensorboard_log(folder: Path, steps: int) -> Iterator[Callable[[Metrics], None]]:
    """What an earlier process wrote past `steps` is hidden, since those updates will be made again."""
    from torch.utils.tensorboard import SummaryWriter

    stage = None

    def write(metrics: Metrics) -> None:
        nonlocal stage
        for name, value in numbers(metrics).items():
            writer.add_scalar(name, value, metrics["steps"])
        if stage != metrics["stage"]:
            writer.add_text("stage", stage := metrics["stage"], metrics["steps"])

    # TensorBoard reads files in the order of their names, which tell the time only to the second.
    if any(folder.glob(f"*.tfevents.{int(time.time())}.*")):
        time.sleep(1)
    with SummaryWriter(str(folder), purge_step=steps + 1, flush_secs=10) as writer:
        yield write
