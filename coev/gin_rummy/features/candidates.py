"""Hand-structure features for the card scorer, computed from one seat's sight alone.

The state of the table comes first. Then there is a row for each of eleven candidate cards: the hand, with the
top discard when the question is whether to take it. A row says what follows from shedding that card.
Checkpoints name VERSION, so these numbers must never change: new features get a new version beside this one.
"""

import math

import numpy as np

from coev.gin_rummy.engine.actions import DECLARE_DEAD, DISCARD, DRAW_STOCK, GIN, KNOCK, TAKE_DISCARD
from coev.gin_rummy.engine.cards import (
    ACES,
    NO_CARD,
    VALUES,
    Cards,
    count,
    highest_value,
    lowest,
    one_down,
    one_up,
    only,
    ranks_of,
    same_rank,
    total_value,
)
from coev.gin_rummy.engine.melds import in_melds, meld_makers, waiting_for
from coev.gin_rummy.engine.state import OFFERED, SHEDDING
from coev.gin_rummy.engine.view import unseen
from coev.gin_rummy.features.outlook import OUTLOOK, look_ahead, worth_at_most
from coev.support.arrays import Floats, Ints, Record, Records
from coev.support.compiled import kernel, put
from coev.support.threads import in_parallel, shares

VERSION = 1
CANDIDATES = 11
TABLE_SIZE = 16
HAND_SIZE = 20  # Of `hand_features`.
ROW_SIZE = 2 + HAND_SIZE + 10
EXTRA_DEADWOOD = 0  # Where a row says how much more deadwood it keeps than the best row, in fives.
BELIEF_SIZE = 5  # Added to each row by a belief.
# The network chooses among these: discard each candidate, knock with each, then PLAIN_ACTIONS.
PLAIN_ACTIONS = (DRAW_STOCK, TAKE_DISCARD, DECLARE_DEAD, GIN)
NUM_CHOICES = 2 * CANDIDATES + len(PLAIN_ACTIONS)

_NO_BELIEF = np.empty((0, 52), np.float32)


def feature_count(believing: bool) -> int:
    return TABLE_SIZE + CANDIDATES * (ROW_SIZE + BELIEF_SIZE * believing)


def card_features(sights: Records, rules: Records, probabilities: Floats | None = None) -> tuple[Floats, Ints]:
    """The features followed by the mask over choices, and the action that each choice stands for.

    `probabilities` is a belief: how likely the rival is to hold each card, (rows, 52).
    """
    inputs = np.empty((len(sights), feature_count(probabilities is not None) + NUM_CHOICES), np.float32)
    actions = np.empty((len(sights), NUM_CHOICES), np.int8)
    believed = _NO_BELIEF if probabilities is None else probabilities

    def describe_part(part: slice) -> None:
        _describe_all(sights[part], rules, believed[part], np.empty(CANDIDATES, OUTLOOK), inputs[part], actions[part])

    in_parallel(describe_part, shares(len(sights), 48))
    return inputs, actions


@kernel
def _describe_all(
    sights: Records, rules: Records, probabilities: Floats, outlooks: Records, inputs: Floats, actions: Ints
) -> None:
    for i, sight in enumerate(sights):
        describe(i, sight, rules[0], probabilities, outlooks, inputs, actions)


@kernel
def describe(
    i: int, sight: Record, rules: Record, probabilities: Floats, outlooks: Records, inputs: Floats, actions: Ints
) -> None:
    """Fill row `i` of `inputs` and `actions`. `outlooks` is room to work in."""
    knock_limit, believing = rules.knock_limit, len(probabilities) > 0
    row_size = ROW_SIZE + BELIEF_SIZE * believing
    mask = TABLE_SIZE + CANDIDATES * row_size
    offered = NO_CARD if sight.phase == SHEDDING else sight.top
    eleven = remaining = sight.hand | only(offered)
    least, least_expected = 100, 100.0
    for k in range(CANDIDATES):
        outlook, card = outlooks[k], lowest(remaining)
        remaining &= remaining - 1
        look_ahead(eleven ^ only(card), unseen(sight), knock_limit, outlook)
        least, least_expected = min(least, outlook.deadwood), min(least_expected, outlook.expected)
        # The offered card comes first, then the most promising discards, so that a network with
        # no pooling finds the state of the hand in the leading rows. The last term breaks ties.
        outlook.priority = -1 if card == offered else outlook.expected + outlook.deadwood * 0.25 + k * 1e-6

    put(inputs, i, 0, _table_features(sight))
    for k in range(CANDIDATES):
        outlook, slot = outlooks[k], 0
        for other in range(CANDIDATES):
            slot += outlooks[other].priority < outlook.priority
        card, start = lowest(eleven ^ outlook.kept), TABLE_SIZE + slot * row_size
        behind = (min(outlook.deadwood - least, 20) * 0.2, min(outlook.expected - least_expected, 15.0) * 0.35)
        put(inputs, i, start, behind + hand_features(sight, outlook, knock_limit) + _shed_features(sight, card))
        if believing:
            put(inputs, i, start + ROW_SIZE, _belief_features(probabilities, i, outlook.outs, card))
        actions[i, slot], actions[i, CANDIDATES + slot] = DISCARD + card, KNOCK + card
        inputs[i, mask + slot] = sight.can_discard >> card & 1
        inputs[i, mask + CANDIDATES + slot] = sight.can_knock >> card & 1
    for j, action in enumerate(PLAIN_ACTIONS):
        actions[i, 2 * CANDIDATES + j] = action
        inputs[i, mask + 2 * CANDIDATES + j] = sight.can_plain >> action & 1


