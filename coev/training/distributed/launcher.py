"""Processes that torchrun or srun has started. They find one another by the variables of torch.distributed."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch.distributed as dist

from coev.support.errors import CoevError
from coev.support.processes import ALONE, Processes
from coev.training.config import CoevConfig, essentials
from coev.training.distributed.group import Group, open_group
from coev.training.identity import differences
from coev.training.placement import device_of


def launched_processes() -> int:
    """How many a launcher has started, of which this is one. 1 if there was no launcher."""
    return int(os.environ["WORLD_SIZE"]) if {"RANK", "WORLD_SIZE", "MASTER_ADDR"} <= os.environ.keys() else 1


def is_follower() -> bool:
    return launched_processes() > 1 and int(os.environ["RANK"]) > 0


@contextmanager
def joining_launcher(config: CoevConfig) -> Iterator[Processes]:
    """A config for one process runs alone even so, since a launcher can also start separate runs."""
    if 1 in (config.processes, launched := launched_processes()):
        yield ALONE
        return
    if config.processes != launched:
        raise CoevError(f"processes is {config.processes}, but the launcher started {launched}")
    local_rank, local_count = int(os.environ.get("LOCAL_RANK", 0)), int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    if not dist.is_initialized():  # It stays open for the script's next run: torchrun's store cannot serve a second.
        open_group(device_of(config, local_rank, local_count))
    processes = Group(local_rank, local_count)
    try:
        leaders, *others = processes.gather(essentials(config))
        for rank, other in enumerate(others, start=1):
            for name, _, _ in differences(leaders, other):
                raise CoevError(f"the processes of a run need one config, but process {rank} has another {name}")
        yield processes
    except Exception:
        dist.destroy_process_group()  # Or the others would wait for this one, if the script goes on.
        raise
