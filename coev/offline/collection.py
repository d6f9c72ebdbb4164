"""A language model's games as a dataset that grows a few games at a time, since each is dear."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from filelock import FileLock, Timeout

from coev.agents.base import Agent, total_usage
from coev.arena.contest import ContestSettings
from coev.games.base import Game
from coev.offline.dataset import Dataset, load_dataset
from coev.offline.recording import record
from coev.offline.settings import RecordedGames
from coev.support.errors import CoevError
from coev.support.files import make_folder
from coev.support.seeds import draws
from coev.support.settings import Seed, Settings

if TYPE_CHECKING:
    from coev.llm.agent import LlmAgent


class CollectionSettings(Settings):
    games: RecordedGames
    save_every: RecordedGames
    seed: Seed = 0


def as_llm(agent: Agent) -> "LlmAgent":
    if not agent.usage():
        raise CoevError(f"{agent.name} is not a language model; name one, as in llm:model=qwen2.5:7b")
    return cast("LlmAgent", agent)


def collect(game: Game, llm: Agent, opponent: Agent, settings: CollectionSettings, out: Path) -> Iterator[Dataset]:
    """The dataset in `out`, as found and after each save. Unsaved games are played again from the cache."""
    accepted: dict[str, list[Any]] = {
        "model": as_llm(llm).identities(),
        "opponent": as_llm(opponent).identities() if opponent.usage() else [opponent.name],
        "rules": [game.describe_rules()],
        "seed": [settings.seed],
    }
    plan = {name: values[0] for name, values in accepted.items()}
    make_folder(out.parent)
    try:
        with FileLock(out.with_name(f".{out.name}.lock"), timeout=0):
            dataset = _begun(out, game, accepted) if out.exists() else None
            if dataset:
                yield dataset
            while (done := dataset.source["games"] if dataset else 0) < settings.games:
                deals = ContestSettings(
                    games=min(settings.save_every, settings.games - done), seed=int(draws(settings.seed, done)[0]) >> 1
                )
                part = record(game, llm, opponent, deals)
                usage = total_usage(whole.source["llm"] for whole in (dataset, part) if whole)
                totals = {"games": done + part.source["games"], "llm": usage, "seed": settings.seed, "collection": plan}
                dataset = replace(dataset.joined(part) if dataset else part, source=part.source | totals)
                dataset.save(out)
                yield dataset
    except Timeout:
        raise CoevError(f"{out}: another process is collecting into it") from None
    except OSError as error:
        raise CoevError(f"{out}: cannot be written ({error.strerror})") from None


def _begun(path: Path, game: Game, accepted: dict[str, list[Any]]) -> Dataset:
    dataset = load_dataset(path, game)
    for name, values in accepted.items():
        if (found := dataset.source.get("collection", {}).get(name)) not in values:
            raise CoevError(f"{path} was collected with another {name} ({found}); choose another file, or delete it")
    return dataset
