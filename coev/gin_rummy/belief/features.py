"""What the belief reads: clues about each unseen card, the state of the table, and the traits of a whole hand.

Belief files hold weights for these very numbers, so changing one means a new file format.
"""

import numpy as np

from coev.gin_rummy.engine.cards import NO_CARD, VALUES, Cards, count, lowest, only, total_value
from coev.gin_rummy.engine.melds import deadwood, in_melds, meld_makers
from coev.gin_rummy.engine.state import SHEDDING
from coev.gin_rummy.engine.view import unseen
from coev.support.arrays import Floats, Ints, Record
from coev.support.compiled import kernel

# What has become of a card, as far as one seat knows. NO_SUCH_CARD lies below an ace and above a king.
_UNSEEN, _MINE, _BURIED, _PASSED, _THROWN, _LAST_THROWN, _SHOWN, _NO_SUCH_CARD = range(8)
_NUM_FATES = 8
_OFF_THE_SUIT = 52
FATES_SIZE = 53

# A card's clues are its rank, and the fates of the seven cards that could meld with it.
_STEPS = (-2, -1, 1, 2)
_OTHER_SUIT = len(_STEPS)  # One relation serves all three.
NUM_CLUES = 13 + (len(_STEPS) + 1) * _NUM_FATES
_PARTNERS = np.array(
    [
        [card + step if 0 <= card % 13 + step < 13 else _OFF_THE_SUIT for step in _STEPS]
        + [(card + 13 * suits) % 52 for suits in (1, 2, 3)]
        for card in range(52)
    ]
)
TABLE_SIZE = 12

_DEADWOOD_BANDS, _OUT_COUNTS = 18, 12
NUM_TRAITS = _DEADWOOD_BANDS + _OUT_COUNTS


@kernel
def secret_count(sight: Record) -> int:
    """How many of the unseen cards the rival holds."""
    return count(unseen(sight)) - sight.stock


@kernel
def read_fates(sight: Record, fates: Ints) -> None:
    for card in range(52):
        fates[card] = _UNSEEN
    fates[_OFF_THE_SUIT] = _NO_SUCH_CARD
    # What the rival did with a card says more than where it lies now, so later marks replace earlier ones.
    for fate, cards in (
        (_MINE, sight.hand),
        (_BURIED, sight.pile),
        (_PASSED, sight.rival_passed),
        (_THROWN, sight.rival_thrown),
        (_LAST_THROWN, only(sight.rival_last_thrown)),
        (_SHOWN, sight.rival_shown),
    ):
        while cards:
            fates[lowest(cards)] = fate
            cards &= cards - 1


@kernel
def clues(fates: Ints, card: int) -> tuple[np.uint64, ...]:
    """The card's clues, as numbers below NUM_CLUES. Unsigned ones index an array faster."""
    return (
        np.uint64(card % 13),
        _clue(0, fates[_PARTNERS[card, 0]]),
        _clue(1, fates[_PARTNERS[card, 1]]),
        _clue(2, fates[_PARTNERS[card, 2]]),
        _clue(3, fates[_PARTNERS[card, 3]]),
        _clue(_OTHER_SUIT, fates[_PARTNERS[card, 4]]),
        _clue(_OTHER_SUIT, fates[_PARTNERS[card, 5]]),
        _clue(_OTHER_SUIT, fates[_PARTNERS[card, 6]]),
    )


@kernel
def _clue(relation: int, fate: int) -> np.uint64:
    return np.uint64(13 + relation * _NUM_FATES + fate)


@kernel
def read_table(sight: Record, table: Floats) -> None:
    shown, thrown, last = sight.rival_shown, sight.rival_thrown, sight.rival_last_thrown
    features = (
        secret_count(sight) / max(count(unseen(sight)), 1) * 3,
        (31 - sight.stock) / 10,
        np.sqrt(count(thrown) / 4),
        count(shown) / 2,
        total_value(shown) / 15,
        count(in_melds(shown)) / 3,
        (10 * count(thrown) - total_value(thrown)) / 15,
        (10 * count(thrown) - total_value(thrown)) / max(count(thrown), 1) / 3,
        0.0 if last == NO_CARD else (10 - VALUES[last]) / 4,
        (10 * count(sight.rival_passed) - total_value(sight.rival_passed)) / 15,
        total_value(unseen(sight)) / max(count(unseen(sight)), 1) - 6.5,
        1.0 * (sight.phase == SHEDDING),
    )
    for index, value in enumerate(features):
        table[index] = value


@kernel
def traits(held: Cards, pile: Cards) -> tuple[int, int]:
    """A hand's band of deadwood and its number of outs, each as a number below NUM_TRAITS.

    The bands are five points wide, and one of them ends at 10, where a player may knock.
    """
    band = min((deadwood(held) + 4) // 5, _DEADWOOD_BANDS - 1)
    return band, _DEADWOOD_BANDS + min(count(meld_makers(held) & ~pile), _OUT_COUNTS - 1)
