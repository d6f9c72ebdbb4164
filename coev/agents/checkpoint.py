"""Agents and embeddings on disk. docs/formats.md describes their headers."""

from pathlib import Path
from typing import Any

import torch

from coev.agents.neural import NetworkAgent
from coev.games.base import Game
from coev.games.encoders import make_encoder
from coev.networks.architecture import Architecture, Widths, with_kind_defaults
from coev.networks.building import build_network, input_shape
from coev.networks.embedding import Embedding
from coev.support.errors import CoevError, NeedsModuleError, blame
from coev.support.references import is_reference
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
        "network": network.architecture.model_dump(mode="json"),
        "features_version": agent.encoder.version,
        "shape": [network.shape.features, network.shape.choices],
        "embedding_widths": network.shape.embedding,
        "training": training,
    }
    if agent.sample and training.get("config", {}).get("algo") == "mmd":  # Its best move is easy to exploit.
        header["sample"] = True
    write_tensors(path, network.state_dict(), header)


def load_checkpoint(path: Path, game: Game, name: str, sample: bool | None = None, module: Any = None) -> NetworkAgent:
    """`module` is the class of a network of the user's own. The file only names it, so that loading runs no code."""
    weights, header = read_tensors(path, FORMAT)
    if header.get("identity", header.get("game")) != game.identity:
        raise CoevError(f"{path}: trained on {header.get('game')}, so it cannot play {game.name}")
    architecture = Architecture.parse(with_kind_defaults(header.get("network", {}), game), path)
    if architecture.custom:
        if module is None:
            kind = architecture.kind.partition("#")[0].rpartition(".<locals>.")[2]
            option = kind if is_reference(kind) else f"FILE.py:{kind}"
            raise NeedsModuleError(
                f"{path}: its network is the class {kind}, and a checkpoint runs no code. If you trust that class, add "
                f":network={option} to the agent's name, or give load_agent the class as `network`"
            )
        architecture = Architecture.parse(header["network"] | {"kind": module}, path)
        if not architecture.custom:
            raise CoevError(f'network: expected module:Class or file.py:Class, not "{module}"')
    elif module is not None:
        raise CoevError(f"{path}: its network is coev's own {architecture.kind}, so it takes no `network`")
    embedding = _embedding_widths(path, header) if architecture.embedding else ()
    with blame(path):
        shape = input_shape(architecture, game, embedding)
    version = make_encoder(architecture.encoder, game).version
    if header.get("features_version") != version:
        raise CoevError(
            f"{path}: trained on version {header.get('features_version')} of the {architecture.features} "
            f"features, and this release has version {version}; upgrade coev"
        )
    if header.get("shape") != (sizes := [shape.features, shape.choices]):
        raise CoevError(f"{path}: its inputs and actions number {header.get('shape')}; this {game.name} has {sizes}")
    if architecture.custom:  # It may hold tensors that are not saved, or that are tied, so it is built for real.
        with torch.random.fork_rng(devices=[]):
            network = build_network(architecture, game)
        try:
            network.load_state_dict(weights)
        except RuntimeError as error:
            cause = " ".join(str(error).split("\n")[1].split()).replace("module.", "")
            raise CoevError(f"{path}: its weights do not fit the class that was given ({cause:.200})") from None
    else:
        with torch.device("meta"):
            network = build_network(architecture, game, embedding)
        assign_weights(network, weights, path)
    agent = NetworkAgent(name, network, game, header.get("sample") is True if sample is None else sample)
    agent.training, agent.trained_rules = header.get("training", {}), header.get("rules", {})
    return agent


def read_training(path: Path) -> dict[str, Any]:
    """How a checkpoint says that its weights came about."""
    return read_tensors(path, FORMAT)[1].get("training", {})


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
