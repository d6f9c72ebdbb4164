"""The networks. sb3-contrib's TRPO tells a critic's parameters from an actor's by "value" in their names."""

from coev.agents.architecture import Architecture
from coev.agents.networks.base import Network, Shape
from coev.agents.networks.lines import LineScorer
from coev.agents.networks.lstm import Lstm
from coev.agents.networks.mlp import Mlp
from coev.agents.networks.planes import PlaneNetwork
from coev.agents.networks.scorer import CardScorer
from coev.agents.networks.window import WindowNetwork

__all__ = ["Lstm", "Network", "Shape", "build_network"]


def build_network(architecture: Architecture, shape: Shape) -> Network:
    kinds: dict[str, type[Network]] = {
        "mlp": Mlp,
        "scorer": CardScorer,
        "lstm": Lstm,
        "window": WindowNetwork,
        "lines": LineScorer,
    }
    return kinds.get(architecture.kind, PlaneNetwork)(architecture, shape)
