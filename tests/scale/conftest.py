import numba
import pytest
import torch

from coev.support.cuda import can_compile


@pytest.fixture(scope="module")
def device():
    """A real GPU if there is one, and else numba's simulator of one. A process can have only one of the two."""
    if torch.cuda.is_available() and can_compile():
        yield torch.device("cuda", 0)
        return
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NUMBA_ENABLE_CUDASIM", "1")
        numba.config.reload_config()
        yield torch.device("cpu")
    numba.config.reload_config()
