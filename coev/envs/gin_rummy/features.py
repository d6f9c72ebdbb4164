"""Hand-structure features for the card scorer, computed from one seat's sight alone.

There is a row for each of eleven candidate cards: the hand, with the top discard when the question is
whether to take it. A row says what follows from shedding that card. Checkpoints name VERSION, so these
numbers must never change: new features get a new version beside this one.
"""

import numpy as np

from coev.envs.gin_rummy.actions import DECLARE_DEAD, DISCARD, DRAW_STOCK, GIN, KNOCK, TAKE_DISCARD
from coev.envs.gin_rummy.cards import (
    ACES,
    NO_CARD,
    VALUES,
    Cards,
    count,
    lowest,
    one_down,
    one_up,
    only,
    same_rank,
    total_value,
)
from coev.envs.gin_rummy.engine import is_legal
from coev.envs.gin_rummy.melds import deadwood, deadwood_after_discard, in_melds, meld_makers
from coev.envs.gin_rummy.state import OFFERED, SHEDDING
from coev.envs.gin_rummy.view import unseen
from coev.support.arrays import Floats, Ints, Record, Records
from coev.support.compiled import kernel

VERSION = 1
CANDIDATES = 11
ROW_SIZE = 28
TABLE_SIZE = 14
# The network chooses among these: discard each candidate, knock with each, then PLAIN_ACTIONS.
PLAIN_ACTIONS = (DRAW_STOCK, TAKE_DISCARD, DECLARE_DEAD, GIN)
NUM_CHOICES = 2 * CANDIDATES + len(PLAIN_ACTIONS)
SIZE = CANDIDATES * ROW_SIZE + TABLE_SIZE

# The ten cards that are left after shedding `card`, and what one more draw would make of them.
_OUTLOOK = np.dtype(
    [
        ("card", np.int64),
        ("deadwood", np.int64),
        ("without_worst", np.int64),
        ("outs", np.int64),
        ("expected", np.float64),
        ("melding_gain", np.float64),
        ("best_case", np.float64),
        ("helping", np.float64),
        ("knocking", np.float64),
        ("ginning", np.float64),
    ]
)
_WORTH_AT_MOST = np.array([sum(ACES << rank for rank in range(value if value < 10 else 13)) for value in range(11)])


def card_features(sights: Records, rules: Records) -> tuple[Floats, Ints]:
    """The features followed by the mask over choices, and the action that each choice stands for."""
    inputs = np.empty((len(sights), SIZE + NUM_CHOICES), np.float32)
    actions = np.empty((len(sights), NUM_CHOICES), np.int8)
    _describe_all(sights, rules, np.empty(CANDIDATES, _OUTLOOK), inputs, actions)
    return inputs, actions


@kernel
def _describe_all(sights: Records, rules: Records, outlooks: Records, inputs: Floats, actions: Ints) -> None:
    order = np.empty(CANDIDATES, np.int64)
    priority = np.empty(CANDIDATES)
    for i, sight in enumerate(sights):
        offered = NO_CARD if sight.phase == SHEDDING else sight.top
        eleven = remaining = sight.hand | only(offered)
        least, least_expected = 100, 100.0
        for k in range(CANDIDATES):
            outlook = outlooks[k]
            outlook.card = lowest(remaining)
            remaining &= remaining - 1
            _look_ahead(eleven ^ only(outlook.card), unseen(sight), rules[0].knock_limit, outlook)
            least, least_expected = min(least, outlook.deadwood), min(least_expected, outlook.expected)
            # The offered card comes first, then the most promising discards, so that a network with
            # no pooling finds the state of the hand in the leading rows.
            priority[k] = -1 if outlook.card == offered else outlook.expected + outlook.deadwood / 4
            slot = k
            while slot and priority[order[slot - 1]] > priority[k]:
                order[slot] = order[slot - 1]
                slot -= 1
            order[slot] = k

        for slot in range(CANDIDATES):
            outlook = outlooks[order[slot]]
            row = _kept_features(sight, eleven, outlook, least, least_expected, rules[0].knock_limit)
            for j, value in enumerate(row + _shed_features(sight, outlook.card)):
                inputs[i, slot * ROW_SIZE + j] = value
            actions[i, slot] = DISCARD + outlook.card
            actions[i, CANDIDATES + slot] = KNOCK + outlook.card
        for j, value in enumerate(_table_features(sight)):
            inputs[i, CANDIDATES * ROW_SIZE + j] = value
        for j, action in enumerate(PLAIN_ACTIONS):
            actions[i, 2 * CANDIDATES + j] = action
        for choice in range(NUM_CHOICES):
            inputs[i, SIZE + choice] = is_legal(sight, actions[i, choice])


