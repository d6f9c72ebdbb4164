"""The groups of a config's fields. Each part of a run is given the group that it uses."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, JsonValue

from coev.arena.contest import GameCount, ThreadCount
from coev.support.extensions import AS_TEXT, own_or
from coev.support.settings import (
    UNLESS_UNSET,
    AnyCase,
    Count,
    Device,
    Epochs,
    NonNegative,
    Positive,
    Seed,
    Settings,
    Share,
    Whole,
)


class LearnerSettings(Settings):
    algo: Annotated[Any, own_or("ppo", "trpo", "mmd"), AS_TEXT] = "ppo"
    """Masked `ppo` or `trpo`; `mmd`, for equilibria; or your own on-policy class of stable-baselines3."""
    algo_options: Annotated[dict[str, JsonValue], UNLESS_UNSET] = Field(default_factory=dict)
    """Further arguments for that class, or the options of `mmd`."""
    extra_loss: Annotated[Annotated[Any, own_or()] | None, AS_TEXT, UNLESS_UNSET] = None
    """Your own function from a `Minibatch` to a scalar, which is added to the loss."""
    every_seat: Annotated[bool, UNLESS_UNSET] = False
    """In a game against `self`, PPO makes the decisions of every seat, and learns from them all. `mmd` always does."""
    n_envs: Count
    """Games at once."""
    n_steps: Count
    """Steps of each game in one rollout."""
    batch_size: Annotated[Count, Field(ge=2)]
    """Rows in a minibatch."""
    n_epochs: Epochs
    """Passes over each rollout: PPO's epochs, or TRPO's critic updates."""
    learning_rate: Positive
    """Under TRPO, the critic's."""
    lr_schedule: Annotated[Literal["linear", "constant"], AnyCase] = "linear"
    """Whether the rate falls to zero."""
    weight_decay: NonNegative = 0.0
    """Decoupled, as in AdamW. Under TRPO it reaches the critic alone."""
    gamma: Share
    """The discount."""
    gae_lambda: Share
    """Of generalised advantage estimation."""
    ent_coef: NonNegative
    """The weight of the entropy bonus."""
    clip_range: Positive = 0.2
    """PPO only."""
    vf_coef: NonNegative = 0.5
    """The weight of the value loss. Not for TRPO."""
    max_grad_norm: Positive = 0.5
    """Not for TRPO."""
    target_kl: Positive | None = None
    """TRPO's step size. Under PPO, ends an update early."""

    def rate_at(self, progress: float) -> float:
        return self.learning_rate * (1 - progress if self.lr_schedule == "linear" else 1)

    def for_games(self, games: int) -> Self:
        """The part of a process that plays so many of the games. It makes as many minibatches as the whole would."""
        return self.model_copy(
            update={"n_envs": games, "batch_size": max(2, -(-self.batch_size * games // self.n_envs))}
        )


class MmdOptions(Settings):
    magnet: NonNegative = 0.4
    """The weight of the pull toward the magnet."""
    magnet_rate: Share = 0.07
    """How far the magnet follows the learner at each update."""
    exploration: Share = 0.15
    """The share of training moves that are uniform, to explore."""
    averaging: Share = 0.3
    """About what share of the run so far the agent's weights are the average of. With 0 they are the last."""


class GradingSettings(Settings):
    keep_best: bool = True
    """Keep the weights of the best point of the curve, and not the last."""
    select_by: Annotated[Literal["win_rate", "mean_return", "exploitability"], AnyCase] = "win_rate"
    """What "best" means. The lowest exploitability needs a game whose tree can be listed."""
    keep_snapshots: Annotated[bool, UNLESS_UNSET] = False
    """Store the weights of every point of the curve, in the run's `snapshots` folder."""
    curve_points: Annotated[Count, Field(le=10_000)] = 10
    """How many grades to take as the run goes, evenly spaced."""
    selection_games: GameCount
    """For each point of the curve, on deals that are never reported."""
    eval_games: GameCount
    """For the final grade."""
    eval_seed: Seed = 0
    """Fixes the final deals. It is apart from `seed` so that the runs of a sweep share them."""
    eval_openings: Whole = 0
    """Random moves that start each graded game, for games with no chance in them."""
    eval_sample: bool = False
    """Grade moves drawn from the policy, and not the best move."""


def _not_auto(count: Any) -> Any:
    if str(count).strip().lower() == "auto":
        raise ValueError("give a number here, or use the flag `coev train --processes auto`")
    return count


class MachineSettings(Settings):
    """These say where and how fast a run goes, so they may change when it resumes."""

    out_dir: Path | None = None
    """By default a folder under runs/ that is named after this config."""
    processes: Annotated[ThreadCount, BeforeValidator(_not_auto), Field(exclude_if=lambda count: count == 1)] = 1
    """How many share the games, the minibatches and the grading."""
    threads: ThreadCount | None = None
    """In each process. By default its share of the cores, up to 4."""
    workers: Annotated[Whole, Field(le=1024)] = 0
    """Processes that step a slow PettingZoo env. With 0 it runs in this one."""
    device: Device = "auto"
    """Where the network is trained, and the games too if they can be. `auto` takes a GPU only if that is faster."""
    compiled: Annotated[bool, Field(exclude_if=bool)] = True  # Stored only when false, as version 1 lacked it.
    """Use coev's compiled passes for small networks. With false all is plain torch, which has second derivatives."""
    torch_compile: Annotated[bool, UNLESS_UNSET] = False
    """Run the network through `torch.compile`, which repays its minute of compiling in a long run on a GPU."""
    checkpoint_seconds: NonNegative = 10.0
    """How often the run saves its state."""
    wandb: Annotated[str, Field(pattern=r"^([^/]+/)?[^/]+$")] | None = None
    """The Weights & Biases project to report to, as `project` or `entity/project`."""
    tensorboard: Annotated[bool, UNLESS_UNSET] = False
    """Also write the metrics for TensorBoard, in the run's folder."""


INCIDENTAL = set(MachineSettings.model_fields)
