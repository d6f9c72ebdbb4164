"""A model's weights and its adapter, from a hub or a folder. No code that comes with either is run."""

import hashlib
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import peft
import psutil
import safetensors.torch
import torch
import transformers
from safetensors import SafetensorError

from coev.llm.cache import digest
from coev.llm.options import LlmOptions
from coev.llm.saved import ADAPTER_CONFIG, ADAPTER_WEIGHTS
from coev.support.devices import choose_device
from coev.support.errors import CoevError
from coev.support.files import write_atomically, write_json

_ADAPTER_FILES = ADAPTER_CONFIG, ADAPTER_WEIGHTS
_HEADROOM = 1.2  # Beside the weights, for a pass.


def load_model(options: LlmOptions) -> tuple[Any, Any]:
    """The model and its tokenizer."""
    if (folder := options.adapter) and (absent := [one for one in _ADAPTER_FILES if not (folder / one).is_file()]):
        raise CoevError(f"{folder}: holds no {absent[0]}, so it is not the folder of an adapter")
    name, device = options.model, choose_device(options.device)
    dtype = getattr(torch, options.dtype or ("bfloat16" if device.type == "cuda" else "float32"))
    with _explained(name), without_progress_bars():
        config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
        if type(config) not in transformers.MODEL_FOR_CAUSAL_LM_MAPPING:
            raise CoevError(f"{name} is a {config.model_type} model, and not a causal language model")
        with torch.device("meta"):  # So that a model too large is refused before it is downloaded.
            size = transformers.AutoModelForCausalLM.from_config(config).num_parameters()
        _check_room(name, size, dtype, device)
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        if not tokenizer.encode("move", add_special_tokens=False):
            raise CoevError(f"{name} has no tokenizer's files beside its weights")
        model, report = transformers.AutoModelForCausalLM.from_pretrained(
            name, dtype=dtype, device_map=device, trust_remote_code=False, output_loading_info=True
        )
    if missing := sorted(report["missing_keys"]):
        raise CoevError(f"{name} lacks {len(missing)} of a causal language model's weights, such as {missing[0]}")
    return model.eval().requires_grad_(False), tokenizer


def sample_digest(model: Any) -> str:
    """From a few numbers of every weight, rounded so that it is the same in any precision."""
    samples = [weight.flatten()[:256].to("cpu", torch.bfloat16) for weight in model.parameters()]
    return hashlib.sha256(torch.cat(samples).view(torch.uint8).numpy().tobytes()).hexdigest()[:16]


def settings_digest(model: Any, adapted: Any) -> str:
    """Of all in their configs that could change an answer."""
    tables = [model.config.to_dict(), _adapter_config(adapted) if adapted else {}]
    return digest(*({key: repr(one) for key, one in table.items() if "name_or_path" not in key} for table in tables))


def with_adapter(model: Any, folder: Path, name: str, is_base: bool | None) -> Any:
    """`name` is the model's. `is_base` says whether it has the weights on which the adapter was trained, if known."""
    try:
        config = peft.PeftConfig.from_pretrained(str(folder))
        stored = safetensors.torch.load_file(folder / ADAPTER_WEIGHTS)
    except (OSError, ValueError, TypeError, LookupError, SafetensorError) as error:
        raise CoevError(f"{folder}: the adapter is damaged ({_first_line(error)})") from None
    if not isinstance(config, peft.LoraConfig) or config.megatron_config:  # That would import a module that it names.
        raise CoevError(f"{folder}: it is not a plain LoRA adapter")
    if not all(weight.isfinite().all() for weight in stored.values()):
        raise CoevError(f"{folder}: the adapter is damaged (its weights are not all finite numbers)")
    base = config.base_model_name_or_path
    if is_base is None and base and not any(Path(one).is_absolute() or Path(one).exists() for one in (base, name)):
        is_base = base.lower() == name.lower()
    misfit = CoevError(f"{folder}: the adapter does not match {name}; it was trained on other weights, from {base}")
    if is_base is False:  # Another model of the same shape would take it, and play badly.
        raise misfit
    try:
        adapted = _attached(model, config)
    except ValueError:
        raise misfit from None
    except (TypeError, LookupError, AttributeError) as error:
        raise CoevError(f"{folder}: the adapter is damaged ({_first_line(error)})") from None
    if _shapes(adapter_weights(adapted)) != _shapes(stored):
        raise misfit
    peft.set_peft_model_state_dict(adapted, stored)
    return adapted


def with_new_adapter(model: Any, rank: int) -> Any:
    """On every linear layer. It changes nothing until it is trained."""
    return _attached(model, peft.LoraConfig("CAUSAL_LM", r=rank, lora_alpha=2 * rank, target_modules="all-linear"))


def adapter_weights(adapted: Any) -> dict[str, torch.Tensor]:
    return peft.get_peft_model_state_dict(adapted, save_embedding_layers=False)


def save_adapter(adapted: Any, folder: Path) -> None:
    """As peft would, but atomically and at 16 bits."""
    weights = {name: weight.to("cpu", torch.float16).contiguous() for name, weight in adapter_weights(adapted).items()}
    write_atomically(folder / ADAPTER_WEIGHTS, safetensors.torch.save(weights, {"format": "pt"}))
    write_json(folder / ADAPTER_CONFIG, _adapter_config(adapted))


def _adapter_config(adapted: Any) -> dict[str, Any]:
    config = adapted.active_peft_config.to_dict() | {"inference_mode": True}
    return {key: sorted(value) if isinstance(value, set) else value for key, value in config.items()}


def _attached(model: Any, config: Any) -> Any:
    with warnings.catch_warnings(action="ignore"):  # Of settings that peft corrects by itself.
        return peft.get_peft_model(model, config).eval()


def _shapes(weights: dict[str, torch.Tensor]) -> dict[str, torch.Size]:
    return {name: weight.shape for name, weight in weights.items()}


def _check_room(name: str, size: int, dtype: torch.dtype, device: torch.device) -> None:
    free = torch.cuda.mem_get_info(device)[0] if device.type == "cuda" else psutil.virtual_memory().available
    if (needed := _HEADROOM * size * dtype.itemsize) > free:
        halved = ", or halve it with dtype=bfloat16" if dtype == torch.float32 else ""
        raise CoevError(
            f"{name} does not fit in memory: its {size:,} weights need {needed / 2**30:,.1f} GB, and {device} has "
            f"{free / 2**30:,.1f} GB free; choose a smaller model{halved}"
        )


@contextmanager
def without_progress_bars() -> Iterator[None]:
    """Those of transformers. The hub's client still shows a download."""
    before = transformers.logging.set_tqdm_hook(lambda make, given, named: make(*given, **named | {"disable": True}))
    try:
        yield
    finally:
        transformers.logging.set_tqdm_hook(before)


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except CoevError:
        raise
    except Exception as error:  # The hub's client, transformers and each kind of model have errors of their own.
        verb = "loaded" if Path(name).is_dir() else "downloaded, and is no folder here"
        raise CoevError(f"the model {name} cannot be {verb} ({_first_line(error)})") from None


def _first_line(error: Exception) -> str:
    return f"{str(error).strip().partition(chr(10))[0] or type(error).__name__:.300}"
