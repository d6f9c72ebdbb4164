"""Compiles every kernel that the games launch, as for an H100, and prints the size of each one's machine code."""

from types import SimpleNamespace

import numba
import numpy as np
import torch
from cuda.core import Linker, LinkerOptions, ObjectCode
from numba import cuda

from coev import load_game
from coev.support.cuda import Launcher, entry_point

launches = {}
cuda.select_device = lambda index: None
cuda.to_device = np.copy
cuda.dispatcher.get_current_device = lambda: SimpleNamespace(compute_capability=(9, 0))
Launcher.for_each_row = lambda self, kernel, rows, *arguments: launches.setdefault(kernel, arguments)

for game in map(load_game, ["gin", "gin-standard:match_to=100", "leduc"]):
    batch, zeros = game._device_batch()(game, 2, torch.device("cpu")), torch.zeros(2, dtype=torch.int64)
    batch.reset(np.uint64(1), zeros)
    batch.step(zeros)
    for features in batch.features:
        batch.encode(features)
        batch.privileged(features)

for kernel, arguments in launches.items():
    types = numba.int64, numba.typeof(tuple(one.numpy() if torch.is_tensor(one) else one for one in arguments))
    ptx, _ = cuda.compile_ptx(entry_point(kernel).py_func, types, cc=(9, 0), device=False, abi="numba")
    linker = Linker(ObjectCode.from_ptx(ptx.encode()), options=LinkerOptions(arch="sm_90"))
    print(kernel.__name__, len(linker.link("cubin").code))
