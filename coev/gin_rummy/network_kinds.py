"""The names and settings of the card networks. They stand apart from them so that reading a config needs no torch."""

from typing import Any

from coev.games.base import NetworkKind

ATTENTION_HEADS = 4


def _check_scorer(network: Any) -> None:
    if network.features != "cards":
        raise ValueError('the card scorer needs features = "cards"; for the planes, set kind = "mlp"')
    network.refuse("shared", "embedding")


def _check_planes(network: Any) -> None:
    if network.features != "observation":
        raise ValueError(f'{network.kind} reads the planes, so it needs features = "observation"')
    network.refuse("embedding")


def _check_attention(network: Any) -> None:
    _check_planes(network)
    for widths in (network.hidden, network.critic_hidden or network.hidden):
        if len(set(widths)) > 1 or widths[0] % ATTENTION_HEADS:
            raise ValueError(f"attention layers need one width, a multiple of {ATTENTION_HEADS}")


def _check_window(network: Any) -> None:
    _check_planes(network)
    network.refuse("shared", "belief")


def _check_suits(network: Any) -> None:
    if (network.features, network.activation, network.privileged_critic) != ("history", "relu", True):
        raise ValueError('suits needs features = "history", activation = "relu" and its privileged critic')
    network.refuse("shared", "embedding", "belief")
    *widths, scorer = network.hidden
    if len(set(widths)) != 1 or len(set(network.critic_hidden or widths)) != 1 or scorer < 2:
        raise ValueError("suits needs layers of one width, and in `hidden` then the scorer's, as in [64, 64, 32]")


_PLANES = "coev.gin_rummy.networks.planes:PlaneNetwork"
KINDS = {
    "scorer": NetworkKind(
        "coev.gin_rummy.networks.scorer:CardScorer",
        {"features": "cards", "hidden": (32, 32), "activation": "relu"},
        _check_scorer,
    ),
    "suits": NetworkKind(
        "coev.gin_rummy.networks.suits:SuitNetwork",
        {"features": "history", "hidden": (64, 64, 64, 32), "activation": "relu", "privileged_critic": True},
        _check_suits,
    ),
    "conv": NetworkKind(_PLANES, {"hidden": (32, 32, 32), "activation": "relu"}, _check_planes),
    "deepsets": NetworkKind(_PLANES, {"hidden": (32, 32), "activation": "relu"}, _check_planes),
    "attention": NetworkKind(_PLANES, {"hidden": (32, 32), "activation": "relu"}, _check_attention),
    "window": NetworkKind(
        "coev.gin_rummy.networks.window:WindowNetwork", {"hidden": (64, 32), "activation": "relu"}, _check_window
    ),
}
