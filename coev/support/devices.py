"""Where torch computes."""

import torch

from coev.support.errors import CoevError


def choose_device(name: str) -> torch.device:
    device = torch.device(("cuda" if torch.cuda.is_available() else "cpu") if name == "auto" else name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise CoevError(f'device: torch finds no GPU "{name}"; set device = "cpu"')
    if device.type == "mps" and not torch.backends.mps.is_available():
        raise CoevError('device: torch finds no Metal GPU; set device = "cpu"')
    return device
