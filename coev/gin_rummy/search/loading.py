"""Builds the searching agents, with the belief and the networks that their options name."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from coev.agents.base import Agent
from coev.games.base import Game
from coev.gin_rummy.belief.model import Belief, load_belief
from coev.gin_rummy.game import GinRummy
from coev.gin_rummy.search.agent import OracleAgent, SearchAgent, goal_of
from coev.gin_rummy.search.options import MastermindOptions, OracleOptions, SearchOptions
from coev.support.errors import CoevError, unknown

if TYPE_CHECKING:
    from coev.agents.neural import NetworkAgent


def build_searcher(options: SearchOptions, game: Game, load: Callable[[str, Game], Agent]) -> Agent:
    """`load` turns the options `prior` and `value` into agents."""
    oracle = isinstance(options, OracleOptions)
    name = "oracle" if oracle else "mastermind" if isinstance(options, MastermindOptions) else options.kind
    if not isinstance(game, GinRummy):
        raise CoevError(f"{name} plays only gin and gin-standard, not {game.name}")
    with _blamed_on(f"{name}: belief"):
        belief = None if oracle else _belief(options.belief, game)
    prior = value = None
    if options.prior or options.value:
        from coev.gin_rummy.search.guides import NetworkPrior, NetworkValue  # Plain search does without torch.

        with _blamed_on(f"{name}: prior"):
            prior = NetworkPrior(_network(load(options.prior, game))) if options.prior else None
        with _blamed_on(f"{name}: value"):
            value = NetworkValue(_network(load(options.value, game)), goal_of(options, game)) if options.value else None
    return (OracleAgent if oracle else SearchAgent)(options, game, belief, prior, value)


@contextmanager
def _blamed_on(option: str) -> Iterator[None]:
    try:
        yield
    except CoevError as error:
        raise CoevError(f"{option}: {error}") from None


def _belief(spec: str, game: Game) -> Belief | None:
    if spec.lower() == "uniform":
        return None
    if spec.lower() == "learned":
        return load_belief(game)
    path = Path(spec).expanduser()
    if not path.is_file():
        raise unknown("belief or file", spec, ["learned", "uniform"])
    return load_belief(game, path)


def _network(agent: Agent) -> "NetworkAgent":
    from coev.agents.neural import NetworkAgent

    if not isinstance(agent, NetworkAgent):
        raise CoevError(f"{agent.name} is not a network; give a shipped network's name, a run folder or a checkpoint")
    return agent
