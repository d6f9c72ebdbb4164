"""What one more draw would make of a hand of ten."""

import numpy as np

from coev.gin_rummy.engine.cards import ACES, Cards, count, total_value
from coev.gin_rummy.engine.melds import deadwood, deadwood_after_discard, meld_makers
from coev.support.arrays import Record
from coev.support.compiled import kernel

OUTLOOK = np.dtype(
    [
        ("kept", np.int64),
        ("deadwood", np.int64),
        ("without_worst", np.int64),
        ("outs", np.int64),  # The live cards that would join a meld.
        ("best_case", np.int64),
        ("expected", np.float64),
        ("melding_gain", np.float64),
        ("helping", np.float64),
        ("knocking", np.float64),
        ("ginning", np.float64),
        ("priority", np.float64),  # For a caller that sorts several.
    ]
)
_WORTH_AT_MOST = np.array([sum(ACES << rank for rank in range(value if value < 10 else 13)) for value in range(11)])


@kernel
def worth_at_most(cards: Cards, value: int) -> Cards:
    return cards & _WORTH_AT_MOST[max(0, min(value, 10))]


@kernel
def look_ahead(kept: Cards, live: Cards, knock_limit: int, outlook: Record) -> None:
    """Fill `outlook`, for a draw from `live` and the best discard after it."""
    now, without_worst = deadwood(kept), deadwood_after_discard(kept)
    outs = meld_makers(kept) & live
    plain = live & ~outs

    # A card that joins no meld can only replace the worst one, so those draws are counted in bulk.
    worst = now - without_worst
    lower = worth_at_most(plain, worst - 1)
    plain_gain = worst * count(lower) - total_value(lower)
    helping = count(lower)
    knocking = count(plain if now <= knock_limit else worth_at_most(plain, knock_limit - without_worst))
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
    outlook.kept, outlook.deadwood, outlook.without_worst, outlook.outs = kept, now, without_worst, outs
    outlook.expected = now - (plain_gain + melding_gain) * chance
    outlook.melding_gain, outlook.best_case = melding_gain * chance, best_case
    outlook.helping, outlook.knocking, outlook.ginning = helping * chance, knocking * chance, ginning * chance
