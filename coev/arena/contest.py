"""The evaluation loop. Every deal is played once from each seat."""

from collections.abc import Callable
from itertools import chain
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field

from coev.agents.base import Agent, Usage, take_turn, total_usage
from coev.agents.uniform import RandomAgent
from coev.arena.evaluation import Evaluation, outcome_statistics, score_of, summarise
from coev.arena.exact import quick_exploitability
from coev.arena.intervals import mean_interval
from coev.games.adapters.batch import EnvBatch
from coev.games.adapters.generators import map_in_threads
from coev.games.adapters.openspiel import OpenSpielGame
from coev.games.adapters.pettingzoo import PettingZooGame
from coev.games.base import OVER, Batch, Game
from coev.games.teams import apparent_teams, batch_of_seats, batch_of_sides, num_sides
from coev.support.arrays import Floats, Ints, Seeds
from coev.support.compiled import stopwatch
from coev.support.processes import ALONE, Processes
from coev.support.references import refusing_exit
from coev.support.seeds import Stream, choice_keys, deal_seeds, draws
from coev.support.settings import Count, Seed, Settings, Whole
from coev.support.threads import torch_threads

GameCount = Annotated[Count, Field(le=20_000_000)]
ThreadCount = Annotated[Count, Field(le=1024)]
_SAMPLED_DEALS = 10_000  # From which it is judged what a game is about, and whether it has teams.
_REPLAYED_GAMES = 16  # From which it is judged whether an env follows its seed.
# Shown each finished batch, with the graded agent's seat and the key of each game.
EndHook = Callable[[Batch, Ints, Seeds], None]


class ContestSettings(Settings):
    games: GameCount
    """Rounded up to a whole number of deals."""
    seed: Seed = 0
    threads: ThreadCount = 1
    openings: Whole = 0
    """Random moves that start each game, the same from every seat of a deal."""


class _Played(NamedTuple):
    per_game: dict[str, Floats]
    per_hand: dict[str, Floats]
    traces: Seeds
    usage: dict[str, Usage]  # By side.
    advantages: dict[str, Floats]  # Of the agent over the other sides' mean, by each kind of score.
    sample: tuple[Floats, Ints] | None  # Every side's returns and outcomes, for the first deals.
    repeats: bool  # False if a game that was played again went another way.


