"""`result.json` of a co-evolution."""

from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field

from coev.arena.evaluation import Evaluation


class Round(BaseModel):
    round: int
    llm: Evaluation
    network: Evaluation
    lesson: dict[str, Any] = {}
    """What the improver reported."""
    stand_in: dict[str, Any] | None = None
    """How well the network's opponent agreed with the model."""
    core_seconds: float
    """Of all work so far, grades included."""


class SampleMove(BaseModel):
    position: str
    network: str
    before: str
    after: str


class Coevolution(BaseModel):
    """What `coevolve` returns, and `result.json` holds."""

    format: Literal["coev-coevolution-result/1"] = "coev-coevolution-result/1"
    recipe: dict[str, Any]
    """Every field as used, but for those that may change on a resume."""
    rounds: list[Round] = []
    """From round 0, before any training. Each has a grade against the expert under `llm` and under `network`."""
    cross_play: list[list[Evaluation]] = []
    """`[i][j]` grades the model of round i against the network of round j. It is filled after the last round."""
    samples: list[SampleMove] = []
    """Some positions, each with the model's move `before` and `after` all rounds, and the last `network`'s."""
    core_seconds: float = 0
    """Processor time of all the work, summed over resumes. A server's is not in it."""
    versions: dict[str, str]
    """Of Python and the main packages."""
    commit: str | None
    """Of coev, if it ran from a checkout."""
    machine: dict[str, Any]
    """The system, processor and cores."""
    out_dir: Path = Field(default=Path(), exclude=True)
    """The folder, in which `llm` and `network` name the two agents."""
