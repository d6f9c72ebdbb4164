"""The games between two agents of a tournament. Each pair is played once, and kept in a file of its own."""

from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel

from coev.agents.base import Agent
from coev.arena.contest import ContestSettings, contest
from coev.arena.evaluation import Evaluation
from coev.arena.intervals import Interval, mean_interval
from coev.games.base import Batch, Game
from coev.games.registry import GameSpec, source_of
from coev.support.arrays import Floats, Ints, Seeds
from coev.support.files import make_folder, write_json
from coev.support.fingerprints import fingerprint, joined
from coev.support.stored import read_stored

Mean = tuple[float, Interval | None]


class Pair(BaseModel):
    format: Literal["coev-pair/1"] = "coev-pair/1"
    grade: Evaluation
    rival_return: Mean
    lead: Mean
    """Half of the agent's return less its rival's. In a zero-sum game that is its return."""


def digest_of(agent: Agent) -> str:
    return joined(fingerprint((agent.name, agent, getattr(agent, "sample", None))))


class Pairs:
    """A file is named for all that decides its games, so an agent whose weights or code have changed is a new one."""

    def __init__(self, folder: Path, game: Game, spec: GameSpec, settings: ContestSettings) -> None:
        """`spec` is what `game` was loaded from."""
        self.played = 0
        self._folder, self._game, self._settings = folder, game, settings
        terms = game.name, game.describe_rules(), game.teams, settings.model_dump(exclude={"threads"})
        self._terms = joined(fingerprint((terms, source_of(spec), game)))
        self._digests: dict[int, tuple[Agent, str]] = {}
        self._known: dict[str, Pair] = {}

    def of(self, one: Agent, other: Agent) -> Pair:
        """Its grade is of whichever has the earlier name."""
        agent, rival = sorted((one, other), key=lambda agent: agent.name)
        name = joined({"terms": self._terms, "agent": self._digest(agent), "rival": self._digest(rival)})
        if name not in self._known:
            if not (file := self._folder / f"{name}.json").exists():
                make_folder(self._folder)
                write_json(file, self._play(agent, rival).model_dump(mode="json"))
                self.played += 1
            self._known[name] = read_stored(file, Pair)
        return self._known[name]

    def _digest(self, agent: Agent) -> str:
        if id(agent) not in self._digests:
            self._digests[id(agent)] = agent, digest_of(agent)
        return self._digests[id(agent)][1]

    def _play(self, agent: Agent, rival: Agent) -> Pair:
        blocks: dict[int, Floats] = {}

        def note(batch: Batch, seats: Ints, keys: Seeds) -> None:
            returns = batch.returns[np.arange(len(seats))[:, None], np.stack([seats, 1 - seats], axis=1)]
            blocks[int(keys[0])] = returns.reshape(-1, 2, 2).sum(axis=1)

        grade = contest(self._game, agent, rival, self._settings, on_end=note)
        own, others = np.concatenate([blocks[key] for key in sorted(blocks)]).T  # Threads end in any order.
        games = np.full(len(own), 2.0)
        return Pair(
            grade=grade, rival_return=mean_interval(others, games), lead=mean_interval((own - others) / 2, games)
        )
