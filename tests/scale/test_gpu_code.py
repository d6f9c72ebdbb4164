import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest


@pytest.mark.slow
@pytest.mark.long
@pytest.mark.skipif(not find_spec("numba_cuda"), reason="needs the extra gpu, but no GPU")
def test_every_kernel_compiles_to_machine_code_for_a_gpu():
    command, real = [sys.executable, Path(__file__).with_name("compile_for_gpu.py")], {"NUMBA_ENABLE_CUDASIM": "0"}
    done = subprocess.run(command, env=os.environ | real, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    sizes = dict(map(str.split, done.stdout.splitlines()))
    assert {"_deal", "_play", "_describe", "_describe_rival", "_roll"} <= sizes.keys()
    assert all(int(size) > 1000 for size in sizes.values())
