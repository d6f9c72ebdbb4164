"""A co-evolution as its TOML file describes it. docs/coevolution.md gives the format."""

import inspect
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, field_validator

from coev.arena.contest import GameCount, ThreadCount
from coev.coevolution.lesson import Lesson
from coev.llm.options import SMALL_MODEL
from coev.support.errors import CoevError, blame, unknown
from coev.support.extensions import load_function
from coev.support.files import read_toml
from coev.support.references import is_reference, resolve, resolved
from coev.support.settings import Count, Settings, Share, Whole, lower_keys, overlay
from coev.sweep.slurm import SlurmSettings
from coev.training.recipes import with_code_in, written_out

Improver = Callable[[Lesson], Mapping[str, Any] | None]

IMPROVERS = {
    "dagger": "coev.coevolution.improvers.dagger:Dagger",
    "policy-gradient": "coev.coevolution.improvers.policy_gradient:PolicyGradient",
    "words": "coev.coevolution.improvers.words:Words",
}
_SET_BY_THE_ROUNDS = ("game", "env_id", "env_fn", "seed", "out_dir", "benchmark_agent", "threads")


def _path_as_text(given: Any) -> Any:
    return str(given) if isinstance(given, Path) else given


def _as_table(given: Any) -> Any:
    return given if isinstance(given, Mapping) else {"kind": given}


class Recipe(Settings):
    format: Literal["coev-coevolution/1"] = "coev-coevolution/1"
    game: str = "tictactoe"
    model: Annotated[str, Field(min_length=1), BeforeValidator(_path_as_text)] = SMALL_MODEL
    expert: str | None = None
    rounds: Annotated[Count, Field(le=100)] = 3
    seed: Annotated[Whole, Field(lt=10**12)] = 0
    games: GameCount = 400
    cross_play_games: GameCount = 100
    stand_in_games: Annotated[Whole, Field(le=1_000_000)] = 200
    llm_share: Annotated[Share, Field(lt=1)] = 0.25
    threads: ThreadCount | None = None
    improver: Annotated[dict[str, Any], BeforeValidator(_as_table)] = Field(default_factory=dict)
    network: dict[str, Any] = Field(default_factory=dict)
    slurm: SlurmSettings = SlurmSettings()

    @field_validator("stand_in_games")
    @classmethod
    def _can_be_fitted(cls, games: int) -> int:
        if 0 < games < 10:
            raise ValueError("a stand-in needs 10 games or more; with 0 the network plays the model itself")
        return games


def read_recipe(path: Path | None, changes: Mapping[str, Any]) -> Recipe:
    """`changes` are laid over the file, if there is one."""
    table = read_toml(path) if path else {}
    if path and not table:
        raise CoevError(f"{path}: sets no field; to run with the defaults, give no recipe")
    with blame(path or "coevolve"):
        recipe = Recipe.parse(overlay(_written_out(table, path.parent) if path else {}, _written_out(changes, Path())))
        if taken := [field for field in _SET_BY_THE_ROUNDS if field in recipe.network]:
            raise CoevError(f"network: its {taken[0]} follows from the top of the recipe, so leave it out here")
    return recipe


def load_improver(table: Mapping[str, Any]) -> Improver:
    kind, options = table["kind"], {name: value for name, value in table.items() if name != "kind"}
    if isinstance(kind, str) and not is_reference(kind.strip()):
        if kind.strip().lower() not in IMPROVERS:
            raise unknown("improver", kind, IMPROVERS)
        return resolve(IMPROVERS[kind.strip().lower()]).parse(options, "improver")
    own = resolved(kind.strip() if isinstance(kind, str) else kind)
    if options:
        try:
            inspect.signature(own).bind(**options)
        except TypeError as error:
            raise CoevError(f"improver: its class cannot be made from the table's other fields: {error}") from None
        own = own(**options)
    return load_function("improver", own, "lesson")


def _written_out(table: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """With short forms as tables, and the user's code found from `folder`."""
    fields = lower_keys(table)
    if isinstance(fields.get("network"), Mapping):
        fields["network"] = written_out(fields["network"], folder)
    if "improver" in fields:
        improver = lower_keys(_as_table(fields["improver"]))
        if "kind" in improver:
            improver["kind"] = with_code_in({"algo": improver["kind"]}, folder, Path())["algo"]
        fields["improver"] = improver
    return fields
