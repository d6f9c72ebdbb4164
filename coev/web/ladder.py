"""Whom a browser may play: the rungs and the host's own agents, all loaded before the server starts."""

import hashlib
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import cast

from coev.agents.base import Agent, Group
from coev.agents.neural import NetworkAgent
from coev.agents.program import is_command, program_name
from coev.agents.uniform import RandomAgent
from coev.games.registry import load_game
from coev.gin_rummy.experts.gold import GoldAgent
from coev.gin_rummy.experts.simple import SimpleAgent
from coev.gin_rummy.game import GinRummy
from coev.llm.agent import LlmAgent
from coev.roster.loading import load_agent
from coev.support.errors import CoevError
from coev.support.settings import split_unless_path
from coev.support.stored import read_stored
from coev.web.coach.advice import Adviser
from coev.web.hand import Hand
from coev.web.lazy import LazyAgent
from coev.web.messages import Json
from coev.web.records import Player
from coev.web.rungs import MEASURES, RUNGS, STRENGTHS_FILE, Rung, Strengths


@dataclass(frozen=True)
class Opponent:
    id: str
    title: str
    about: str
    agent: Agent
    strength: Json | None = None  # The host's own agents have none.
    trained_rules: Json | None = None  # Those of its network, if it has one.

    @property
    def instant(self) -> bool:
        """Whether a move takes less time than handing it to another thread would."""
        return isinstance(self.agent, NetworkAgent | GoldAgent | SimpleAgent | RandomAgent)

    @property
    def batched(self) -> bool:
        """Whether several tables can share a pass through it."""
        return isinstance(self.agent, NetworkAgent) and not self.agent.network.recurrent

    @property
    def player(self) -> Player:
        return Player(id=self.id, title=self.title, sees_everything=self.agent.sees_everything)

    def seated(self, hand: Hand, seat: int) -> Agent:
        """Its copy for one seat. A network with a memory is taken through the moves that it has made in `hand`."""
        agent = self.agent.fork()
        _forbid_fallbacks(agent)
        if isinstance(agent, NetworkAgent) and agent.network.recurrent:
            for earlier in hand.replay():
                if earlier.mover == seat and len(earlier.moves) < len(hand.moves):
                    earlier.ask(agent)
        return agent

    def describe(self) -> Json:
        return vars(self.player) | {"about": self.about, "strength": self.strength, "trained_rules": self.trained_rules}


class Ladder:
    """The opponents under one rule set, weakest rung first, and the coach's advice."""

    def __init__(self, name: str, strengths: Strengths) -> None:
        self.game = cast(GinRummy, load_game(name))
        agents = {spec: self._loaded(spec, rung) for spec, rung in RUNGS.items() if rung.plays(name)}
        rungs = []
        for spec, agent in agents.items():
            rung, strength = RUNGS[spec], _strength(strengths, name, spec)
            rungs.append(
                Opponent(spec, rung.title, rung.about, agent, strength, _trained(agents[rung.network or spec]))
            )
        self.opponents = {rung.id: rung for rung in sorted(rungs, key=lambda rung: cast(Json, rung.strength)["value"])}
        self.adviser = Adviser(cast(NetworkAgent, agents["ace"]))

    def _loaded(self, spec: str, rung: Rung) -> Agent:
        # A person's positions do not come again, so they need not be kept on disk.
        return LazyAgent(f"{spec}:cache=off,threads=1", self.game) if rung.is_llm else rung.load(spec, self.game)

    def find(self, name: str) -> Opponent:
        """A browser's word is only ever looked up here. It never reaches `load_agent`."""
        if name not in self.opponents:
            raise CoevError(f"no such opponent under {self.game.name}; choose from: {', '.join(self.opponents)}")
        return self.opponents[name]

    def describe(self) -> Json:
        return {"measure": MEASURES[self.game.name], "opponents": [one.describe() for one in self.opponents.values()]}


def load_ladders(guests: Sequence[str], say: Callable[[str], None]) -> dict[str, Ladder]:
    """Each of `guests` joins under the rule sets that it can play, and `say` is told of any that it cannot."""
    strengths = read_stored(STRENGTHS_FILE, Strengths)
    ladders = {name: Ladder(name, strengths) for name in MEASURES}
    titles = [rung.title for rung in RUNGS.values()]
    for number, spec in enumerate(dict.fromkeys(guests), start=1):
        key, title, refusals = guest_id(spec), _title(spec), {}
        titles.append(f"{title} ({number})" if title in titles else title)
        for name, ladder in ladders.items():
            try:
                agent = load_agent(spec, ladder.game)
            except CoevError as error:
                refusals[name] = error
                continue
            about = "It sees your cards." if agent.sees_everything else "Added when the server was started."
            ladder.opponents[key] = Opponent(key, titles[-1], about, agent, None, _trained(agent))
        if len(refusals) == len(ladders):
            raise refusals["gin"]
        for name, refusal in refusals.items():
            say(f"{titles[-1]} is not offered under {name}: {refusal}")
    return ladders


def guest_id(spec: str) -> str:
    """The same at every start, so that a stored table gets its own agent back and no other."""
    return f"guest-{hashlib.sha256(os.fsencode(spec)).hexdigest()[:12]}"


def _forbid_fallbacks(agent: Agent) -> None:
    if isinstance(agent, LlmAgent):
        agent._falls_back = False
    for member in agent.agents if isinstance(agent, Group) else ():
        _forbid_fallbacks(member)


def _trained(agent: Agent) -> Json | None:
    return agent.trained_rules if isinstance(agent, NetworkAgent) else None


def _title(spec: str) -> str:
    """Enough to know an agent by, without the folders or the address that its spec may hold."""
    if is_command(spec):
        return program_name(spec)
    name, options = split_unless_path(spec)
    if "model" in options:
        return options["model"]
    return Path(name).name if os.sep in spec or "host" in options else spec


def _strength(strengths: Strengths, game: str, rung: str) -> Json:
    if rung not in strengths.games.get(game, {}):
        raise CoevError(f"{STRENGTHS_FILE}: {rung} has no {game} strength; run python -m coev.tools.measure_ladder")
    grade, measure = strengths.games[game][rung].evaluation, MEASURES[game]
    return {"value": getattr(grade, measure), "ci95": grade.intervals[measure], "games": grade.games}
