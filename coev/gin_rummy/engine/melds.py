"""The exact meld solver, for hands of up to 11 cards.

With sets out of the way, every card in a sequence of three is melded and the rest are deadwood. Sets arise only
in ranks held three or four times, three such ranks at most. Where one crosses a run, each choice of sets is tried.
"""

import numpy as np

from coev.gin_rummy.engine.cards import (
    ACES,
    PATTERN_VALUES,
    Cards,
    count,
    highest_value,
    lowest,
    one_down,
    one_up,
    ranks_of,
    suit_pattern,
    total_value,
)
from coev.support.arrays import Ints
from coev.support.compiled import kernel

_NEVER = 127


def _suit_tables() -> tuple[Ints, Ints]:
    """For each pattern of one suit: its deadwood, and the best change in it from shedding one card."""
    patterns = np.arange(1 << 13)
    starts = patterns & patterns >> 1 & patterns >> 2
    deadwoods = PATTERN_VALUES[patterns & ~(starts | starts << 1 | starts << 2)]
    less_one = patterns[:, None] & ~(1 << np.arange(13))
    changes = np.where(less_one != patterns[:, None], deadwoods[less_one] - deadwoods[:, None], _NEVER)
    return deadwoods, changes.min(axis=1).astype(np.int8)


_SUIT_DEADWOOD, _SUIT_SHED_CHANGE = _suit_tables()


@kernel
def in_runs(cards: Cards) -> Cards:
    middles = cards & one_up(cards) & one_down(cards)
    return middles | middles << 1 | middles >> 1


@kernel
def _ranks_held_twice(cards: Cards) -> int:
    spades, hearts = suit_pattern(cards, 0), suit_pattern(cards, 1)
    diamonds, clubs = suit_pattern(cards, 2), suit_pattern(cards, 3)
    return (spades | hearts) & (diamonds | clubs) | spades & hearts | diamonds & clubs


@kernel
def _ranks_held_thrice(cards: Cards) -> int:
    spades, hearts = suit_pattern(cards, 0), suit_pattern(cards, 1)
    diamonds, clubs = suit_pattern(cards, 2), suit_pattern(cards, 3)
    return spades & hearts & (diamonds | clubs) | diamonds & clubs & (spades | hearts)


@kernel
def in_melds(cards: Cards) -> Cards:
    """The cards that are part of some meld, though the melds may overlap."""
    return in_runs(cards) | cards & _ranks_held_thrice(cards) * ACES


@kernel
def meld_makers(cards: Cards) -> Cards:
    """The other cards that would be part of a meld if added to `cards`."""
    above, below = one_up(cards), one_down(cards)
    runs = above & below | above & one_up(above) | below & one_down(below)
    return (runs | _ranks_held_twice(cards) * ACES) & ~cards


@kernel
def waiting_for(cards: Cards, outs: Cards) -> Cards:
    """Those of `cards` that would make a meld of three with one of `outs`."""
    above, below = one_up(cards), one_down(cards)
    middles = cards & (one_up(outs) & below | above & one_down(outs)) | outs & above & below
    return cards & (middles | middles << 1 | middles >> 1 | (ranks_of(outs) & _ranks_held_twice(cards)) * ACES)


@kernel
def _deadwood_with_runs_only(cards: Cards, shed_one: bool) -> int:
    total, change = 0, _NEVER
    for suit in range(4):
        pattern = suit_pattern(cards, suit)
        total += _SUIT_DEADWOOD[pattern]
        change = min(change, _SUIT_SHED_CHANGE[pattern])
    return total + change if shed_one else total


@kernel
def _lowest_rank_group(hand: Cards, ranks: int) -> Cards:
    return hand & (ranks & -ranks) * ACES


@kernel
def _set_choices(group: Cards) -> int:
    """How many ways there are to use the held cards of one rank: see `_chosen_set`."""
    return 1 if group == 0 else 2 if count(group) == 3 else 6


@kernel
def _chosen_set(group: Cards, choice: int) -> Cards:
    """The whole group, then no set at all, then four cards less each suit in turn."""
    if choice < 2:
        return group if choice == 0 else 0
    return group & ~(1 << lowest(group) + 13 * (choice - 2))


@kernel
def _best_over_set_choices(hand: Cards, ranks: int, shed_one: bool) -> tuple[int, Cards]:
    first = _lowest_rank_group(hand, ranks)
    ranks &= ranks - 1
    second = _lowest_rank_group(hand, ranks)
    third = _lowest_rank_group(hand, ranks & ranks - 1)
    least, best_sets = _NEVER, 0
    for i in range(_set_choices(first)):
        for j in range(_set_choices(second)):
            for k in range(_set_choices(third)):
                sets = _chosen_set(first, i) | _chosen_set(second, j) | _chosen_set(third, k)
                left = _deadwood_with_runs_only(hand & ~sets, shed_one)
                if left < least:
                    least, best_sets = left, sets
    return least, best_sets


@kernel
def _solve(hand: Cards, shed_one: bool) -> tuple[int, Cards]:
    """The least deadwood, and the cards that are in sets to reach it."""
    ranks = _ranks_held_thrice(hand)
    sets, runs = hand & ranks * ACES, in_runs(hand)
    loose = hand & ~(sets | runs)
    if sets & runs == 0 and loose:  # In most hands no card is wanted twice, so there is nothing to choose.
        return total_value(loose) - highest_value(loose) * shed_one, sets
    return _best_over_set_choices(hand, ranks, shed_one)


@kernel
def deadwood(hand: Cards) -> int:
    """Least total value of the cards that `hand` cannot meld."""
    return _solve(hand, False)[0]


@kernel
def deadwood_after_discard(hand: Cards) -> int:
    """Least deadwood once any one card has gone."""
    return _solve(hand, True)[0]


@kernel
def arrange(hand: Cards) -> tuple[Cards, Cards]:
    """The cards in sets and the cards in runs, in one arrangement of least deadwood."""
    sets = _solve(hand, False)[1]
    return sets, in_runs(hand & ~sets)


@kernel
def _laid_on_runs(runs: Cards, cards: Cards) -> Cards:
    """Those of `cards` that extend `runs`, directly or through a chain of one another."""
    reached, before = runs, 0
    while reached != before:
        before = reached
        reached |= (one_up(reached) | one_down(reached)) & cards
    return reached & ~runs


@kernel
def _layable(sets: Cards, runs: Cards, cards: Cards) -> Cards:
    return _laid_on_runs(runs, cards) | cards & _ranks_held_thrice(sets) * ACES


@kernel
def best_lay_off(defender: Cards, sets: Cards, runs: Cards) -> Cards:
    """The fewest cards to lay off on the knocker's melds that leave the defender least deadwood."""
    candidates = _layable(sets, runs, defender)
    best, least = 0, deadwood(defender)
    chosen = candidates
    while chosen:  # Every subset, since a card may be worth more in the defender's own melds.
        if _layable(sets, runs, chosen) == chosen:
            left = deadwood(defender & ~chosen)
            if left < least or (left == least and count(chosen) < count(best)):
                best, least = chosen, left
        chosen = chosen - 1 & candidates
    return best
