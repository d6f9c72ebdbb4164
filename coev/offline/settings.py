"""The `[imitation]` table of a config."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from coev.support.settings import AnyCase, Count, Epochs, Positive, Settings

RecordedGames = Annotated[Count, Field(le=1_000_000)]
Name = Annotated[str, BeforeValidator(str)]


class Imitation(Settings):
    """Learning from recorded moves, before any reinforcement learning."""

    method: Annotated[Literal["clone", "dagger", "awr"], AnyCase] = "clone"
    dataset: Name | None = None
    """A file made by `coev record`. Without one, the teacher's games against itself are recorded."""
    teacher: Any = None
    """Any agent. DAgger asks it what it would do in the positions that the learner reaches."""
    games: RecordedGames = 2000
    """Recorded at the start, and in each round of DAgger."""
    rounds: Annotated[Count, Field(le=1000)] = 3
    epochs: Epochs = 4
    batch_size: Count = 256
    learning_rate: Positive = 3e-3
    temperature: Positive = 1.0
    """Of AWR's weights, in standard deviations of the advantage. Lower is greedier."""

    @model_validator(mode="after")
    def _has_a_source(self) -> Self:
        if self.method == "dagger" and self.teacher is None:
            raise ValueError("DAgger asks a teacher about new positions, so it needs `teacher`")
        if self.method != "dagger" and (self.teacher is None) == (self.dataset is None):
            raise ValueError(f"{self.method} needs either a `dataset` or a `teacher` to record, and not both")
        return self
