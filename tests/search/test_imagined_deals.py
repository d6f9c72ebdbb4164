"""Search is fair: it imagines only what its seat has not seen, and its moves owe nothing to the rest."""

from itertools import combinations

import numpy as np
import pytest
from gin_positions import positions, reshuffle_hidden
from gin_tools import as_observation, brute_deadwood, cards

from coev import CoevError, load_agent, make_player
from coev.games.registry import load_game
from coev.gin_rummy.belief.model import APPEALS, load_belief
from coev.gin_rummy.engine.cards import card_ids, card_set
from coev.gin_rummy.search.deals import Dealer

RULES = pytest.mark.parametrize("rules", ["gin", "gin-standard"])
NO_APPEALS = np.zeros(0, APPEALS)


def late_position(rules, mine, shown, unseen):
    """A turn to draw, with every card that is not named in the pile."""
    pile = sorted(set(range(52)).difference(cards(f"{mine} {shown} {unseen}")))
    seen = as_observation([cards(mine), pile[:1], pile[1:], cards(shown)], [2, 3])
    return load_game(rules).observer().view(seen, np.zeros(1, np.uint64))


@RULES
@pytest.mark.parametrize(
    "spec", ["ismcts:rollouts=16", "ismcts:rollouts=16,belief=uniform,policy=random", "flat:rollouts=4"]
)
def test_the_same_seed_and_view_give_the_same_move_whatever_is_hidden(rules, spec):
    game, rng = load_game(rules), np.random.default_rng(0)
    agent, oracle, oracle_changed = load_agent(spec, game), load_agent("oracle:rollouts=2", game), 0
    for batch, live in positions(game, "gold", 4):
        other = game.batch(4)
        other.hands[:] = batch.hands
        for row in live:
            reshuffle_hidden(other.hands[row], rng)
        assert np.array_equal(agent.act(batch.view(live)), agent.act(other.view(live)))
        oracle_changed += (oracle.act(batch.open_view(live)) != oracle.act(other.open_view(live))).sum()
    assert oracle_changed > 5  # The reshuffle is enough to sway an agent that does look.


@RULES
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("player", ["gold", "random"])
def test_every_imagined_deal_agrees_with_all_that_the_seat_has_seen(rules, weighted, player):
    game, with_shown_cards = load_game(rules), 0
    for batch, live in positions(game, player, 3):
        view = batch.view(live)
        appeals = load_belief(game).appeals(view)
        for i, row in enumerate(live):
            sight, seat = view.sights[i : i + 1], view.seats[i]
            imagined = game.batch(5)
            dealer = Dealer(sight, view.rules, appeals[i : i + 1] if weighted else NO_APPEALS, view.random_bits()[i])
            imagined.hands[:] = dealer.deal(5)
            seen = imagined.view(np.arange(5)).sights
            seen["key"] = sight["key"]  # Each deal has its own random bits.
            assert (seen == sight).all()
            for hand in imagined.hands:
                rival = card_ids(int(hand["held"][1 - seat]))
                rest = card_ids(int(hand["held"][seat])) + card_ids(int(hand["pile"]))
                assert sorted(rival + rest + hand["deck"][: hand["stock"]].tolist()) == list(range(52))
                assert len(rival) == 10
                assert set(rival) >= set(card_ids(int(batch.hands["shown"][row, 1 - seat])))
            with_shown_cards += bool(sight["rival_shown"][0])
    assert with_shown_cards > 10


MINE, SHOWN = "AH 3H 5H 7H 9H JH KH AD 3D 5D", "AS 2S 3S 4C 5C 6C 9S 9C"


@pytest.mark.parametrize("weighted", [False, True])
def test_deals_come_up_as_often_as_the_belief_says(weighted):
    unseen = "4S 9D KS KC 2D QD"
    view = late_position("gin-standard", MINE, SHOWN, unseen)
    appeals = np.zeros(1, APPEALS)
    if weighted:
        appeals["card"][0, cards("KS 2D")] = 1.0, -0.5
        appeals["trait"][0, :3] = 1.5  # The bands of deadwood up to 10.
    expected = {
        card_set(cards(SHOWN) + list(pair)): np.exp(
            appeals["card"][0, list(pair)].sum() + 1.5 * weighted * (brute_deadwood(cards(SHOWN) + list(pair)) <= 10)
        )
        for pair in combinations(cards(unseen), 2)
    }
    hands = Dealer(view.sights, view.rules, appeals if weighted else NO_APPEALS, np.uint64(1)).deal(20_000)
    for held, weight in expected.items():
        assert np.mean(hands["held"][:, 1] == held) == pytest.approx(weight / sum(expected.values()), abs=0.012)
    for card in cards(unseen):  # A card of the stock is as likely to lie in one place as in another.
        assert np.ptp((hands["deck"][:, :4] == card).mean(axis=0)) < 0.015


@pytest.mark.parametrize(("rules", "possible"), [("gin", False), ("gin-standard", True)])
def test_a_rival_who_had_to_declare_gin_is_not_imagined_to_hold_it(rules, possible):
    view = late_position(rules, MINE, SHOWN, "4S 9D KS KC 2D QD")
    hands = Dealer(view.sights, view.rules, NO_APPEALS, np.uint64(1)).deal(500)
    assert (hands["held"][:, 1] == card_set(cards(f"{SHOWN} 4S 9D"))).any() == possible


@pytest.mark.parametrize(
    "planes",
    [
        [cards(MINE), cards("KS"), [], cards("AH")],
        [cards(MINE), cards("KS"), [], cards(f"{SHOWN} QS JS TS")],
        [cards(MINE), cards("KS"), sorted(set(range(52)).difference(cards(f"{MINE} KS")))[:35], []],
    ],
)
def test_a_position_that_no_deal_fits_is_refused(planes):
    with pytest.raises(CoevError, match="no deal fits"):
        make_player("ismcts").act(as_observation(planes, [2, 3]))
