"""Agents on disk: one safetensors file with JSON in its header. Loading one runs none of its author's code."""

import json
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from safetensors import SafetensorError, safe_open

from coev.agents.architecture import Architecture
from coev.agents.encoders import ENCODERS
from coev.agents.networks import build_network
from coev.agents.neural import NetworkAgent
from coev.envs.base import Game
from coev.support.errors import CoevError
from coev.support.files import check_format, write_atomically

FORMAT = "coev-agent/1"


def write_tensors(path: Path, tensors: dict[str, torch.Tensor], header: dict[str, Any]) -> None:
    copies = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in tensors.items()}
    write_atomically(path, safetensors.torch.save(copies, {"coev": json.dumps(header)}))


def read_tensors(path: Path, expected_format: str) -> tuple[dict[str, torch.Tensor], dict[str, Any]]:
    try:
        with safe_open(path, "pt") as file:
            header = json.loads((file.metadata() or {}).get("coev", "null"))
            check_format(path, header, expected_format)
            return {name: file.get_tensor(name).clone() for name in file.keys()}, header  # noqa: SIM118
    except (SafetensorError, json.JSONDecodeError) as error:
        raise CoevError(f"{path}: truncated, damaged or not a coev checkpoint ({error})") from None
    except OSError as error:
        raise CoevError(f"{path}: cannot be read ({error})") from None


def save_agent(path: Path, agent: NetworkAgent, training: dict[str, Any]) -> None:
    """`training` says how the weights came about, and travels with them."""
    network = agent.network
    header = {
        "format": FORMAT,
        "game": agent.game.name,
        "rules": agent.game.describe_rules(),
        "network": network.architecture.model_dump(),
        "features_version": agent.encoder.version,
        "shape": [network.size, network.num_choices],
        "training": training,
    }
    write_tensors(path, network.state_dict(), header)


def load_checkpoint(path: Path, game: Game, name: str, sample: bool = False) -> NetworkAgent:
    weights, header = read_tensors(path, FORMAT)
    if header.get("game") != game.name:
        raise CoevError(f"{path}: trained on {header.get('game')}, so it cannot play {game.name}")
    architecture = Architecture.parse(header.get("network", {}), path)
    encoder = ENCODERS[architecture.features](game)
    if header.get("features_version") != encoder.version:
        raise CoevError(
            f"{path}: trained on version {header.get('features_version')} of the {architecture.features} "
            f"features, and this release has version {encoder.version}; upgrade coev"
        )
    shape = [encoder.size, encoder.num_choices]
    if header.get("shape") != shape:
        raise CoevError(
            f"{path}: its inputs and actions number {header.get('shape')}, but this {game.name} has {shape}"
        )
    if not all(tensor.dtype == torch.float32 and tensor.isfinite().all() for tensor in weights.values()):
        raise CoevError(f"{path}: damaged: its weights are not all finite 32-bit numbers")
    with torch.device("meta"):  # Takes no memory for a header that lies, and no random numbers.
        network = build_network(architecture, encoder.size, encoder.num_choices)
    try:
        network.load_state_dict(weights, assign=True)
    except RuntimeError:
        raise CoevError(f"{path}: damaged: its weights do not fit the network that it describes") from None
    return NetworkAgent(name, network, game, sample)
