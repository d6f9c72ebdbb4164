"""The evaluation loop. Every deal is played once from each seat."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from coev.agents.base import Agent, Usage, take_turn, total_usage
from coev.agents.uniform import RandomAgent
from coev.arena.evaluation import Evaluation, outcome_statistics, summarise
from coev.games.base import OVER, Batch, Game
from coev.support.arrays import Floats, Ints, Seeds
from coev.support.compiled import stopwatch
from coev.support.seeds import Stream, choice_keys, deal_seeds, draws
from coev.support.settings import Count, Seed, Settings, Whole
from coev.support.threads import torch_threads

GameCount = Annotated[Count, Field(le=20_000_000)]
ThreadCount = Annotated[Count, Field(le=1024)]
# Shown each finished batch, with the graded agent's seat and the key of each game.
Witness = Callable[[Batch, Ints, Seeds], None]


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


def contest(
    game: Game,
    agent: Agent,
    opponent: Agent,
    settings: ContestSettings,
    stream: Stream = Stream.GRADING,
    witness: Witness | None = None,
) -> Evaluation:
    """`opponent` fills every other seat. The result does not depend on the number of threads."""
    deals = np.arange(-(-settings.games // game.num_seats))
    blocks = np.array_split(deals, _block_count(len(deals), game))

    def play(block: Ints) -> _Played:
        return _play_deals(game, agent.fork(), opponent.fork(), block, settings, stream, witness)

    with torch_threads(1), ThreadPoolExecutor(settings.threads) as pool, stopwatch() as elapsed:
        played = list(pool.map(play, blocks) if settings.threads > 1 else map(play, blocks))
        seconds = elapsed()
    summary = summarise(
        _joined([part.per_game for part in played]),
        _joined([part.per_hand for part in played]),
        np.concatenate([part.traces for part in played]),
    )
    return Evaluation(
        agent=agent.name,
        opponent=opponent.name,
        game=game.name,
        rules=game.describe_rules(),
        seed=settings.seed,
        openings=settings.openings,
        seconds=seconds,
        llm={side: total_usage(part.usage[side] for part in played) for side, used in played[0].usage.items() if used},
        **summary,
    )


def _block_count(deals: int, game: Game) -> int:
    return -(-deals // max(1, game.batch_size // game.num_seats))


def _joined(parts: list[dict[str, Floats]]) -> dict[str, Floats]:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _play_deals(
    game: Game,
    agent: Agent,
    opponent: Agent,
    deals: Ints,
    settings: ContestSettings,
    stream: Stream,
    witness: Witness | None,
) -> _Played:
    rows = np.arange(len(deals) * game.num_seats)
    seats, deal_of_row = rows % game.num_seats, np.repeat(deals, game.num_seats)
    with game.batch(len(rows)) as batch:
        keys = choice_keys(stream, settings.seed, deal_of_row * game.num_seats + seats)
        batch.reset(rows, deal_seeds(stream, settings.seed, deal_of_row), keys)
        _open_at_random(batch, np.repeat(keys[:: game.num_seats], game.num_seats), settings.openings)
        while len(live := np.flatnonzero(batch.mover != OVER)):
            mine = batch.mover[live] == seats[live]
            take_turn(agent, batch, live.compress(mine))
            take_turn(opponent, batch, live.compress(~mine))

        if witness:
            witness(batch, seats, keys)
        per_game = outcome_statistics(
            batch.outcomes[rows, seats], batch.truncated, batch.returns[rows, seats], batch.moves
        )
        by_deal = [
            {name: np.add.reduceat(value, rows[:: game.num_seats], dtype=float) for name, value in table.items()}
            for table in (per_game, batch.statistics(rows, seats))
        ]
        usage = {"agent": agent.usage(), "opponent": opponent.usage()}
        return _Played(by_deal[0], by_deal[1], batch.traces.reshape(len(deals), -1).copy(), usage)


def _open_at_random(batch: Batch, deal_keys: Seeds, moves: int) -> None:
    for _ in range(moves):
        live = np.flatnonzero(batch.mover != OVER)
        if not len(live):
            return
        view = batch.view(live)
        view.keys = draws(deal_keys[live], -2)
        batch.step(live, RandomAgent().act(view))
