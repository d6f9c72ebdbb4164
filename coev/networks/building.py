"""From an architecture to a network."""

from coev.games.base import Game
from coev.games.encoders import make_encoder
from coev.networks.architecture import Architecture, check_architecture, kinds_of
from coev.networks.base import Network, Shape
from coev.networks.compiled.switch import passes_are_allowed
from coev.networks.custom import CustomNetwork
from coev.support.errors import CoevError
from coev.support.references import resolved


def input_shape(architecture: Architecture, game: Game, embedding: tuple[int, ...] = ()) -> Shape:
    """`embedding` holds the widths of the layers of its embedding, if it has one."""
    check_architecture(architecture, game, game.name)
    if architecture.privileged_critic and game.num_seats == 1:
        raise CoevError(f"{game.name} has no other seat for a privileged critic to see")
    encoder = make_encoder(architecture.encoder, game)
    privileged = encoder.privileged_size if architecture.privileged_critic else 0
    return Shape(encoder.size, encoder.num_choices, privileged, embedding)


def build_network(architecture: Architecture, game: Game, embedding: tuple[int, ...] = ()) -> Network:
    """With new weights, drawn from torch's global generator. It is in eval mode, as it is whenever it plays."""
    shape = input_shape(architecture, game, embedding)
    kind = CustomNetwork if architecture.custom else resolved(kinds_of(game)[architecture.kind].network)
    network = kind(architecture, shape).eval()
    return network if network.compiled and passes_are_allowed() else network.use_plain_torch()
