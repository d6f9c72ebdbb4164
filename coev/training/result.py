"""What a finished run reports, and what a running one does."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from coev.agents.base import Usage
from coev.arena.evaluation import Evaluation, describe_usage
from coev.support.settings import UNLESS_NONE, UNLESS_UNSET


class CurvePoint(BaseModel):
    """The learner against the benchmark agent, on the selection deals."""

    steps: int
    seconds: float
    stage: str
    games: int
    win_rate: float
    ci95: tuple[float, float]
    mean_return: float
    win_margin: Annotated[float | None, UNLESS_NONE] = None
    exploitability: Annotated[float | None, UNLESS_NONE] = None
    llm: dict[str, Usage] = {}  # As in a grade.


class Progress(BaseModel):
    format: Literal["coev-progress/1"] = "coev-progress/1"
    steps: int
    total_steps: int
    seconds: float
    stage: str
    latest: CurvePoint | None


class TrainResult(BaseModel):
    """What `train` returns, and `result.json` holds."""

    format: Literal["coev-result/1"] = "coev-result/1"
    config: dict[str, Any]
    """Every field as used. A Python object is stored as its name and a digest."""
    game: str
    """The game's name."""
    rules: dict[str, Any]
    """The game's settings."""
    steps: int
    """Decisions by the learner."""
    stopped_early: Annotated[bool, UNLESS_UNSET] = False
    """Whether a callback ended the run before its budget."""
    train_seconds: float
    """Wall time from the first step to the last, with imitation and the curve's grades, summed over resumes."""
    core_seconds: float | None = None
    """Processor time over the same span, of all `processes` and without that of any `workers`."""
    processes: Annotated[int, Field(exclude_if=lambda count: count == 1)] = 1
    """How many it ended in."""
    threads: int
    """Of each."""
    device: str
    """Where the network was trained."""
    resumed_at: list[int]
    """The steps from which the run was continued."""
    kept_steps: int
    """When the graded weights were taken."""
    curve: list[CurvePoint]
    """Grades against the benchmark agent as the run went."""
    benchmark: str
    """The benchmark agent's key in `eval`."""
    eval: dict[str, Evaluation]
    """The final grades, by opponent."""
    opponents: dict[str, dict[str, int]]
    """Games, wins and losses against each opponent that was played in training."""
    stages: list[dict[str, Any]]
    """The same, stage by stage."""
    imitation: dict[str, Any] | None = None
    """Who taught it, and how well it agrees with them."""
    llm: dict[str, Usage] = {}
    """Calls and fallbacks, for each opponent that is a language model."""
    stand_in: dict[str, Any] | None = None
    """How well a stand-in agreed with its teacher, at first and at each refresh."""
    games_without_a_move: int
    """Games that ended before the learner's first turn."""
    digests: Annotated[dict[str, str], UNLESS_UNSET] = {}
    """Of the graded model, and of the weights, data and code that the run was given."""
    versions: dict[str, str]
    """Of Python and the main packages."""
    commit: str | None
    """Of coev, if it ran from a checkout."""
    machine: dict[str, Any]
    """The system, processor and cores."""
    out_dir: Path = Field(default=Path(), exclude=True)
    """The run's folder, which names its agent wherever one is wanted."""


def describe_teaching(result: TrainResult) -> list[str]:
    """What language models did in a run, and how like its teacher the stand-in was."""
    lines = [describe_usage(name, usage) for name, usage in result.llm.items()]
    for role, report in (("The teacher", result.imitation), ("The stand-in's teacher", result.stand_in)):
        if report and report.get("llm"):
            lines.append(describe_usage(role, report["llm"]))
    if report := result.stand_in:
        low, high = report["agreement_ci95"]
        lines.append(
            f"The stand-in agreed with {report['agreement']:.1%} of {report['held_out_decisions']:,} held-out moves "
            f"(95% interval {low:.1%} to {high:.1%}; chance gives {report['chance_agreement']:.1%}). "
            f"Refreshes by live moves: {len(report['refreshes'])}."
        )
    return lines
