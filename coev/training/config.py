"""`CoevConfig`: everything that decides a training run. docs/config.md is its reference."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import Field, PlainSerializer, PlainValidator, TypeAdapter, ValidationError, model_validator

from coev.agents.base import Agent
from coev.arena.contest import GameCount, ThreadCount
from coev.curriculum.schedule import Schedule
from coev.games.registry import load_game
from coev.gin_rummy.game import RULE_SETS
from coev.networks.architecture import Architecture
from coev.offline.settings import Imitation
from coev.support.errors import CoevError
from coev.support.files import read_toml
from coev.support.settings import (
    AnyCase,
    Count,
    NonNegative,
    Positive,
    Seed,
    Settings,
    Share,
    Whole,
    lower_keys,
    overlay,
    split_spec,
)
from coev.training.defaults import defaults_for
from coev.training.identity import describe
from coev.training.rewards import GIN_ONLY, Reward

MAX_ROLLOUT = 2**21
_FEWEST_UPDATES = 50  # A short run plays fewer games at once, so as to get this many updates.


def _agent_spec(value: Any) -> Any:
    if isinstance(value, Path):
        return str(value)
    if isinstance(value, str | Agent) or callable(value):
        return value
    raise ValueError(f"expected an agent's name, a path or a function of one observation, not {value!r}")


_Described = PlainSerializer(describe, when_used="json-unless-none")
AgentField = Annotated[Any, PlainValidator(_agent_spec), _Described]


class _Imitation(Imitation):
    teacher: AgentField | None = None


class CoevConfig(Settings):
    """A field with no default here gets one to suit the game and the algorithm."""

    format: Literal["coev-recipe/1"] = "coev-recipe/1"

    game: str = "gin"
    """A built-in game, a PettingZoo id, `openspiel:NAME`, `module:function` or `file.py:function`."""
    env_fn: Annotated[Callable[[], Any] | None, _Described] = None
    """Returns a PettingZoo env. Takes the place of `game`."""
    env_id: str | None = None
    """Alone, another way to write `game`. With `env_fn`, the name that its results and checkpoints carry."""

    algo: Annotated[Literal["ppo", "trpo"], AnyCase] = "ppo"
    total_steps: Whole
    """Decisions by the learner, rounded up to whole rollouts. With `imitation` it may be 0."""
    seed: Seed = 0
    network: Architecture
    reward: Reward = Reward()
    reward_transform: Annotated[Callable[[float], float] | None, _Described] = None
    """Applied last, to the reward of each step."""
    curriculum: Schedule
    """A table, or the path of a schedule."""
    seed_models: tuple[AgentField, ...] = ()
    """Agents that join the pool from the start and never leave it."""
    init_model: AgentField | None = None
    """A warm start: the network whose weights the run begins with. It is also the default of `network`."""
    imitation: _Imitation | None = None

    n_envs: Count
    n_steps: Count
    """Steps of each game in one rollout."""
    batch_size: Annotated[Count, Field(ge=2)]
    n_epochs: Count
    """Passes over each rollout: PPO's epochs, or TRPO's critic updates."""
    learning_rate: Positive
    """Under TRPO, the critic's."""
    lr_schedule: Annotated[Literal["linear", "constant"], AnyCase] = "linear"
    weight_decay: NonNegative = 0.0
    """Decoupled, as in AdamW. Under TRPO it reaches the critic alone."""
    gamma: Share
    gae_lambda: Share
    ent_coef: NonNegative
    clip_range: Positive = 0.2
    """PPO only, as are `vf_coef` and `max_grad_norm`."""
    vf_coef: NonNegative = 0.5
    max_grad_norm: Positive = 0.5
    target_kl: Positive | None = None
    """TRPO's step size. Under PPO, ends an update early."""

    benchmark_agent: AgentField
    """The fixed opponent of the learning curve, of keep-best and of the final grade. Never trained against."""
    keep_best: bool = True
    """Keep the weights of the best point of the curve, and not the last."""
    select_by: Annotated[Literal["win_rate", "mean_return"], AnyCase] = "win_rate"
    curve_points: Annotated[Count, Field(le=10_000)] = 10
    selection_games: GameCount
    """For each point of the curve, on deals that are never reported."""
    eval_games: GameCount
    eval_seed: Seed = 0
    """Fixes the final deals. It is apart from `seed` so that the runs of a sweep share them."""
    eval_openings: Whole = 0
    """Random moves that start each graded game, for games with no chance in them."""
    eval_sample: bool = False
    """Grade moves drawn from the policy, and not the best move."""

    out_dir: Path | None = None
    """By default a folder under runs/ that is named after this config."""
    threads: ThreadCount | None = None
    """By default the cores that the process may use, up to 4."""
    workers: Annotated[Whole, Field(le=1024)] = 0
    """Processes that step a slow PettingZoo env. With 0 it runs in this one."""
    device: Annotated[str, AnyCase, Field(pattern=r"^(auto|cpu|mps|cuda(:\d+)?)$")] = "auto"
    checkpoint_seconds: NonNegative = 10.0
    wandb: Annotated[str, Field(pattern=r"^([^/]+/)?[^/]+$")] | None = None
    """The Weights & Biases project to report to, as `project` or `entity/project`."""

    if TYPE_CHECKING:  # Tables may be dicts and every field may be left out, which the types above do not say.

        def __init__(self, **fields: Any) -> None: ...

    @classmethod
    def from_recipe(cls, path: str | Path, **changes: Any) -> Self:
        """The config that a TOML file describes, with `changes` laid over it."""
        return cls.parse(overlay(read_recipe(Path(path)), changes), path)

    @classmethod
    def _with_defaults(cls, table: dict[str, Any]) -> dict[str, Any]:
        table = with_schedule(table, Path())
        table["game"] = _game_name(table)
        if table.get("benchmark_agent") is None:
            table.pop("benchmark_agent", None)
        game = "" if table.get("env_fn") else split_spec(str(table["game"]))[0].lower()
        defaults = defaults_for(game, str(table.get("algo", "ppo")).strip().lower())
        curriculum = table.get("curriculum")
        if isinstance(curriculum, Mapping) and "stages" in lower_keys(curriculum):
            del defaults["curriculum"]  # A whole schedule means the same in every game.
        if table.get("init_model") is not None and "network" not in table:
            defaults["network"] = _network_of(table) or defaults["network"]
        filled = overlay(defaults, table)
        if "n_envs" not in table:
            with suppress(ValidationError):  # The fields' own checks report it.
                steps, length = (
                    TypeAdapter(Whole).validate_python(filled[name]) for name in ("total_steps", "n_steps")
                )
                while filled["n_envs"] > 8 and filled["n_envs"] * length * _FEWEST_UPDATES > steps:
                    filled["n_envs"] //= 2
        return filled

    @model_validator(mode="after")
    def _can_work(self) -> Self:
        rollout = self.n_envs * self.n_steps
        if not 2 <= rollout <= MAX_ROLLOUT:
            raise ValueError(f"n_envs x n_steps is {rollout:,}, and must be from 2 to {MAX_ROLLOUT:,}")
        if self.algo == "trpo" and self.target_kl is None:
            raise ValueError("TRPO needs a target_kl")
        if self.algo == "trpo" and self.network.kind == "lstm":
            raise ValueError('sb3-contrib has no recurrent TRPO, so an lstm needs algo = "ppo"')
        if not self.total_steps and not self.imitation:
            raise ValueError("total_steps must be 1 or more, unless there is an [imitation] table to learn from")
        if self.imitation and self.imitation.method == "awr" and self.network.privileged_critic:
            raise ValueError("a dataset holds no hidden cards, so awr cannot fit a privileged critic")
        if self.env_fn or split_spec(self.game)[0].lower() not in RULE_SETS:
            if self.network.needs_gin:
                raise ValueError(f"that network is for the games gin and gin-standard; {self.game} can use mlp or lstm")
            for name in GIN_ONLY:
                if getattr(self.reward, name) != getattr(Reward(), name):
                    raise ValueError(f"reward.{name} is for the games gin and gin-standard, not {self.game}")
        if self.seed_models and not any(stage.opponents.get("pool") for stage in self.curriculum.stages):
            raise ValueError("seed_models join the pool, but no stage of the curriculum plays the pool")
        return self


