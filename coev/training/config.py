"""`CoevConfig`: everything that decides a training run."""

import hashlib
import json
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    ModelWrapValidatorHandler,
    PlainSerializer,
    PlainValidator,
    TypeAdapter,
    ValidationError,
    model_validator,
)

from coev.agents.base import Agent
from coev.curriculum.schedule import Schedule
from coev.games.base import Game
from coev.games.registry import declarations, load_game
from coev.networks.architecture import Architecture, check_architecture, is_custom, with_kind_defaults
from coev.offline.settings import Imitation
from coev.support.errors import CoevError
from coev.support.extensions import own_or
from coev.support.files import expand_home
from coev.support.fingerprints import name_of
from coev.support.settings import UNLESS_UNSET, Seed, Whole, lower_keys, overlay
from coev.training.defaults import default_algo, defaults_for
from coev.training.folder import RunFolder
from coev.training.naming import describe
from coev.training.recipes import STORED_DEFAULTS, read_recipe, written_out
from coev.training.rewards import Reward, check_reward, with_game_terms
from coev.training.settings import INCIDENTAL, GradingSettings, LearnerSettings, MachineSettings, MmdOptions
from coev.training.warm_start import warm_start_network

MAX_ROLLOUT = 2**21


def _agent_spec(value: Any) -> Any:
    if isinstance(value, Path):
        return str(value)
    if isinstance(value, str | Agent) or callable(value):
        return value
    raise ValueError(f"expected an agent's name, a path or a function of one observation, not {value!r}")


def _game_maker(value: Any) -> Any:
    if value is None or isinstance(value, Game) or callable(value):
        return value
    raise ValueError(f"expected a function that returns a PettingZoo env, or a Game, not {value!r}")


_Described = PlainSerializer(describe, when_used="json-unless-none")
AgentField = Annotated[Any, PlainValidator(_agent_spec), _Described]
_Callback = Annotated[
    Any, own_or(), PlainSerializer(lambda one: one if isinstance(one, str) else name_of(one), when_used="json")
]
_AsList = BeforeValidator(lambda value: [value] if isinstance(value, str) or callable(value) else value)


class _Imitation(Imitation):
    teacher: AgentField | None = None


