"""Mirrored hands between two players under an outside referee, one hand at a time."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from coev.arena.evaluation import Evaluation, outcome_statistics, summarise
from coev.support.compiled import stopwatch
from coev.support.seeds import Stream, deal_seeds


class Seat(Protocol):
    """What `make_player` returns."""

    name: str

    def reset(self) -> None: ...

    def act(self, observation: Any) -> int: ...


class Hand(NamedTuple):
    returns: Sequence[float]
    winner: int | None
    moves: int


def referee(game: str, play: Callable[[int, int], Hand], names: Sequence[str], games: int, seed: int) -> Evaluation:
    """`play(deal_seed, seat)` plays one hand with the first of `names` in that seat."""
    seeds = deal_seeds(Stream.GRADING, seed, np.arange(-(-games // 2)))
    with stopwatch() as elapsed:
        hands = [(seat, play(int(deal), seat)) for deal in seeds for seat in range(2)]
        seconds = elapsed()
    statistics = outcome_statistics(
        outcomes=np.array([0 if hand.winner is None else 1 if hand.winner == seat else -1 for seat, hand in hands]),
        truncated=np.zeros(len(hands), bool),
        returns=np.array([hand.returns[seat] for seat, hand in hands]),
        moves=np.array([hand.moves for _, hand in hands]),
    )
    by_deal = {name: tally.reshape(-1, 2).sum(axis=1, dtype=float) for name, tally in statistics.items()}
    summary = summarise(by_deal, {}, np.stack([seeds, seeds], axis=1))
    agent, opponent = names
    summary |= {"score": "win_rate", "advantage_ci95": summary["intervals"]["win_margin"]}
    return Evaluation(agent=agent, opponent=opponent, game=game, rules={}, seed=seed, seconds=seconds, **summary)
