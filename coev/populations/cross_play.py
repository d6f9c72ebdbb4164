"""Every agent against every other, and what follows from that table."""

from collections.abc import Callable, Sequence
from itertools import combinations
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel

from coev.agents.base import Agent
from coev.arena.evaluation import describe_usage
from coev.arena.exact import quick_exploitability
from coev.arena.intervals import Interval
from coev.arena.nash import cycles, nash_weights
from coev.arena.ratings import ratings
from coev.games.base import Game
from coev.populations.pairs import Mean, Pair, Pairs

Matrix = list[list[float]]
Intervals = list[list[Interval | None]]


class Tournament(BaseModel, frozen=True):
    """What `tournament` returns. Lists follow `agents`, and `matrix[i][j]` is how agent i did against agent j."""

    format: Literal["coev-tournament/1"] = "coev-tournament/1"
    game: str
    """The game's name."""
    rules: dict[str, Any]
    """The game's settings."""
    games: int
    """For each pair."""
    agents: list[str]
    """Their names."""
    mean_return: Matrix
    """Of the game's own rewards."""
    mean_return_ci95: Intervals
    """Its 95% intervals."""
    score: Literal["mean_return", "win_margin"]
    """What `payoff` is made from: returns, or wins less losses in a game that is about winning."""
    payoff: Matrix
    """How far i came out ahead of j, which is how far j fell behind. In a zero-sum game it is the score itself."""
    payoff_ci95: Intervals
    """Its 95% intervals. One agent beats another if all of the interval is above 0."""
    elo: list[float]
    """Ratings from games won and drawn, whatever the stakes. The first agent's is 0."""
    elo_ci95: list[Interval]
    """Their 95% intervals."""
    nash: list[float]
    """The weights of the mixture that no agent here beats; of several, the one of most entropy."""
    nash_average: list[float]
    """Each agent's payoff against that mixture. The best have 0."""
    cycles: list[list[str]]
    """Agents of which each beats the next, and the last beats the first."""
    exploitability: list[float | None]
    """Each agent's own, where a grade would state it."""
    notes: list[str]
    """Reasons to doubt that this measures what was meant."""


def cross_play(
    game: Game, agents: Sequence[Agent], pairs: Pairs, on_pair: Callable[[int, int], None] = lambda *_: None
) -> Tournament:
    """The agents' names must differ. `on_pair` is told how many pairs are done, of how many."""
    count, played = len(agents), dict[tuple[int, int], Pair]()
    for i, j in combinations(range(count), 2):
        pair = pairs.of(agents[i], agents[j])
        played[(i, j) if pair.grade.agent == agents[i].name else (j, i)] = pair
        on_pair(len(played), count * (count - 1) // 2)
    grades = [pair.grade for pair in played.values()]
    by_wins = game.score == "win_rate"
    totals = [pair.grade.mean_return + pair.rival_return[0] for pair in played.values()]

    level: Mean = (0.0, (0.0, 0.0))
    returns, payoffs = ([[level] * count for _ in agents] for _ in range(2))
    for (i, j), pair in played.items():
        returns[i][j], returns[j][i] = (pair.grade.mean_return, pair.grade.intervals["mean_return"]), pair.rival_return
        lead, interval = (pair.grade.win_margin, pair.grade.intervals["win_margin"]) if by_wins else pair.lead
        payoffs[i][j], payoffs[j][i] = (lead, interval), (0 - lead, interval and (0 - interval[1], 0 - interval[0]))
    if not np.allclose(totals, 0):  # Then an agent's return against itself is not known to be 0.
        for i, agent in enumerate(agents):
            pair = pairs.of(agent, agent)
            returns[i][i] = pair.grade.mean_return, pair.grade.intervals["mean_return"]
            totals.append(pair.grade.mean_return + pair.rival_return[0])

    notes = [note for grade in grades for note in grade.notes]
    notes += [describe_usage(getattr(one, side), usage) for one in grades for side, usage in one.llm.items()]
    if not (by_wins or np.allclose(totals, totals[:1])):
        notes.append(
            f"{game.name} is not zero-sum. Payoffs, Elo and the Nash weights say only who took more than whom."
        )
    if grades and min(grade.distinct_games for grade in grades) <= 2 < grades[0].games:
        notes.append("Some pairs repeated the same two games. Random openings would vary them.")
    payoff = np.array(_part(payoffs, 0))
    beats = np.array([[bool(interval and interval[0] > 0) for interval in row] for row in _part(payoffs, 1)])
    weights, names = nash_weights(payoff), [agent.name for agent in agents]
    rated = ratings(grades, names[0]) if grades else {names[0]: (0, 0, 0)}
    return Tournament(
        game=game.name,
        rules=game.describe_rules(),
        games=grades[0].games if grades else 0,
        agents=names,
        mean_return=_part(returns, 0),
        mean_return_ci95=_part(returns, 1),
        score="win_margin" if by_wins else "mean_return",
        payoff=payoff.tolist(),
        payoff_ci95=_part(payoffs, 1),
        elo=[rated[name][0] for name in names],
        elo_ci95=[rated[name][1:] for name in names],
        nash=weights.tolist(),
        nash_average=(payoff @ weights).tolist(),
        cycles=[[names[index] for index in cycle] for cycle in cycles(beats)],
        exploitability=[quick_exploitability(game, agent) for agent in agents],
        notes=list(dict.fromkeys(notes)),
    )


def _part(table: list[list[Mean]], index: int) -> list[list[Any]]:
    return [[cell[index] for cell in row] for row in table]
