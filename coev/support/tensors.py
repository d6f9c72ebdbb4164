"""Arrays on disk: one safetensors file with JSON in its header. Reading one runs none of its author's code."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from safetensors import SafetensorError, safe_open

from coev.support.errors import CoevError
from coev.support.files import check_format, write_atomically


def write_tensors(path: Path, tensors: Mapping[str, torch.Tensor], header: dict[str, Any]) -> None:
    copies = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in tensors.items()}
    write_atomically(path, safetensors.torch.save(copies, {"coev": json.dumps(header)}))


def read_tensors(path: Path, expected_format: str) -> tuple[dict[str, torch.Tensor], dict[str, Any]]:
    kind = expected_format.partition("/")[0]
    try:
        with safe_open(path, "pt") as file:
            header = json.loads((file.metadata() or {}).get("coev", "null"))
            check_format(path, header, expected_format)
            return {name: file.get_tensor(name).clone() for name in file.keys()}, header  # noqa: SIM118
    except (SafetensorError, json.JSONDecodeError) as error:
        raise CoevError(f"{path}: truncated, damaged or not a {kind} file ({error})") from None
    except OSError as error:
        raise CoevError(f"{path}: {'cannot be read: ' + str(error) if path.exists() else 'no such file'}") from None


def assign_weights(module: torch.nn.Module, weights: dict[str, torch.Tensor], path: Path) -> None:
    """Build `module` on the meta device, which takes no memory if a header lies, and no random numbers."""
    if not all(tensor.dtype == torch.float32 and tensor.isfinite().all() for tensor in weights.values()):
        raise CoevError(f"{path}: damaged: its weights are not all finite 32-bit numbers")
    try:
        module.load_state_dict(weights, assign=True)
    except RuntimeError:
        raise CoevError(f"{path}: damaged: its weights do not fit the network that it describes") from None