def read_recipe(path: Path) -> dict[str, Any]:
    if not (table := read_toml(path)):  # A failed copy must not pass for a wish to train the defaults.
        raise CoevError(f"{path}: sets no field; to train with the defaults, give no recipe")
    return with_schedule(table, path.parent)


def with_schedule(table: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """`table`, with a `curriculum` that names a file, relative to `folder`, replaced by what the file says."""
    fields = lower_keys(table)
    if isinstance(name := fields.get("curriculum"), str | Path):
        path = folder / Path(name).expanduser()
        fields["curriculum"] = Schedule.parse(read_toml(path), path).model_dump()
    return fields


def for_seed(init_model: Any, seed: object) -> Any:
    """With `{seed}` in its path, each seed of a sweep starts from a run of its own."""
    return str(init_model).replace("{seed}", str(seed)) if isinstance(init_model, str | Path) else init_model


def _network_of(table: Mapping[str, Any]) -> dict[str, Any] | None:
    """That of the warm start. If it has none, or cannot be loaded, the run says so when it loads its agents."""
    from coev.agents.neural import NetworkAgent  # Brings in torch, which other configs are read without.
    from coev.roster.loading import earlier_editions, load_agent
    from coev.training.folder import RunFolder

    with suppress(CoevError):
        spec = for_seed(table["init_model"], table.get("seed", 0))
        game = load_game(table.get("env_fn") or table["game"])
        editions = [load_agent(spec, game), *earlier_editions(spec, game)]
        networks = [
            one.network.architecture.model_dump(mode="json") for one in editions if isinstance(one, NetworkAgent)
        ]
        if len(networks) > 1 and isinstance(folder := table.get("out_dir"), str | Path):
            begun = RunFolder(Path(folder).expanduser()).began_with("config").get("network")
            networks.sort(key=lambda network: network != begun)
        return next(iter(networks), None)
    return None


def _game_name(table: Mapping[str, Any]) -> Any:
    env_fn, env_id = table.get("env_fn"), table.get("env_id")
    implied = env_id or (getattr(env_fn, "__name__", "env_fn") if env_fn else None)
    if implied and table.get("game", implied) != implied:
        raise ValueError(f'game = "{table["game"]}" conflicts with {"env_fn" if env_fn else "env_id"}; give one')
    return implied or table.get("game", "gin")
