"""Imports of the packages that a plain install leaves out."""

from importlib import import_module
from types import ModuleType

from coev.support.errors import CoevError

# The modules that the extra `all` brings, by the package that holds each.
_PACKAGES = {"pyspiel": "open_spiel", "pygame": "pygame-ce", "tree": "dm-tree"} | {
    name: name
    for name in (
        "aiohttp",
        "chess",
        "fastapi",
        "httpx",
        "huggingface_hub",
        "jsonschema",
        "ollama",
        "onnx",
        "onnxscript",
        "rlcard",
        "shimmy",
        "tensorboard",
        "uvicorn",
        "matplotlib",
    )
}
LOCAL_MODULES = ("transformers", "peft", "psutil")  # Those of the extra `local`.


def require(module: str, purpose: str) -> ModuleType:
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise not_installed(error, purpose) from None


def not_installed(error: ModuleNotFoundError, purpose: str) -> CoevError:
    module = (error.name or "").partition(".")[0]
    if module in LOCAL_MODULES:
        return CoevError(f"{purpose} needs the package {module}; pip install 'coev[local]' brings it")
    if module in _PACKAGES:
        return CoevError(f"{purpose} needs the package {_PACKAGES[module]}; pip install 'coev[all]' brings it")
    return CoevError(f"{purpose}: {str(error).replace('No module', 'no module')}")
