"""The networks. sb3-contrib's TRPO tells a critic's parameters from an actor's by "value" in their names."""

from coev.gin_rummy.networks.planes import PlaneNetwork
from coev.gin_rummy.networks.scorer import CardScorer
from coev.gin_rummy.networks.window import WindowNetwork
from coev.networks.architecture import Architecture
from coev.networks.base import Network, Shape
from coev.networks.lines import LineScorer
from coev.networks.lstm import Lstm
from coev.networks.mlp import Mlp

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
