"""The tree, the race at its root, the rollouts and the network guides, each on a case with a known answer."""

import numpy as np
import pytest
import torch
from gin_positions import positions
from gin_tools import brute_deadwood, cards, stacked_deck

from coev import CoevError, load_agent
from coev.games.registry import load_game
from coev.gin_rummy.belief.model import APPEALS
from coev.gin_rummy.engine.actions import DISCARD, DRAW_STOCK, TAKE_DISCARD
from coev.gin_rummy.engine.cards import card_ids
from coev.gin_rummy.engine.state import SIGHT
from coev.gin_rummy.engine.view import GinView
from coev.gin_rummy.search.deals import Dealer
from coev.gin_rummy.search.guides import NetworkPrior, NetworkValue
from coev.gin_rummy.search.race import Race
from coev.gin_rummy.search.rollouts import PLAN, roll_out
from coev.gin_rummy.search.tree import Tree

GIN = load_game("gin")


def plan(**fields):
    made = np.zeros(1, PLAN)
    for name, value in ({"greedy": True, "for_wins": True} | fields).items():
        made[name] = value
    return made


def first_draw():
    """Seat 1 may take the king of spades."""
    batch, row = GIN.batch(1), np.arange(1)
    batch.reset(row, np.zeros(1, np.uint64), np.zeros(1, np.uint64))
    batch.redeal(row, 1, stacked_deck("KS AS 3S 5S 7S 9S JS 2C 4C 6C 8C", "AH 3H 5H 7H 9H JH KH 2D 4D 6D"))
    batch.step(row, np.array([DISCARD + cards("KS")[0]]))
    return batch.view(row)


def grown_leaves(first_move, worth, waves, room=5000):
    """The last wave's leaves, of a tree that holds all legal moves alike and is paid `worth(leaves)`."""
    view = first_draw()
    dealer = Dealer(view.sights, view.rules, np.zeros(0, APPEALS), np.uint64(0))

    def any_move(sights):
        return GinView(GIN, view.rules, np.arange(len(sights)), sights).mask().astype(float)

    tree = Tree(view.rules, plan(seat=1), any_move, room, ripe_after=4)
    for _ in range(waves):
        leaves = tree.descend(dealer.deal(50), np.array([first_move]))
        tree.back_up(worth(leaves))
    return leaves


def has_thrown(leaves, name):
    return leaves["thrown"][:, 1] >> cards(name)[0] & 1 == 1


def test_the_tree_learns_a_move_below_the_root():
    def worth(leaves):
        return has_thrown(leaves, "5H") * 1.0

    assert worth(grown_leaves(TAKE_DISCARD, worth, waves=2)).mean() < 0.3
    assert worth(grown_leaves(TAKE_DISCARD, worth, waves=20)).mean() > 0.9
    assert worth(grown_leaves(TAKE_DISCARD, worth, waves=20, room=0)).mean() == 0


def test_the_tree_tells_apart_what_its_seat_sees_and_nothing_else():
    # With nodes for just the 41 cards that can be drawn, a leaf has made exactly one discard.
    hand = first_draw().sights["hand"]

    def by_drawn_card(leaves):
        drawn = (leaves["held"][:, 1] | leaves["thrown"][:, 1]) & ~hand
        return np.where(drawn >= 1 << 26, has_thrown(leaves, "5H"), has_thrown(leaves, "7H")) * 1.0

    def by_hidden_card(leaves):
        return np.where(leaves["deck"][:, 0] % 2, has_thrown(leaves, "5H"), has_thrown(leaves, "7H")) * 1.0

    assert by_drawn_card(grown_leaves(DRAW_STOCK, by_drawn_card, waves=100, room=41 * 4)).mean() > 0.8
    assert 0.3 < by_hidden_card(grown_leaves(DRAW_STOCK, by_hidden_card, waves=100, room=41 * 4)).mean() < 0.7


