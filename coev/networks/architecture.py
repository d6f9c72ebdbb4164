"""The settings that describe a network. They stand apart from it so that reading a config needs no torch."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from coev.support.settings import AnyCase, Count, Settings, overlay

ATTENTION_HEADS = 4
PLANE_KINDS = ("conv", "deepsets", "attention", "window")
Widths = Annotated[tuple[Annotated[Count, Field(le=8192)], ...], Field(min_length=1, max_length=16)]
_Kind = Literal["scorer", "mlp", "lstm", "conv", "deepsets", "attention", "window", "lines"]
_Side = Annotated[Count, Field(le=32)]

_DEFAULTS_BY_KIND: dict[str, dict[str, Any]] = {
    "scorer": {"features": "cards", "hidden": (32, 32), "activation": "relu"},
    "lstm": {"hidden": (128, 128)},
    "conv": {"hidden": (32, 32, 32), "activation": "relu"},
    "deepsets": {"hidden": (32, 32), "activation": "relu"},
    "attention": {"hidden": (32, 32), "activation": "relu"},
    "window": {"hidden": (64, 32), "activation": "relu"},
    "lines": {"hidden": (16, 32), "activation": "relu", "board": (6, 7, 4)},
}


class EmbeddingUse(Settings):
    file: Annotated[str, BeforeValidator(str)]
    """Made by `coev embed`. Its weights are copied into the agent, which then needs the file no more."""
    frozen: bool = True
    beside: bool = False
    """Feed the observation as well as its embedding."""


class Architecture(Settings):
    kind: Annotated[_Kind, AnyCase] = "mlp"
    """Sets the defaults of the fields below."""
    features: Annotated[Literal["cards", "observation"], AnyCase] = "observation"
    belief: bool = False
    """Add what the learned belief says of the rival's hand to the features."""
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

    @classmethod
    def _with_defaults(cls, table: dict[str, Any]) -> dict[str, Any]:
        return overlay(_DEFAULTS_BY_KIND.get(str(table.get("kind")).strip().lower(), {}), table)

    @property
    def needs_gin(self) -> bool:
        return self.features == "cards" or self.belief or self.kind in PLANE_KINDS

    @model_validator(mode="after")
    def _can_work(self) -> Self:
        if self.kind == "scorer" and self.features != "cards":
            raise ValueError('the card scorer needs features = "cards"; for the planes, set kind = "mlp"')
        if self.kind in PLANE_KINDS and self.features != "observation":
            raise ValueError(f'{self.kind} reads the planes, so it needs features = "observation"')
        if self.shared and self.kind in ("scorer", "lstm", "window", "lines"):
            raise ValueError(f"{self.kind} always has a separate critic, so it cannot be shared")
        if self.kind == "window" and self.belief:
            raise ValueError("window reads the four planes alone, so it takes no belief")
        if self.shared and self.critic_hidden:
            raise ValueError("a shared critic has no layers of its own, so it takes no critic_hidden")
        if self.embedding and (self.kind not in ("mlp", "lstm") or self.features != "observation" or self.belief):
            raise ValueError("an embedding feeds an mlp or lstm that reads the observation alone")
        if self.kind == "lstm" and (self.critic_hidden or self.hidden)[-1] != self.hidden[-1]:
            raise ValueError("the critic's memory, the last of critic_hidden, must be as wide as the actor's")
        if (self.kind == "lines") != (self.board is not None):
            raise ValueError('`board` and kind = "lines" go together')
        if self.board and (self.features != "observation" or self.belief):
            raise ValueError("lines reads the observation alone")
        if self.board and not 2 <= self.board[2] <= max(self.board[:2]):
            raise ValueError("a run must be two cells or more, and fit on the board")
        for widths in (self.hidden, self.critic_hidden or self.hidden):
            if self.kind == "attention" and (len(set(widths)) > 1 or widths[0] % ATTENTION_HEADS):
                raise ValueError(f"attention layers need one width, a multiple of {ATTENTION_HEADS}")
        return self
