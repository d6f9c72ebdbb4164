"""Builds the searching agents, with the belief and the networks that their options name."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from coev.agents.base import Agent
from coev.games.base import Game
from coev.gin_rummy.belief.model import Belief, load_belief
from coev.gin_rummy.game import GinRummy
from coev.gin_rummy.search.agent import OracleAgent, SearchAgent, goal_of
from coev.gin_rummy.search.options import FlatOptions, IsmctsOptions, MastermindOptions, OracleOptions, SearchOptions
from coev.roster.loading import load_agent
from coev.support.errors import CoevError, blame, unknown
from coev.support.files import expand_home

if TYPE_CHECKING:
    from coev.agents.neural import NetworkAgent


@dataclass(frozen=True)
class _Searcher:
    name: str
    options: type[SearchOptions]

    def from_options(self, game: Game, options: Mapping[str, str]) -> Agent:
        return _build(self.name, self.options.parse(options, self.name), game)


mastermind = _Searcher("mastermind", MastermindOptions)
ismcts = _Searcher("ismcts", IsmctsOptions)
flat = _Searcher("flat", FlatOptions)
oracle = _Searcher("oracle", OracleOptions)


def _build(name: str, options: SearchOptions, game: Game) -> Agent:
    sees_everything = isinstance(options, OracleOptions)
    if not isinstance(game, GinRummy):
        raise CoevError(f"{name} plays only gin and gin-standard, not {game.name}")
    with blame(f"{name}: belief"):
        belief = None if sees_everything else _belief(options.belief, game)
    prior = value = None
    if options.prior or options.value:
        from coev.gin_rummy.search.guides import NetworkPrior, NetworkValue  # Plain search does without torch.

        with blame(f"{name}: prior"):
            prior = NetworkPrior(_network(options.prior, game)) if options.prior else None
        with blame(f"{name}: value"):
            value = NetworkValue(_network(options.value, game), goal_of(options, game)) if options.value else None
    return (OracleAgent if sees_everything else SearchAgent)(options, game, belief, prior, value)


def _belief(spec: str, game: Game) -> Belief | None:
    if spec.lower() == "uniform":
        return None
    if spec.lower() == "learned":
        return load_belief(game)
    path = expand_home(spec)
    if not path.is_file():
        raise unknown("belief or file", spec, ["learned", "uniform"])
    return load_belief(game, path)


def _network(spec: str, game: Game) -> "NetworkAgent":
    from coev.agents.neural import NetworkAgent

    if not isinstance(agent := load_agent(spec, game), NetworkAgent):
        raise CoevError(f"{agent.name} is not a network; give a shipped network's name, a run folder or a checkpoint")
    return agent
