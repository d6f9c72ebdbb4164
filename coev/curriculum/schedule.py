"""A curriculum as data."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from coev.networks.architecture import Architecture
from coev.support.extensions import AS_TEXT, own_or
from coev.support.settings import Count, Epochs, NonNegative, Positive, Settings, Share

POOL, SELF, STAND_IN = "pool", "self", "stand-in"


class Stage(Settings):
    name: str = ""
    opponents: dict[str, NonNegative]
    """Relative weights of `pool`, `self` and any agents, `random` among them."""
    until: Annotated[Share, Field(gt=0)] | None = None
    """The share of the budget at which the stage ends."""
    win_rate: Annotated[Share, Field(gt=0)] | None = None
    """The stage ends early once the learner wins this share of `window` games in a row."""
    window: Annotated[Count, Field(le=1_000_000)] = 1000

    @field_validator("opponents")
    @classmethod
    def _tidy_opponents(cls, opponents: dict[str, float]) -> dict[str, float]:
        if not any(opponents.values()):
            raise ValueError("give at least one opponent a weight above zero")
        # Other names keep their case, since they may be paths.
        words = (POOL, SELF, STAND_IN, "random")
        tidy = {name.lower() if name.lower() in words else name: weight for name, weight in opponents.items()}
        if len(tidy) < len(opponents):
            raise ValueError("an opponent is given twice")
        return tidy


class PoolSettings(Settings):
    size: Annotated[Count, Field(le=1000)] = 10
    """The most snapshots kept. The oldest leaves first; seed models stay, and are not counted."""
    sampling: Annotated[Any, own_or("uniform", "recent", "pfsp"), AS_TEXT] = "recent"
    """Or your own function, from a list of `Snapshot` to a weight for each."""
    snapshot_every: Annotated[Share, Field(gt=0)] = 0.05
    """As a share of the budget."""
    active: Annotated[Count, Field(le=100_000)] = 2
    """How many are drawn for each rollout. Each costs one forward pass a move."""


class StandInSettings(Settings):
    """A network that is distilled from recorded games at the start of a run, and plays as `stand-in`."""

    dataset: Annotated[str, BeforeValidator(str)]
    teacher: str | None = None
    """The agent whose live moves refresh it."""
    live_moves: Annotated[Count, Field(le=100_000)] = 256
    """In each refresh."""
    refresh_every: Annotated[Share, Field(gt=0)] = 0.05
    """As a share of the budget."""
    wait: bool = False
    """Hold training until the teacher has answered, which makes the run repeatable."""
    sample: bool = True
    network: Architecture | None = None
    epochs: Epochs = 8
    batch_size: Count = 256
    learning_rate: Positive = 3e-3

    @field_validator("network")
    @classmethod
    def _is_plain(cls, network: Architecture | None) -> Architecture | None:
        if network and (network.kind == "lstm" or network.custom or network.embedding or network.privileged_critic):
            raise ValueError("a stand-in is one of coev's own networks, with no memory, embedding or privileged critic")
        return network


class Schedule(Settings):
    format: Literal["coev-schedule/1"] = "coev-schedule/1"
    stages: Annotated[tuple[Stage, ...], Field(min_length=1)]
    pool: PoolSettings = PoolSettings()
    sample: bool = False
    """Whether `self` and the snapshots draw moves from their policy, and do not play their best."""
    stand_in: StandInSettings | None = None

    @model_validator(mode="after")
    def _stages_follow_on(self) -> Self:
        *earlier, last = self.stages
        for number, stage in enumerate(earlier, start=1):
            if stage.until is None and stage.win_rate is None:
                raise ValueError(f"stage {number} never ends; give it `until` or `win_rate`")
        if last.until not in (None, 1) or last.win_rate is not None:
            raise ValueError("the last stage runs to the end, so it takes no `until` or `win_rate`")
        ends = [stage.until for stage in earlier if stage.until is not None]
        if ends != sorted(set(ends)) or 1 in ends:
            raise ValueError(f"`until` must rise from stage to stage and stay below 1, but it goes {ends}")
        if any(STAND_IN in stage.opponents for stage in self.stages) != bool(self.stand_in):
            raise ValueError(f"the opponent {STAND_IN} and the table [stand_in] go together")
        return self

    def named_opponents(self) -> list[str]:
        names: dict[str, Any] = {name: None for stage in self.stages for name in stage.opponents}
        return [name for name in names if name not in (POOL, SELF, STAND_IN)]
