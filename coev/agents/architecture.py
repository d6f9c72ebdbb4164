"""The settings that describe a network. They stand apart from it so that reading a config needs no torch."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from coev.support.settings import AnyCase, Count, Settings, overlay

_DEFAULTS_BY_KIND = {"scorer": {"features": "cards", "hidden": (32, 32), "activation": "relu"}}


class Architecture(Settings):
    kind: Annotated[Literal["scorer", "mlp"], AnyCase] = "mlp"
    """`scorer` is one small network shared by all candidate cards. The kind sets the other defaults."""
    features: Annotated[Literal["cards", "observation"], AnyCase] = "observation"
    hidden: Annotated[tuple[Annotated[Count, Field(le=8192)], ...], Field(min_length=1, max_length=16)] = (
        256,
        128,
    )
    activation: Annotated[Literal["relu", "tanh"], AnyCase] = "tanh"

    @classmethod
    def _with_defaults(cls, table: dict[str, Any]) -> dict[str, Any]:
        return overlay(_DEFAULTS_BY_KIND.get(str(table.get("kind")).strip().lower(), {}), table)

    @model_validator(mode="after")
    def _scorer_reads_cards(self) -> Self:
        if self.kind == "scorer" and self.features != "cards":
            raise ValueError('the card scorer needs features = "cards"; for the planes, set kind = "mlp"')
        return self
