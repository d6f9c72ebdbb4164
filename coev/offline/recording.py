"""Records an agent's games in the arena."""

from typing import Any

import numpy as np

from coev.agents.base import Agent, total_usage
from coev.arena.contest import ContestSettings, contest
from coev.games.base import Batch, Columns, Game, View
from coev.offline.dataset import Dataset
from coev.offline.settings import RecordedGames
from coev.support.arrays import Ints, Seeds
from coev.support.errors import CoevError
from coev.support.seeds import Stream

_MOST_BYTES = 2**32


class RecordingSettings(ContestSettings):
    games: RecordedGames


class _Recorder(Agent):
    """Plays as `player`, and logs each view with the move that `teacher`, if there is one, would make."""

    def __init__(self, player: Agent, teacher: Agent | None, log: list[Columns]) -> None:
        self.name = player.name
        self.sees_everything = player.sees_everything or bool(teacher and teacher.sees_everything)
        self._player = player
        self._teacher = teacher
        self._log = log

    def fork(self) -> Agent:
        return _Recorder(self._player.fork(), self._teacher and self._teacher.fork(), self._log)

    def act(self, view: View) -> Ints:
        actions = self._player.act(view)
        labels = np.asarray(self._teacher.act(view) if self._teacher else actions, np.int64)
        if self._teacher and not view.mask()[np.arange(len(view)), labels].all():
            raise CoevError(f"the teacher {self._teacher.name} chose an illegal action")
        self._log.append(view.columns() | {"action": labels, "key": view.keys.copy()})
        return actions


class _Labeller(Agent):
    """Plays as `agent`, and logs which moves it meant."""

    def __init__(self, agent: Agent, log: list[Columns]) -> None:
        self.name = agent.name
        self.sees_everything = agent.sees_everything
        self._agent = agent
        self._log = log

    def fork(self) -> Agent:
        return _Labeller(self._agent.fork(), self._log)

    def act(self, view: View) -> Ints:
        actions, meant = self._agent.label(view)
        self._log.append({"key": view.keys.copy(), "meant": meant})
        return actions


def record(
    game: Game, player: Agent, opponent: Agent, settings: ContestSettings, teacher: Agent | None = None
) -> Dataset:
    """The decisions of `player`, on deals that no grade uses. With `teacher`, its moves are the labels.

    A language model's fallbacks are counted, and left out.
    """
    if "match_to" in game.describe_rules():
        raise CoevError("a dataset holds single hands and not matches, so record the game without match_to")
    log: list[Columns] = []
    intents: list[Columns] = []
    endings: list[Columns] = []

    def note_endings(batch: Batch, seats: Ints, keys: Seeds) -> None:
        mine = np.arange(len(seats)), seats
        endings.append({"key": keys, "outcome": batch.outcomes[mine], "return": batch.returns[mine]})
        if len(endings) == 1:
            size = sum(column.nbytes for part in log for column in part.values()) * settings.games / len(keys)
            if size > _MOST_BYTES:
                raise CoevError(f"{settings.games:,} games would take {size / 2**30:.0f} GB; a dataset holds 4 at most")

    player, opponent, teacher = player.fork(), opponent.fork(), teacher and teacher.fork()  # Each counts from zero.
    labeller = _Labeller(teacher or player, intents)
    recorder = _Recorder(player, labeller, log) if teacher else _Recorder(labeller, None, log)
    grade = contest(game, recorder, opponent, settings, Stream.RECORDING, note_endings)
    if not any(part["meant"].any() for part in intents):
        verb = "chose" if log else "had"
        raise CoevError(f"{labeller.name} never {verb} a move in {grade.games} games, so there is nothing to record")
    columns, results = _in_key_order(log), _in_key_order(endings)
    episode = np.searchsorted(results["key"], columns.pop("key"))
    columns |= {"episode": episode, "outcome": results["outcome"][episode], "return": results["return"][episode]}
    source: dict[str, Any] = {"teacher": labeller.name, "player": player.name, "opponent": opponent.name}
    if usage := total_usage(agent.usage() for agent in (player, opponent, teacher) if agent):
        source |= {"model_labelled": bool((teacher or player).usage()), "llm": usage}
    dataset, meant = (
        Dataset(game, columns, source | {"games": grade.games, "seed": settings.seed}),
        _in_key_order(intents),
    )
    return dataset if meant["meant"].all() else dataset.part(np.flatnonzero(meant["meant"]))


def _in_key_order(parts: list[Columns]) -> Columns:
    """A stable sort keeps each game's moves in order, and undoes whatever the threads did."""
    order = np.argsort(np.concatenate([part["key"] for part in parts]), kind="stable")
    return {name: np.concatenate([part[name] for part in parts])[order] for name in parts[0]}
