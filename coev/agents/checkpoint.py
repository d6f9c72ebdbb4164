"""Agents and embeddings on disk. docs/formats.md describes their headers."""

from pathlib import Path
from typing import Any

import torch

from coev.agents.neural import NetworkAgent
from coev.games.base import Game
from coev.games.encoders import input_shape, make_encoder
from coev.networks import build_network
from coev.networks.architecture import Architecture, Widths
from coev.networks.embedding import Embedding
from coev.support.errors import CoevError
from coev.support.settings import Settings
from coev.support.tensors import assign_weights, read_tensors, write_tensors

FORMAT = "coev-agent/1"
_EMBEDDING_FORMAT = "coev-embedding/1"


class _EmbeddingShape(Settings):
    embedding_widths: Widths


def save_agent(path: Path, agent: NetworkAgent, training: dict[str, Any]) -> None:
    """`training` says how the weights came about, and travels with them."""
    network = agent.network
    header = {
        "format": FORMAT,
        "game": agent.game.name,
        "identity": agent.game.identity,
        "rules": agent.game.describe_rules(),
        "network": network.architecture.model_dump(),
        "features_version": agent.encoder.version,
        "shape": [network.shape.features, network.shape.choices],
        "embedding_widths": network.shape.embedding,
        "training": training,
    }
    write_tensors(path, network.state_dict(), header)


def load_checkpoint(path: Path, game: Game, name: str, sample: bool = False) -> NetworkAgent:
    weights, header = read_tensors(path, FORMAT)
    if header.get("identity", header.get("game")) != game.identity:
        raise CoevError(f"{path}: trained on {header.get('game')}, so it cannot play {game.name}")
    architecture = Architecture.parse(header.get("network", {}), path)
    shape = input_shape(architecture, game, _embedding_widths(path, header) if architecture.embedding else ())
    version = make_encoder(architecture, game).version
    if header.get("features_version") != version:
        raise CoevError(
            f"{path}: trained on version {header.get('features_version')} of the {architecture.features} "
            f"features, and this release has version {version}; upgrade coev"
        )
    if header.get("shape") != (sizes := [shape.features, shape.choices]):
        raise CoevError(f"{path}: its inputs and actions number {header.get('shape')}; this {game.name} has {sizes}")
    with torch.device("meta"):
        network = build_network(architecture, shape)
    assign_weights(network, weights, path)
    agent = NetworkAgent(name, network, game, sample)
    agent.training = header.get("training", {})
    return agent


def save_embedding(path: Path, embedding: Embedding, game: Game, training: dict[str, Any]) -> None:
    header = {"format": _EMBEDDING_FORMAT, "game": game.identity, "embedding_widths": embedding.widths}
    write_tensors(path, embedding.state_dict(), header | {"training": training})


def load_embedding(path: Path, game: Game) -> Embedding:
    weights, header = read_tensors(path, _EMBEDDING_FORMAT)
    if header.get("game") != game.identity:
        raise CoevError(f"{path}: an embedding of {header.get('game')}, not of {game.name}")
    with torch.device("meta"):
        embedding = Embedding(game.observation_size, _embedding_widths(path, header))
    assign_weights(embedding, weights, path)
    return embedding


def _embedding_widths(path: Path, header: dict[str, Any]) -> tuple[int, ...]:
    return _EmbeddingShape.parse({"embedding_widths": header.get("embedding_widths")}, path).embedding_widths