@kernel
def _near(cards: Cards) -> Cards:
    """The cards that share a rank with one of `cards`, or lie next to one in its suit."""
    return ranks_of(cards) * ACES | one_up(cards) | one_down(cards)


@kernel
def _less_the_highest(cards: Cards) -> Cards:
    highest = cards & ~worth_at_most(cards, highest_value(cards) - 1)
    return cards ^ highest & -highest


@kernel
def hand_features(sight: Record, outlook: Record, knock_limit: int) -> tuple[float, ...]:
    """The ten cards that `outlook` keeps. Each feature is scaled to about 1."""
    kept, outs = outlook.kept, outlook.outs
    loose = kept & ~in_melds(kept)
    idle = loose & ~waiting_for(kept, outs)
    less_two = _less_the_highest(_less_the_highest(loose))
    return (
        outlook.deadwood * 0.04,
        outlook.without_worst * 0.04,
        outlook.best_case * 0.04,
        outlook.melding_gain * 0.5,
        outlook.helping * 2,
        min(outlook.knocking, 0.5) * 5,
        min(outlook.ginning, 0.3) * 8,
        count(outs) * 0.25,
        total_value(outs) * 0.04,
        count(outs & meld_makers(loose)) * 0.25,  # Those that make a new meld, and do not extend one.
        count(outs & _near(sight.rival_shown)) * 0.5,
        count(outs & _near(sight.rival_thrown | sight.rival_passed)) * 0.35,
        count(loose) * 0.25,
        count(idle) * 0.5,
        total_value(idle) * 0.1,
        count(_near(idle) & unseen(sight) & ~outs) * 0.15,
        min(total_value(less_two), 30) * 0.1,
        count(worth_at_most(loose, 3)) * 0.5,
        min(outlook.deadwood, 15) * 0.2,  # A closer look at the range in which a knock is won or lost.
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
    """What the card could be to this hand and to the rival's."""
    this, rank = only(card), same_rank(card) & ~only(card)
    live, shown = unseen(sight), sight.rival_shown
    refused = (sight.rival_thrown | sight.rival_passed) & ~shown
    neighbours = one_up(this) | one_down(this)
    in_reach = (one_up(neighbours) | one_down(neighbours)) & ~this
    rival_rank = count(rank & (live | shown))
    rival_pairs = rival_rank * (rival_rank - 1) >> 1
    shown_runs = _runs_through(this, shown, live) + _runs_through(this, live, shown)
    return (
        VALUES[card] * 0.2,
        (_runs_through(this, live, live) + count(rank & live)) * 0.25,  # Room to grow into a new meld.
        rival_pairs * 0.5,
        _runs_through(this, live | shown, live | shown) * 0.5,
        1.0 * (count(rank & shown) * (rival_pairs > 0)),
        1.0 * shown_runs,
        1.0 * (meld_makers(shown) & this != 0),
        1.0 * (rank & refused != 0),
        count(neighbours & refused) + count(in_reach & refused) * 0.5,
        1.0 * ((sight.phase != SHEDDING) & (card == sight.top)),
    )


@kernel
def _belief_features(probabilities: Floats, row: int, outs: Cards, card: int) -> tuple[float, ...]:
    """How likely the rival is to hold the card's partners in a set or a run, and to hold this hand's outs."""
    rank = card % 13
    a, b, c = (
        probabilities[row, (card + 13) % 52],
        probabilities[row, (card + 26) % 52],
        probabilities[row, (card + 39) % 52],
    )
    below, above = probabilities[row, card - 1] if rank > 0 else 0, probabilities[row, card + 1] if rank < 12 else 0
    far_below, far_above = (
        probabilities[row, card - 2] if rank > 1 else 0,
        probabilities[row, card + 2] if rank < 11 else 0,
    )
    free = free_value = 0.0
    while outs:
        free += 1 - probabilities[row, lowest(outs)]
        free_value += (1 - probabilities[row, lowest(outs)]) * VALUES[lowest(outs)]
        outs &= outs - 1
    return (
        math.sqrt(a * b + b * c + a * c) * 3.0,
        math.sqrt(far_below * below + below * above + above * far_above) * 3.0,
        1.0 * (a + b + c + below + above),
        free * 0.35,
        free_value * 0.05,
    )


@kernel
def _table_features(sight: Record) -> tuple[float, ...]:
    """The stage of the hand, and the signs of how near the rival is to going out."""
    live, shown, thrown = unseen(sight), sight.rival_shown, sight.rival_thrown
    last = sight.rival_last_thrown
    return (
        1.0 * (sight.phase == OFFERED),
        1.0 * (sight.phase != SHEDDING),
        (31 - sight.stock) * 0.1,
        1.0 * (sight.stock <= 4),
        count(shown) * 0.5,
        total_value(shown) * 0.07,
        count(in_melds(shown)) * 0.35,
        count(worth_at_most(shown, 4)) * 0.5,
        min(count(thrown), 5) * 0.4,
        total_value(thrown) / max(count(thrown), 1) * 0.2,
        count(worth_at_most(thrown, 6)) * 0.5,
        1.0 * count(worth_at_most(thrown, 3)),
        0.0 if last == NO_CARD else (10 - VALUES[last]) * 0.25,
        count(worth_at_most(sight.rival_passed, 5)) * 0.5,
        count(worth_at_most(live, 3)) * 0.17,
        count(meld_makers(in_melds(sight.hand)) & (live | shown)) * 0.35,  # What a knock could have laid off on it.
    )
