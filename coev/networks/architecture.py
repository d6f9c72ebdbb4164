"""The settings that describe a network. They stand apart from it so that reading a config needs no torch."""

import re
from collections.abc import Mapping
from itertools import pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, JsonValue, PlainValidator, model_validator

from coev.games.base import Game, NetworkKind
from coev.games.encoders import OBSERVATION
from coev.games.registry import built_in_games
from coev.support.errors import CoevError, unknown
from coev.support.extensions import AS_TEXT
from coev.support.settings import UNLESS_UNSET, AnyCase, Count, Settings, lower_keys, overlay

Widths = Annotated[tuple[Annotated[Count, Field(le=8192)], ...], Field(min_length=1, max_length=16)]
_Side = Annotated[Count, Field(le=32)]
MOST_WEIGHTS = 200_000_000


def is_custom(kind: Any) -> bool:
    """Whether `kind` is a user's class, or text that stands for one, and not the name of a kind."""
    return not (isinstance(kind, str) and re.fullmatch(r"\s*[\w-]*\s*", kind))


def _kind(value: Any) -> Any:
    if isinstance(value, str):
        return value.strip() if is_custom(value) else value.strip().lower()
    if hasattr(value, "state_dict") and not isinstance(value, type):
        raise ValueError(f"give the class {type(value).__name__}, not an instance: each run builds its own, seeded")
    if not callable(value):
        raise ValueError(f"expected a kind of network, a torch.nn.Module class or file.py:Class, not {value!r}")
    return value


class EmbeddingUse(Settings):
    file: Annotated[str, BeforeValidator(str)]
    """Made by `coev embed`. Its weights are copied into the agent, which then needs the file no more."""
    frozen: bool = True
    beside: bool = False
    """Feed the observation as well as its embedding."""


class Architecture(Settings):
    """The `network` table of a config."""

    kind: Annotated[Any, PlainValidator(_kind), AS_TEXT] = "mlp"
    """`mlp`, `lstm`, `lines` or one that the game brings, which sets the defaults below. Or your own module."""
    options: Annotated[dict[str, JsonValue], UNLESS_UNSET] = Field(default_factory=dict)
    """Further arguments for your own module."""
    features: Annotated[str, AnyCase] = OBSERVATION
    """What it reads: the game's observation, or features that the game brings."""
    belief: bool = False
    """Add the game's learned belief about what is hidden to the features."""
    hidden: Widths = (256, 128)
    """The width of each layer. An LSTM's last is its memory."""
    activation: Annotated[Literal["relu", "tanh"], AnyCase] = "tanh"
    critic_hidden: Widths | None = None
    """The critic's widths, where they differ from the actor's."""
    shared: bool = False
    """The critic reads the actor's last layer, and has no layers of its own."""
    privileged_critic: bool = False
    """The critic also sees what the other seats see. It runs in training only, so the agent stays fair."""
    embedding: EmbeddingUse | None = None
    board: tuple[_Side, _Side, _Side] | None = None
    """For `lines`: the board's height and width, and the length of a run."""

    @property
    def custom(self) -> bool:
        return is_custom(self.kind)

    @property
    def encoder(self) -> str:
        """Its name in `Game.encoders`."""
        return self.features + "+belief" * self.belief

    def refuse(self, *fields: str) -> None:
        """For a kind that has no use for `fields`."""
        for name in fields:
            if getattr(self, name) != type(self).model_fields[name].get_default(call_default_factory=True):
                raise ValueError(f"{'your own module' if self.custom else self.kind} takes no network.{name}")

    @model_validator(mode="after")
    def _can_work(self) -> Self:
        if self.custom:
            self.refuse("hidden", "activation", "critic_hidden", "shared", "privileged_critic", "embedding", "board")
            return self
        self.refuse("options")
        if self.shared and self.critic_hidden:
            raise ValueError("a shared critic has no layers of its own, so it takes no critic_hidden")
        if self.embedding and (self.kind not in ("mlp", "lstm") or self.encoder != OBSERVATION):
            raise ValueError("an embedding feeds an mlp or lstm that reads the observation alone")
        if (self.kind == "lines") != (self.board is not None):
            raise ValueError('`board` and kind = "lines" go together')
        towers = [self.hidden] if self.shared else [self.hidden, self.critic_hidden or self.hidden]
        if (weights := sum(a * b for widths in towers for a, b in pairwise(widths))) > MOST_WEIGHTS:
            raise ValueError(f"those layers hold {weights:,} weights, and the limit is {MOST_WEIGHTS:,}")
        return self


def _check_lstm(network: Architecture) -> None:
    network.refuse("shared")
    if (network.critic_hidden or network.hidden)[-1] != network.hidden[-1]:
        raise ValueError("the critic's memory, the last of critic_hidden, must be as wide as the actor's")


def _check_lines(network: Architecture) -> None:
    network.refuse("shared", "features", "belief")
    if network.board and not 2 <= network.board[2] <= max(network.board[:2]):
        raise ValueError("a run must be two cells or more, and fit on the board")


_KINDS = {
    "mlp": NetworkKind("coev.networks.mlp:Mlp"),
    "lstm": NetworkKind("coev.networks.lstm:Lstm", {"hidden": (128, 128)}, _check_lstm),
    "lines": NetworkKind(
        "coev.networks.lines:LineScorer", {"hidden": (16, 32), "activation": "relu", "board": (6, 7, 4)}, _check_lines
    ),
}


def kinds_of(game: Game | type[Game]) -> dict[str, NetworkKind]:
    return _KINDS | dict(game.networks)


def with_kind_defaults(table: Any, game: Game | type[Game]) -> Any:
    """`table`, filled in with the defaults of the kind that it names."""
    if not isinstance(table, Mapping):
        return table
    name = str(lower_keys(table).get("kind")).strip().lower()
    kind = next((kinds_of(one)[name] for one in (game, *built_in_games().values()) if name in kinds_of(one)), None)
    return overlay(kind.defaults, table) if kind else table


def architecture_for(table: Mapping[str, Any], game: Game) -> Architecture:
    return Architecture.parse(with_kind_defaults(table, game))


def check_architecture(network: Architecture, game: Game | type[Game], name: str) -> None:
    """Raise a `CoevError` unless `game`, which is called `name`, has that kind of network and those features."""

    def has_kind(one: Game | type[Game]) -> bool:
        return network.custom or network.kind in kinds_of(one)

    def suits(one: Game | type[Game]) -> bool:
        return has_kind(one) and network.encoder in (OBSERVATION, *one.encoders)

    if not suits(game):
        if others := [other for other, one in built_in_games().items() if suits(one)]:
            raise CoevError(f"that network is for the games {' and '.join(others)}; {name} can use mlp or lstm")
        if not has_kind(game):
            raise unknown("network.kind", network.kind, kinds_of(game))
        raise unknown("network.features", network.encoder, [OBSERVATION, *game.encoders])
    try:
        if not network.custom:
            kinds_of(game)[network.kind].check(network)
    except ValueError as error:
        raise CoevError(f"network: {error}") from None
