"""`evaluate`: two agents, by name, in the arena."""

from coev.arena.contest import ContestSettings, contest
from coev.arena.evaluation import Evaluation
from coev.games.registry import GameSpec, load_game
from coev.games.teams import Teams, with_teams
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
    teams: Teams | None = None,
) -> Evaluation:
    """Grade `agent` against `opponent`, who fills every other seat, on deals that no training run sees.

    Args:
        agent: As for `load_agent`. It plays each deal from every seat.
        opponent: As for `load_agent`.
        game: As for `load_game`.
        games: Rounded up to whole deals.
        seed: Fixes the deals.
        threads: Changes the speed, never the result.
        openings: Start each game with this many random moves.
        match_to: Play whole matches to this many points, in a game that has them.
        teams: The seats of each team, as in `[[0, 2], [1, 3]]`. `agent` then takes each team in turn.
    """
    settings = ContestSettings.parse({"games": games, "seed": seed, "threads": threads, "openings": openings})
    rules = with_teams(load_game(game), teams)
    if match_to is not None:
        if not 1 <= match_to <= 1000:
            raise CoevError(f"match_to must be from 1 to 1000, not {match_to}")
        rules = rules.matches(match_to)
    return contest(rules, load_agent(agent, rules), load_agent(opponent, rules), settings)
