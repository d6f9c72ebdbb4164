"""`evaluate`: two agents, by name, in the arena."""

from coev.arena.contest import ContestSettings, contest
from coev.arena.evaluation import Evaluation
from coev.games.registry import GameSpec, load_game
from coev.roster.loading import AgentSpec, load_agent
from coev.support.errors import CoevError


def evaluate(
    agent: AgentSpec,
    opponent: AgentSpec,
    game: GameSpec = "gin",
    games: int = 2000,
    seed: int = 0,
    *,
    threads: int = 1,
    openings: int = 0,
    match_to: int | None = None,
) -> Evaluation:
    """Grade `agent` against `opponent`, who fills every other seat, on deals that no training run sees.

    Each deal is played from every seat, so `games` is rounded up to a multiple of their number.
    `openings` starts each game with that many random moves. With `match_to`, a game is a whole match.
    """
    settings = ContestSettings.parse({"games": games, "seed": seed, "threads": threads, "openings": openings})
    rules = load_game(game)
    if match_to is not None:
        if not 1 <= match_to <= 1000:
            raise CoevError(f"match_to must be from 1 to 1000, not {match_to}")
        rules = rules.matches(match_to)
    return contest(rules, load_agent(agent, rules), load_agent(opponent, rules), settings)