class CoevConfig(MachineSettings, GradingSettings, LearnerSettings):
    """Everything that decides a training run. It is immutable, and a bad field raises a `ValueError`.

    Every field may be left out: one with no default here gets one to suit the game and the algorithm. A table, such
    as `reward`, may be a dict, and changes only the fields that it names.
    """

    format: Literal["coev-recipe/1"] = "coev-recipe/1"

    game: str = "gin"
    """As for `load_game`. A function, class or `Game` given here becomes `env_fn`."""
    env_fn: Annotated[Any, PlainValidator(_game_maker), _Described] = None
    """A function that returns a PettingZoo env or a `Game`. Takes the place of `game`."""
    env_id: str | None = None
    """Alone, another way to write `game`. With `env_fn`, the name that its results and checkpoints carry."""
    teams: Annotated[tuple[tuple[Whole, ...], ...] | None, UNLESS_UNSET] = None
    """The seats of each team. The learner then plays a whole team, for the mean of its seats' returns."""

    total_steps: Whole
    """Decisions by the learner, rounded up to whole rollouts. With `imitation` it may be 0."""
    seed: Seed = 0
    """Of the weights, deals, opponents and exploration."""
    network: Architecture
    """A table, or its `kind` alone, which may be your own `torch.nn.Module` class."""
    reward: Reward = Reward()
    """What the learner is paid."""
    reward_transform: Annotated[Callable[[float], float] | None, _Described] = None
    """Applied last, to the reward of each step."""
    curriculum: Schedule
    """Whom the learner plays: a table, or the path of a schedule."""
    seed_models: tuple[AgentField, ...] = ()
    """Agents that join the pool from the start and never leave it."""
    init_model: AgentField | None = None
    """A warm start: the network whose weights the run begins with. It is also the default of `network`."""
    imitation: _Imitation | None = None
    """Learning from recorded moves, before any reinforcement learning."""
    benchmark_agent: AgentField
    """The fixed opponent of the learning curve, of keep-best and of the final grade. Never trained against."""
    callbacks: Annotated[tuple[_Callback, ...], _AsList, UNLESS_UNSET] = ()
    """As for `train`, which calls these first. Here they reach sweeps and recipes too."""

    if TYPE_CHECKING:  # Tables may be dicts and every field may be left out, which the types above do not say.

        def __init__(self, **fields: Any) -> None: ...

    @classmethod
    def from_recipe(cls, path: str | Path, **changes: Any) -> Self:
        """The config that a TOML file describes, with `changes` laid over it."""
        return cls.parse(overlay(STORED_DEFAULTS | read_recipe(Path(path)), changes), path)

    @model_validator(mode="wrap")
    @classmethod
    def _for_its_game(cls, data: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        if not isinstance(data, Mapping):
            return validate(data)
        table = _with_game_named(written_out(data, Path()))
        spec = table.get("env_fn") or table["game"]
        game = declarations(spec)
        try:
            config = validate(_filled(table, game))
            check_architecture(config.network, game, config.game)
            check_reward(config.reward, game, config.game)
        except CoevError:
            if game is Game:  # If the game cannot be loaded, that is the cause.
                load_game(spec)
            raise
        return config

    @model_validator(mode="after")
    def _can_work(self) -> Self:
        rollout = self.n_envs * self.n_steps
        if not 2 <= rollout <= MAX_ROLLOUT:
            raise ValueError(f"n_envs x n_steps is {rollout:,}, and must be from 2 to {MAX_ROLLOUT:,}")
        if self.algo == "trpo" and self.target_kl is None:
            raise ValueError("TRPO needs a target_kl")
        if self.algo == "trpo" and self.network.kind == "lstm":
            raise ValueError('sb3-contrib has no recurrent TRPO, so an lstm needs algo = "ppo"')
        if self.algo == "mmd":
            MmdOptions.parse(self.algo_options, "algo_options")
            if self.network.kind == "lstm":
                raise ValueError('mmd keeps no memory between moves, so an lstm needs algo = "ppo"')
        if (
            self.every_seat
            and self.algo != "mmd"
            and (self.algo != "ppo" or self.algo_options or self.network.kind == "lstm")
        ):
            raise ValueError('every_seat is for algo = "ppo", with no algo_options and no lstm')
        if not self.total_steps and not self.imitation:
            raise ValueError("total_steps must be 1 or more, unless there is an [imitation] table to learn from")
        if self.imitation and self.imitation.method == "awr" and self.network.privileged_critic:
            raise ValueError("a dataset holds no hidden cards, so awr cannot fit a privileged critic")
        if self.processes > self.n_envs:
            raise ValueError(f"{self.processes} processes need a game each, and n_envs is {self.n_envs}; raise it")
        if self.seed_models and not any(stage.opponents.get("pool") for stage in self.curriculum.stages):
            raise ValueError("seed_models join the pool, but no stage of the curriculum plays the pool")
        return self


def essentials(config: CoevConfig) -> dict[str, Any]:
    """The fields that make a run what it is."""
    return config.model_dump(mode="json", exclude=INCIDENTAL)


def folder_of(config: CoevConfig) -> RunFolder:
    if config.out_dir:
        return RunFolder(expand_home(config.out_dir))
    fields = essentials(config)
    digest = hashlib.sha256(json.dumps(fields, sort_keys=True).encode()).hexdigest()[:6]
    game = re.sub(r"[^\w-]+", "-", config.game).strip("-")[-40:]
    algo = re.findall(r"\w+", fields["algo"].partition("#")[0])[-1]
    return RunFolder(Path("runs", f"{game}_{algo}_s{config.seed}_{digest}"))


def _with_game_named(table: dict[str, Any]) -> dict[str, Any]:
    if (isinstance(game := table.get("game"), Game) or callable(game)) and not table.get("env_fn"):
        table["env_fn"] = table.pop("game")
    env_fn, env_id = table.get("env_fn"), table.get("env_id")
    name = env_fn.name if isinstance(env_fn, Game) else getattr(env_fn, "__name__", "env_fn")
    implied = env_id or (name if env_fn else None)
    if implied and table.get("game", implied) != implied:
        raise ValueError(f'game = "{table["game"]}" conflicts with {"env_fn" if env_fn else "env_id"}; give one')
    return table | {"game": implied or table.get("game", "gin")}


def _filled(table: dict[str, Any], game: Game | type[Game]) -> dict[str, Any]:
    """`table`, with defaults for what it leaves out."""
    if table.get("benchmark_agent") is None:
        table.pop("benchmark_agent", None)
    if "algo" not in table and default_algo(game, table) == "mmd":
        folder = table.get("out_dir")  # A run that began with another learner keeps it.
        begun = RunFolder(expand_home(folder)).began_with("config") if isinstance(folder, str | Path) else {}
        table["algo"] = "ppo" if begun.get("algo") == "ppo" else "mmd"
    defaults = defaults_for(game, table.get("algo"))
    if "stages" in _subtable(table, "curriculum"):
        del defaults["curriculum"]  # A whole schedule means the same in every game.
    if table.get("init_model") is not None and "network" not in table:
        defaults["network"] = warm_start_network(table) or defaults["network"]
    elif "kind" in (network := _subtable(table, "network")) and any(
        is_custom(one["kind"]) for one in (network, defaults["network"])
    ):
        del defaults["network"]  # The fields of one say nothing of the other.
    filled = overlay(defaults, table)
    filled["network"] = with_kind_defaults(filled["network"], game)
    filled["reward"] = with_game_terms(filled.get("reward", {}), game)
    if network := _subtable(_subtable(_subtable(filled, "curriculum"), "stand_in"), "network"):
        filled = overlay(filled, {"curriculum": {"stand_in": {"network": with_kind_defaults(network, game)}}})
    if "n_envs" not in table:
        with suppress(ValidationError):  # The fields' own checks report it.
            steps, length = (TypeAdapter(Whole).validate_python(filled[name]) for name in ("total_steps", "n_steps"))
            while filled["n_envs"] > 8 and filled["n_envs"] * length * _fewest_updates(filled) > steps:
                filled["n_envs"] //= 2
    return filled


def _fewest_updates(fields: dict[str, Any]) -> int:
    """A short run plays fewer games at once, so as to get this many. Under 512 games, an update is hardly quicker."""
    return 400 if str(fields.get("algo")).strip().lower() == "mmd" and fields["n_envs"] > 512 else 50


def _subtable(table: Mapping[str, Any], name: str) -> dict[str, Any]:
    return lower_keys(table[name]) if isinstance(table.get(name), Mapping) else {}