@kernel
def _look_ahead(kept: Cards, live: Cards, knock_limit: int, outlook: Record) -> None:
    now, without_worst = deadwood(kept), deadwood_after_discard(kept)
    outs = meld_makers(kept) & live
    plain = live & ~outs

    # A card that joins no meld can only replace the worst one, so those draws are counted in bulk.
    worst = now - without_worst
    lower = _worth_at_most(plain, worst - 1)
    plain_gain = worst * count(lower) - total_value(lower)
    helping = count(lower)
    knocking = count(plain if now <= knock_limit else _worth_at_most(plain, knock_limit - without_worst))
    ginning = count(plain) if now == 0 else 0

    melding_gain, best_case = 0, now
    remaining = outs
    while remaining:
        after = deadwood_after_discard(kept | remaining & -remaining)
        remaining &= remaining - 1
        melding_gain += now - after
        best_case = min(best_case, after)
        helping += after < now
        knocking += after <= knock_limit
        ginning += after == 0

    chance = 1 / max(count(live), 1)
    outlook.deadwood, outlook.without_worst, outlook.outs = now, without_worst, outs
    outlook.expected = now - (plain_gain + melding_gain) * chance
    outlook.melding_gain, outlook.best_case = melding_gain * chance, best_case
    outlook.helping, outlook.knocking, outlook.ginning = helping * chance, knocking * chance, ginning * chance


@kernel
def _worth_at_most(cards: Cards, value: int) -> Cards:
    return cards & _WORTH_AT_MOST[max(0, min(value, 10))]


@kernel
def _near(cards: Cards) -> Cards:
    """The cards that share a rank with one of `cards`, or lie next to one in its suit."""
    ranks = (cards | cards >> 13 | cards >> 26 | cards >> 39) & 0x1FFF
    return ranks * ACES | one_up(cards) | one_down(cards)


@kernel
def _waiting(kept: Cards, outs: Cards) -> Cards:
    """The kept cards that some out would meld."""
    waiting = 0
    while outs:
        waiting |= in_melds(kept | outs & -outs)
        outs &= outs - 1
    return waiting & kept


@kernel
def _kept_features(
    sight: Record, eleven: Cards, outlook: Record, least: int, least_expected: float, knock_limit: int
) -> tuple[float, ...]:
    kept = eleven ^ only(outlook.card)
    loose = kept & ~in_melds(kept)
    idle = loose & ~_waiting(kept, outlook.outs)
    return (
        min(outlook.deadwood - least, 20) / 5,
        min(outlook.expected - least_expected, 15.0) / 3,
        outlook.deadwood / 25,
        outlook.without_worst / 25,
        outlook.best_case / 25,
        outlook.melding_gain / 2,
        outlook.helping * 2,
        min(outlook.knocking, 0.5) * 5,
        min(outlook.ginning, 0.3) * 8,
        count(outlook.outs) / 4,
        count(outlook.outs & _near(sight.rival_shown)) / 2,
        count(outlook.outs & _near(sight.rival_thrown | sight.rival_passed)) / 3,
        count(loose) / 4,
        count(idle) / 2,
        total_value(idle) / 10,
        1.0 * (outlook.deadwood <= knock_limit),
    )


@kernel
def _runs_through(card: Cards, first: Cards, second: Cards) -> int:
    """How many runs of three hold `card`, with the lower other card in `first` and the higher in `second`."""
    up, down = one_up(card), one_down(card)
    low = (one_down(down) & first != 0) & (down & second != 0)
    middle = (down & first != 0) & (up & second != 0)
    high = (up & first != 0) & (one_up(up) & second != 0)
    return int(low) + int(middle) + int(high)


@kernel
def _shed_features(sight: Record, card: int) -> tuple[float, ...]:
    """What the card could be to this hand and to the rival's, and when it is being shed."""
    this, rank = only(card), same_rank(card) & ~only(card)
    live, shown = unseen(sight), sight.rival_shown
    refused = (sight.rival_thrown | sight.rival_passed) & ~shown
    neighbours = one_up(this) | one_down(this)
    in_reach = (one_up(neighbours) | one_down(neighbours)) & ~this
    rival_rank = count(rank & (live | shown))
    rival_pairs = rival_rank * (rival_rank - 1) // 2
    shown_runs = _runs_through(this, shown, live) + _runs_through(this, live, shown)
    return (
        VALUES[card] / 5,
        (_runs_through(this, live, live) + count(rank & live)) / 4,  # Room to grow into a new meld.
        rival_pairs / 2,
        _runs_through(this, live | shown, live | shown) / 2,
        1.0 * (count(rank & shown) * (rival_pairs > 0)),
        1.0 * shown_runs,
        1.0 * (meld_makers(shown) & this != 0),
        1.0 * (rank & refused != 0),
        count(neighbours & refused) + count(in_reach & refused) / 2,
        1.0 * (sight.phase != SHEDDING and card == sight.top),
        1.0 * (sight.phase != SHEDDING),
        (31 - sight.stock) / 10,
    )


@kernel
def _table_features(sight: Record) -> tuple[float, ...]:
    """The stage of the hand, and the signs of how near the rival is to going out."""
    live, shown, thrown = unseen(sight), sight.rival_shown, sight.rival_thrown
    last = sight.rival_last_thrown
    return (
        1.0 * (sight.phase == OFFERED),
        1.0 * (sight.stock <= 4),
        count(shown) / 2,
        total_value(shown) / 15,
        count(in_melds(shown)) / 3,
        count(_worth_at_most(shown, 4)) / 2,
        count(thrown) / 5,
        total_value(thrown) / max(count(thrown), 1) / 5,
        count(_worth_at_most(thrown, 6)) / 2,
        count(_worth_at_most(thrown, 3)) / 1,
        0.0 if last == NO_CARD else (10 - VALUES[last]) / 4,
        count(_worth_at_most(sight.rival_passed, 5)) / 2,
        count(_worth_at_most(live, 3)) / 6,
        count(meld_makers(sight.hand) & live) / 4,
    )
