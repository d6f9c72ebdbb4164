"""What a finished run reports, and what a running one does."""

from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field

from coev.arena.evaluation import Evaluation


class CurvePoint(BaseModel):
    """The learner against the benchmark agent, on the selection deals."""

    steps: int
    seconds: float
    stage: str
    games: int
    win_rate: float
    ci95: tuple[float, float]
    mean_return: float


class Progress(BaseModel):
    format: Literal["coev-progress/1"] = "coev-progress/1"
    steps: int
    total_steps: int
    seconds: float
    stage: str
    latest: CurvePoint | None


class TrainResult(BaseModel):
    """The content of result.json."""

    format: Literal["coev-result/1"] = "coev-result/1"
    config: dict[str, Any]
    game: str
    rules: dict[str, Any]
    steps: int
    train_seconds: float
    threads: int
    device: str
    resumed_at: list[int]  # The steps from which the run was continued.
    kept_steps: int  # When the graded weights were taken.
    curve: list[CurvePoint]
    benchmark: str  # Its key in `eval`.
    eval: dict[str, Evaluation]
    opponents: dict[str, dict[str, int]]  # Games, wins and losses against each one actually played.
    stages: list[dict[str, Any]]  # The same, stage by stage.
    imitation: dict[str, Any] | None = None  # Who taught it, and how well it agrees with them.
    games_without_a_move: int
    versions: dict[str, str]
    commit: str | None
    machine: dict[str, Any]
    out_dir: Path = Field(default=Path(), exclude=True)  # Where it was found. Give it to `load_agent`.
