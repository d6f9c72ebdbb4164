"""Followers on this machine, which the leader starts and outlives."""

import os
import pickle
import signal
import socket
import subprocess
import sys
import tempfile
import time
import traceback
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import cloudpickle
import torch
import torch.distributed as dist

from coev.support.errors import CoevError, TrainingInterrupted
from coev.support.imports import added_folders
from coev.support.interpreters import reap, start_interpreter
from coev.support.processes import ALONE, Processes, ProcessLostError
from coev.support.provenance import available_cores
from coev.training.config import CoevConfig
from coev.training.distributed.follower import follow
from coev.training.distributed.group import Group, open_group
from coev.training.placement import device_of, place
from coev.training.setup import load_setup

_FEWEST_ROWS = 128  # Of a minibatch, for each process. With fewer, sharing a step costs about as much as taking it.
_PLACE = "COEV_FOLLOWER"
_INTERFACE = "GLOO_SOCKET_IFNAME"


def processes_for_machine(config: CoevConfig) -> int:
    """As many as this machine has room for, and the config has work for."""
    room = available_cores() // max(config.threads or 1, config.workers)
    if device_of(config, 0, 1).type != "cpu" and place(config, load_setup(config)).device.type != "cpu":
        room = torch.cuda.device_count() if config.device == "cuda" else 1
    return max(1, min(room, config.n_envs, config.batch_size // _FEWEST_ROWS))


@contextmanager
def leading_followers(config: CoevConfig) -> Iterator[Processes]:
    if config.processes == 1:
        yield ALONE
        return
    if dist.is_initialized():
        raise CoevError("processes: this program already has a process group of torch's; start it with torchrun")
    try:
        sent = cloudpickle.dumps(config.model_copy(update={"callbacks": []}))
    except (TypeError, pickle.PicklingError) as error:
        raise CoevError(f"the config cannot be sent to another process ({error}); set processes = 1") from None
    count, device = config.processes, device_of(config, 0, config.processes)
    followers: list[subprocess.Popen[bytes]] = []
    with tempfile.TemporaryDirectory(prefix="coev-") as folder, ExitStack() as stack:
        store = dist.FileStore(str(Path(folder, "store")), -1)
        store.set("brief", pickle.dumps((count, device.type, added_folders, sent)))  # type: ignore[arg-type]

        def watch(seconds: float) -> None:
            deadline = time.monotonic() + seconds
            while not any(statuses := [follower.poll() for follower in followers]):
                if time.monotonic() >= deadline:
                    return
                time.sleep(0.02)
            raise ProcessLostError(_cause(store, statuses))

        def end() -> None:
            for follower in followers:
                follower.terminate()  # So that it closes its envs.
            reap(followers)
            if dist.is_initialized():
                dist.destroy_process_group()

        stack.callback(end)
        for rank in range(1, count):
            followers.append(start_interpreter(serve, {_PLACE: f"{rank} {folder}"}, stdin=subprocess.DEVNULL))
        while store.add("ready", 0) < count - 1:  # To join would wait for ever for one that failed to start.
            watch(0.05)
        _open_on_loopback(device, store, 0, count)
        yield (processes := Group(0, count, watch))
        processes.from_leader(None)


def serve() -> None:
    """A follower's life. The leader reports its faults, so that one which all of them meet is told once."""
    rank, _, folder = os.environ.pop(_PLACE).partition(" ")
    store = dist.FileStore(str(Path(folder, "store")), -1)
    count, device, added_folders[:], sent = pickle.loads(store.get("brief"))
    store.add("ready", 1)
    _open_on_loopback(torch.device(device), store, int(rank), count)
    status = 0
    try:
        follow(pickle.loads(sent), processes := Group(int(rank), count))
        processes.from_leader(None)  # To leave now could cut off what the leader is still reading.
    except ProcessLostError:
        pass  # The fault is another's.
    except TrainingInterrupted as stop:
        signal.signal(stop.signal_number, signal.SIG_DFL)
        signal.raise_signal(stop.signal_number)
    except Exception as error:
        store.set("fault", f"in process {rank}: {error if isinstance(error, CoevError) else traceback.format_exc()}")
        status = 1
    sys.stdout.flush()
    os._exit(status)  # Torch's threads may still be waiting for the others.


def _open_on_loopback(device: torch.device, store: dist.Store, rank: int, count: int) -> None:
    """Gloo would listen on the network, and takes data from whoever connects."""
    before = os.environ.get(_INTERFACE)
    os.environ[_INTERFACE] = before or socket.if_indextoname(1)
    try:
        open_group(device, store=store, rank=rank, world_size=count)
    finally:
        if before is None:
            del os.environ[_INTERFACE]


def _cause(store: dist.Store, statuses: list[int | None]) -> str:
    if store.check(["fault"]):
        return store.get("fault").decode().strip()
    rank, status = next((rank, status) for rank, status in enumerate(statuses, start=1) if status)
    how = f"was ended by {signal.Signals(-status).name}" if status < 0 else f"ended with status {status}"
    return f"process {rank} of the run {how}; run it again to resume"
