"""Plays imagined hands on, by the engine's rules. Each seat moves from its own sight."""

import numpy as np

from coev.games.base import OVER
from coev.gin_rummy.engine.actions import DISCARD, GIN, KNOCK, TAKE_DISCARD
from coev.gin_rummy.engine.cards import count, lowest
from coev.gin_rummy.engine.play import is_legal, look, play
from coev.gin_rummy.experts.gold import gold_move
from coev.support.arrays import Floats, Record, Records
from coev.support.compiled import kernel
from coev.support.seeds import below, draw

# What the kernels of one search need to know.
PLAN = np.dtype(
    [
        ("seat", np.int64),
        ("greedy", np.bool_),
        ("stock_is_imagined", np.bool_),
        ("for_wins", np.bool_),
        ("per_return", np.float64),  # Brings returns to about the size of a win, which is 1.
    ],
    align=True,
)


@kernel
def policy_move(hand: Record, rules: Record, plan: Record, sight: Record) -> int:
    """The rollout policy's move. `sight` is scratch space."""
    look(hand, hand.mover, sight)
    if plan.greedy:
        return gold_move(sight, rules.knock_limit)
    if is_legal(sight, GIN):
        return GIN
    if sight.can_knock:
        first, choices = KNOCK, sight.can_knock
    elif sight.can_discard:
        first, choices = DISCARD, sight.can_discard
    else:
        first, choices = 0, sight.can_plain
    for _ in range(below(draw(hand.key, hand.moves), count(choices))):
        choices &= choices - 1
    return first + lowest(choices)


@kernel
def advance(hand: Record, rules: Record, plan: Record, action: int) -> None:
    """Make a move, and keep the luck of the deal the same whatever moves are made.

    Taking a discard would hand each seat the other's coming draws, and two lines of play would then have
    little luck in common. Swapping the stock's cards in pairs undoes that, and leaves its order as random.
    """
    play(hand, rules, action)
    if action == TAKE_DISCARD and plan.stock_is_imagined:
        for i in range(hand.stock - 1, 0, -2):
            hand.deck[i], hand.deck[i - 1] = hand.deck[i - 1], hand.deck[i]


@kernel
def _worth(hand: Record, plan: Record) -> float:
    return hand.outcomes[plan.seat] if plan.for_wins else hand.returns[plan.seat] * plan.per_return


@kernel
def roll_out(hands: Records, rules: Records, plans: Records, sights: Records, values: Floats) -> None:
    """Finish each hand, and note its worth to the searching seat. `sights` is scratch space."""
    table, plan, sight = rules[0], plans[0], sights[0]
    for i, hand in enumerate(hands):
        while hand.mover != OVER:
            advance(hand, table, plan, policy_move(hand, table, plan, sight))
        values[i] = _worth(hand, plan)