def contest(
    game: Game,
    agent: Agent,
    opponent: Agent,
    settings: ContestSettings,
    stream: Stream = Stream.GRADING,
    on_end: EndHook | None = None,
    processes: Processes = ALONE,
) -> Evaluation:
    """`opponent` fills every other seat. The result does not depend on the number of threads or processes."""
    deals = np.arange(-(-settings.games // num_sides(game)))
    blocks = np.array_split(deals, _block_count(len(deals), game, processes.count))

    def play(block: Ints) -> _Played:
        return _play_deals(game, agent.fork(), opponent.fork(), block, settings, stream, on_end)

    # Threads may begin a block of an env's games twice, and a recording must see each game once.
    threads = 1 if on_end and isinstance(game, PettingZooGame | OpenSpielGame) else settings.threads
    with torch_threads(1), stopwatch() as elapsed:
        mine = blocks[
            len(blocks) * processes.rank // processes.count : len(blocks) * (processes.rank + 1) // processes.count
        ]
        played = list(chain.from_iterable(processes.gather(map_in_threads(play, mine, threads))))
        seconds = elapsed()
    summary = summarise(
        _joined([part.per_game for part in played]),
        _joined([part.per_hand for part in played]),
        np.concatenate([part.traces for part in played]),
    )
    returns, outcomes = map(np.concatenate, zip(*(part.sample for part in played if part.sample), strict=True))
    score = game.score if game.score and (not game.teams or len(game.teams) > 1) else score_of(returns, outcomes)
    advantages = np.concatenate([part.advantages[score] for part in played])
    return Evaluation(
        agent=agent.name,
        opponent=opponent.name,
        game=game.name,
        rules=game.describe_rules(),
        seed=settings.seed,
        openings=settings.openings,
        exploitability=None if on_end else quick_exploitability(game, agent),
        seconds=seconds,
        llm={side: total_usage(part.usage[side] for part in played) for side, used in played[0].usage.items() if used},
        teams=game.teams and [list(team) for team in game.teams],
        score=score,
        advantage_ci95=mean_interval(advantages, np.full(len(deals), float(num_sides(game))))[1],
        notes=_notes(game, returns, played[0].repeats),
        **summary,
    )


def _notes(game: Game, returns: Floats, repeats: bool) -> list[str]:
    notes = []
    if teams := None if game.teams else apparent_teams(returns):
        notes.append(
            f"{game.name} looks like a game of teams, {teams}, and none were given: the opponent also played the "
            "graded agent's partners, and only the highest return counted as a win. To grade a whole team, set "
            f"teams={teams}."
        )
    if not repeats:
        notes.append(
            f"{game.name} ignores reset(seed=): the same seed and moves gave another game. So mirrored deals do not "
            "hold, and grades and runs may not repeat. Draw all chance from that seed, and clear all state in reset."
        )
    return notes


def _block_count(deals: int, game: Game, processes: int) -> int:
    """As many for each process, where there are deals enough."""
    return min(deals, -(-deals // (max(1, game.batch_size // num_sides(game)) * processes)) * processes)


def _joined(parts: list[dict[str, Floats]]) -> dict[str, Floats]:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


@refusing_exit()
def _play_deals(
    game: Game,
    agent: Agent,
    opponent: Agent,
    deals: Ints,
    settings: ContestSettings,
    stream: Stream,
    on_end: EndHook | None,
) -> _Played:
    sides = num_sides(game)
    rows = np.arange(len(deals) * sides)
    seats, deal_of_row = rows % sides, np.repeat(deals, sides)
    with batch_of_sides(game, len(rows)) as batch:
        keys = choice_keys(stream, settings.seed, deal_of_row * sides + seats)
        batch.reset(rows, deal_seeds(stream, settings.seed, deal_of_row), keys)
        _open_at_random(batch, np.repeat(keys[::sides], sides), settings.openings)
        while len(live := np.flatnonzero(batch.mover != OVER)):
            mine = batch.mover[live] == seats[live]
            take_turn(agent, batch, live.compress(mine))
            take_turn(opponent, batch, live.compress(~mine))

        if on_end:
            on_end(batch, seats, keys)
        returns, outcomes = batch.returns.copy(), batch.outcomes.copy()
        per_game = outcome_statistics(outcomes[rows, seats], batch.truncated, returns[rows, seats], batch.moves)
        advantages = {"win_rate": _advantage(outcomes, seats), "mean_return": _advantage(returns, seats)}
        per_game, per_hand, advantages = (
            {name: np.add.reduceat(value, rows[::sides], dtype=float) for name, value in table.items()}
            for table in (per_game, batch.statistics(rows, seats), advantages)
        )
        usage = {"agent": agent.usage(), "opponent": opponent.usage()}
        sample = (returns, outcomes) if deals[0] < _SAMPLED_DEALS else None
        traces, envs = batch.traces.reshape(len(deals), -1).copy(), batch_of_seats(batch)
        repeats = deals[0] > 0 or not isinstance(envs, EnvBatch) or envs.repeats(_REPLAYED_GAMES)
        return _Played(per_game, per_hand, traces, usage, advantages, sample, repeats)


def _advantage(scores: Floats | Ints, seats: Ints) -> Any:
    """`scores` is (games, sides). With no other side to compare with, the score itself."""
    own = scores[np.arange(len(seats)), seats]
    return own - (scores @ np.ones(scores.shape[1]) - own) / max(scores.shape[1] - 1, 1)


def _open_at_random(batch: Batch, deal_keys: Seeds, moves: int) -> None:
    for _ in range(moves):
        live = np.flatnonzero(batch.mover != OVER)
        if not len(live):
            return
        view = batch.view(live)
        view.keys = draws(deal_keys[live], -2)
        batch.step(live, RandomAgent().act(view))
