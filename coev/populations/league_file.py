"""A league as its TOML file describes it. docs/populations.md gives the format."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from coev.arena.contest import GameCount
from coev.populations.tournaments import MOST_AGENTS
from coev.support.errors import CoevError, blame
from coev.support.files import expand_home, read_toml
from coev.support.settings import AnyCase, Count, Settings, Share, Whole, overlay
from coev.sweep.slurm import SlurmSettings
from coev.training.config import CoevConfig
from coev.training.recipes import STORED_DEFAULTS, read_recipe, written_out

Role = Literal["main", "main-exploiter", "league-exploiter", "best-response"]
_SET_BY_THE_LEAGUE = ("curriculum", "seed_models", "out_dir", "seed")


class LeagueSettings(Settings):
    format: Literal["coev-league/1"] = "coev-league/1"
    rounds: Count
    games: GameCount = 2000
    seed: Annotated[Whole, Field(lt=10**12)] = 0
    start: Annotated[tuple[str, ...], Field(min_length=1)] = ("random",)
    base: dict[str, Any] = Field(default_factory=dict)
    learners: Annotated[dict[str, dict[str, Any]], Field(min_length=1)]
    slurm: SlurmSettings = SlurmSettings()


class LearnerKeys(Settings):
    """What a learner's table may hold besides config fields."""

    role: Annotated[Role, AnyCase]
    recipe: str | None = None
    restart: bool | None = None
    self_play: Share | None = None


@dataclass(frozen=True)
class Learner:
    name: str
    role: Role
    restarts: bool
    self_play: float
    config: CoevConfig

    @property
    def own_network(self) -> Any:
        """The user's class, which its checkpoints need in order to load."""
        return self.config.network.kind if self.config.network.custom else None


def read_league(path: Path, changes: Mapping[str, Any]) -> tuple[LeagueSettings, list[Learner]]:
    """`changes` are laid over the file's top level."""
    table = read_toml(path)
    with blame(path):
        settings = LeagueSettings.parse(overlay(table, changes))
        if (size := len(settings.start) + settings.rounds * len(settings.learners)) > MOST_AGENTS:
            raise CoevError(f"its rounds would make {size:,} agents, and the limit is {MOST_AGENTS}")
        learners = []
        for name, own in settings.learners.items():
            with blame(f'learner "{name}"'):
                fields = overlay(written_out(settings.base, path.parent), written_out(own, path.parent))
                learners.append(_learner(name.lower(), fields, path.parent))
        _check_together(learners)
    return settings, learners


def _learner(name: str, fields: dict[str, Any], folder: Path) -> Learner:
    if not re.fullmatch(r"\w[\w-]{0,49}", name):
        raise CoevError("its name must be 1 to 50 letters, digits, hyphens or underscores")
    keys = LearnerKeys.parse({key: fields.pop(key) for key in LearnerKeys.model_fields if key in fields})
    if taken := [field for field in _SET_BY_THE_LEAGUE if field in fields]:
        raise CoevError(f"the league sets each run's {taken[0]}; its own `start` and `seed` go at the top of the file")
    if keys.recipe:
        recipe = STORED_DEFAULTS | read_recipe(folder / expand_home(keys.recipe))
        fields = overlay({field: value for field, value in recipe.items() if field not in _SET_BY_THE_LEAGUE}, fields)
    is_main = keys.role == "main"
    restarts = not is_main if keys.restart is None else keys.restart
    self_play = 0.35 * is_main if keys.self_play is None else keys.self_play
    return Learner(name, keys.role, restarts, self_play, CoevConfig.parse({"threads": 1, "keep_best": False} | fields))


def _check_together(learners: list[Learner]) -> None:
    if len({learner.name for learner in learners}) < len(learners):
        raise CoevError("two learners have the same name, but for its letter case")
    if len({(learner.config.game, learner.config.teams) for learner in learners}) > 1:
        raise CoevError("all learners must have the same game and teams; set them in [base]")
    roles = {learner.role for learner in learners}
    if "main-exploiter" in roles and "main" not in roles:
        raise CoevError('a main-exploiter needs a learner with role = "main" to play against')