def test_root_moves_are_tried_on_the_same_deals():
    view = first_draw()
    deals = Dealer(view.sights, view.rules, np.zeros(0, APPEALS), np.uint64(0)).deal(20)
    tree = Tree(view.rules, plan(seat=1), None, room=0, ripe_after=1)
    leaves = tree.descend(deals, np.array([DRAW_STOCK, TAKE_DISCARD]))
    assert len(set(deals["held"][:, 0])) == 20
    assert np.array_equal(leaves["held"][:, 0], deals["held"][:, 0].repeat(2))


def test_a_race_sees_through_luck_that_its_moves_share():
    luck = np.random.default_rng(0).normal(0, 3, (200, 1))
    race, patient = Race(np.array([0, 1, 1, 1.0]), drops_out=True), Race(np.array([0, 1, 1, 1.0]), drops_out=False)
    for each in (race, patient):
        each.record(luck + np.array([0, 0.1, 0.09]))
    assert (race.running.tolist(), race.leader()) == ([2, 3], 2)
    assert (patient.running.tolist(), patient.leader()) == ([1, 2, 3], 2)


def test_evidence_outweighs_the_prior_in_the_end():
    race = Race(np.array([1, 0.1]), drops_out=True)
    race.record(np.tile([0, 0.1], (8, 1)))
    assert race.leader() == 0
    race.record(np.tile([0, 0.1], (80, 1)))
    assert race.leader() == 1


@pytest.mark.parametrize("rules", ["gin", "gin-standard"])
def test_a_greedy_rollout_of_the_true_deal_is_golds_game(rules):
    game, values = load_game(rules), np.empty(40)
    for turn, (batch, _) in enumerate(positions(game, "gold", 40)):
        if turn == 0:
            hands = batch.hands.copy()
    roll_out(hands, batch.rules, plan(seat=1, for_wins=False, per_return=2), np.empty(1, SIGHT), values)
    assert np.array_equal(hands["trace"], batch.traces)
    assert np.array_equal(values, 2 * batch.returns[:, 1])


def test_a_networks_prior_is_legal_and_peaks_at_its_move():
    ace = load_agent("ace")
    for batch, live in positions(GIN, "gold", 4):
        view = batch.view(live)
        policy = NetworkPrior(ace)(view)
        assert np.array_equal(policy.argmax(axis=1), ace.act(view))
        assert (policy * view.mask()).sum(axis=1) == pytest.approx(1)


def test_a_leaf_value_is_the_critics_less_its_shaping(monkeypatch):
    ace, (batch, live) = load_agent("ace"), next(positions(GIN, "gold", 3))
    monkeypatch.setattr(ace.network, "values", lambda inputs: torch.full((len(inputs), 1), 0.5))
    held = [set(card_ids(int(hand))) for hand in batch.view(live).sights["hand"]]
    deadwood = np.array([min(brute_deadwood(hand - {card}) for card in hand) for hand in held])
    assert NetworkValue(ace, "win")(batch.hands, batch.rules) == pytest.approx(0.5 - 0.04 * deadwood)
    ace.training["config"]["reward"] |= {"win": "game", "loss": "game", "draw": "game", "scale": 0.5}
    assert NetworkValue(ace, "return")(batch.hands, batch.rules) == pytest.approx(1 - 0.08 * deadwood)


def test_aces_leaf_values_predict_its_wins():
    ace, values, seats = load_agent("ace"), None, None
    for turn, (batch, _) in enumerate(positions(GIN, "ace", 1500)):
        if turn == 1:
            values, seats = NetworkValue(ace, "win")(batch.hands, batch.rules), batch.mover.copy()
    outcomes = batch.outcomes[np.arange(1500), seats]
    assert abs(values.mean() - outcomes.mean()) < 0.1
    assert np.corrcoef(values, outcomes)[0, 1] > 0.2


def test_a_network_with_a_memory_guides_no_search(monkeypatch):
    ace = load_agent("ace")
    monkeypatch.setattr(ace.network, "recurrent", True)
    for guide in (NetworkPrior, lambda agent: NetworkValue(agent, "win")):
        with pytest.raises(CoevError, match="use another network"):
            guide(ace)
