import pytest
from gin_tools import brute_deadwood, cards, is_meld, value
from hypothesis import given
from hypothesis import strategies as st

from coev.gin_rummy.engine.cards import card_ids, card_set
from coev.gin_rummy.engine.melds import deadwood, deadwood_after_discard, in_melds, meld_makers, waiting_for
from coev.gin_rummy.engine.showdown import show


@st.composite
def hands(draw, size):
    """Drawn from a band of ranks, which may wrap past the king, so that sets and runs compete for cards."""
    low, width = draw(st.integers(0, 12)), draw(st.integers(3, 13))
    band = [card for card in range(52) if (card - low) % 13 < width]
    return draw(st.permutations(band))[:size]


@given(hands(10) | hands(11) | hands(7))
def test_deadwood_equals_brute_force(hand):
    assert deadwood(card_set(hand)) == brute_deadwood(hand)


@given(hands(11))
def test_deadwood_after_discard_is_the_best_of_the_eleven(hand):
    assert deadwood_after_discard(card_set(hand)) == min(deadwood(card_set(set(hand) - {card})) for card in hand)


@given(hands(10))
def test_a_shown_hand_is_valid_melds_and_least_deadwood(hand):
    shown = show(card_set(hand))
    assert all(map(is_meld, shown.melds))
    assert sorted([*shown.unmelded, *(card for meld in shown.melds for card in meld)]) == sorted(hand)
    assert shown.deadwood == sum(map(value, shown.unmelded)) == brute_deadwood(hand)


@given(hands(10))
def test_meld_makers_complete_a_meld_with_two_held_cards(hand):
    others = set(range(52)) - set(hand)
    expected = {card for card in others if any(is_meld((card, a, b)) for a in hand for b in hand if a < b)}
    assert set(card_ids(meld_makers(card_set(hand)))) == expected


@pytest.mark.parametrize(
    ("hand", "expected"),
    [("QS KS AS", 21), ("QS KS AH", 21), ("7S 7H 7D 7C 8C 9C", 0), ("7S 7H 7C 8C 9C", 14), ("AS 2S 3S AH AD", 2)],
)
def test_hand_worked_deadwood(hand, expected):
    assert deadwood(card_set(cards(hand))) == expected


@given(st.permutations(range(52)))
def test_a_card_waits_for_an_out_if_that_out_would_meld_it(deck):
    held = card_set(deck[:10])
    outs = meld_makers(held) & card_set(deck[10:30])
    melded_by_an_out = 0
    for out in card_ids(outs):
        melded_by_an_out |= in_melds(held | 1 << out)
    loose = held & ~in_melds(held)
    assert waiting_for(held, outs) & loose == melded_by_an_out & loose
