"""Which card RLCard drops on a gin when several would do.

No payoff depends on it, but it shows in the observations of the two scoring moves. RLCard takes the first
card of a Python set, so the same answer needs sets of the same hashes, filled in the same order.
"""

from itertools import combinations
from typing import Any

from coev.gin_rummy.engine.cards import RANKS


def dropped_on_gin(hand: list[int]) -> int:
    """`hand` holds eleven card ids, in the order in which they were received."""
    hashes = {card: card % 13 + 100 * (card // 13) for card in hand}
    melds: list[Any] = [frozenset(hashes[card] for card in meld) for meld in _runs(hand) + _sets(hand)]
    # RLCard nests three loops, which visits the arrangements in this order.
    arrangements = sorted(picks for size in (1, 2, 3) for picks in combinations(range(len(melds)), size))
    spare: set[int] = set()
    for picks in arrangements:
        chosen = [melds[pick] for pick in picks]
        loose = set(hashes.values()).difference(*chosen)
        if len(loose) > 1 or len(loose) + sum(map(len, chosen)) != len(hand):
            continue
        spare.add(next(iter(loose or next(meld for meld in chosen if len(meld) > 3))))
    suit, rank = divmod(next(iter(spare)), 100)
    return rank + 13 * suit


def _runs(hand: list[int]) -> list[list[int]]:
    spans = (range(low, end) for low in sorted(hand) for end in range(low + 3, low - low % 13 + 14))
    return [list(span) for span in spans if set(span) <= set(hand)]


def _sets(hand: list[int]) -> list[list[int]]:
    sets = []
    for rank in sorted(range(13), key=RANKS.__getitem__):
        group = [card for card in hand if card % 13 == rank]
        if len(group) >= 3:
            sets.append(group)
        if len(group) == 4:
            sets.extend([card for card in group if card != left_out] for left_out in group)
    return sets
