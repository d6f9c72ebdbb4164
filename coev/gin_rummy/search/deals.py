"""Imagined deals: whole hands that agree with all that one seat has seen, built from its sight alone."""

import numpy as np

from coev.games.base import DRAW
from coev.gin_rummy.belief.features import secret_count, traits
from coev.gin_rummy.engine.cards import NO_CARD, Cards, count, lowest
from coev.gin_rummy.engine.melds import deadwood
from coev.gin_rummy.engine.play import logged_turn
from coev.gin_rummy.engine.rules import WALL
from coev.gin_rummy.engine.state import HAND, IN_PLAY, OFFERED
from coev.gin_rummy.engine.view import unseen
from coev.support.arrays import Record, Records
from coev.support.compiled import kernel
from coev.support.errors import CoevError
from coev.support.seeds import below, draw

_SWAPS_TO_SETTLE, _SWAPS_BETWEEN_DEALS = 400, 32
_MOST_REDEALS = 100  # An outside env can show a position that no deal explains.

_HIDDEN = np.dtype(
    [
        ("seed", np.uint64),
        ("draws", np.int64),
        ("cards", np.int8, 52),  # The stock, and then the rival's secret cards.
    ],
    align=True,
)


class Dealer:
    """Deals the unseen cards of one position again and again. `sight` and `appeals` have one row.

    With no appeals every deal is as likely as the next. With them, a Metropolis chain swaps cards between
    the rival and the stock, so that hands come up as often as the belief expects.
    """

    def __init__(self, sight: Records, rules: Records, appeals: Records, seed: np.uint64) -> None:
        if not _adds_up(sight):
            raise CoevError("no deal fits this observation: it shows a card in two places, or too many cards")
        self._position = (sight, rules, appeals)
        self._hidden = np.zeros(1, _HIDDEN)
        self._hidden["seed"] = seed

    def deal(self, size: int) -> Records:
        hands = np.zeros(size, HAND)
        _imagine(*self._position, self._hidden, hands)
        return hands


class OpenDealer:
    """Deals the true hand every time. Only the random bits of its rollouts change."""

    def __init__(self, hand: Records, seed: np.uint64) -> None:
        self._hand = hand
        self._seed = seed
        self._dealt = 0

    def deal(self, size: int) -> Records:
        hands = self._hand.repeat(size)
        _give_keys(hands, self._seed, self._dealt)
        self._dealt += size
        return hands


@kernel
def _give_keys(hands: Records, seed: np.uint64, first: int) -> None:
    for i in range(len(hands)):
        hands[i].key = draw(seed, first + i)


@kernel
def _adds_up(sights: Records) -> bool:
    sight = sights[0]
    twice = sight.hand & sight.pile | (sight.hand | sight.pile) & sight.rival_shown
    not_held = (sight.can_discard | sight.can_knock) & ~sight.hand
    return twice | not_held == 0 and sight.stock >= WALL and secret_count(sight) >= 0


@kernel
def _imagine(sights: Records, rules: Records, appeals: Records, hiddens: Records, hands: Records) -> None:
    sight, hidden, weighted = sights[0], hiddens[0], len(appeals) > 0
    live = unseen(sight)
    size = count(live)
    if hidden.draws == 0:
        for i in range(size):
            hidden.cards[i] = lowest(live)
            live &= live - 1
        _shuffle(hidden, size)
        if weighted:
            _swap_secrets(sight, appeals[0], hidden, _SWAPS_TO_SETTLE)
    # Under RLCard's rules gin must be declared, so a rival who has discarded does not hold one.
    no_gin = not rules[0].standard and sight.rival_last_thrown != NO_CARD
    for hand in hands:
        for _ in range(_MOST_REDEALS):
            if weighted:
                _swap_secrets(sight, appeals[0], hidden, _SWAPS_BETWEEN_DEALS)
            _shuffle(hidden, sight.stock if weighted else size)
            if not no_gin or deadwood(_rival_hand(sight, hidden)) > 0:
                break
        _lay_out(sight, hidden, hand)


@kernel
def _roll(hidden: Record) -> np.uint64:
    hidden.draws += 1
    return draw(hidden.seed, hidden.draws)


@kernel
def _shuffle(hidden: Record, size: int) -> None:
    for i in range(1, size):
        j = below(_roll(hidden), i + 1)
        hidden.cards[i], hidden.cards[j] = hidden.cards[j], hidden.cards[i]


@kernel
def _rival_hand(sight: Record, hidden: Record) -> Cards:
    held = sight.rival_shown
    for i in range(sight.stock, count(unseen(sight))):
        held |= 1 << hidden.cards[i]
    return held


@kernel
def _trait_appeal(held: Cards, pile: Cards, appeals: Record) -> float:
    band, outs = traits(held, pile)
    return appeals.trait[band] + appeals.trait[outs]


@kernel
def _swap_secrets(sight: Record, appeals: Record, hidden: Record, swaps: int) -> None:
    secrets, held = secret_count(sight), _rival_hand(sight, hidden)
    appeal = _trait_appeal(held, sight.pile, appeals)
    for _ in range(swaps if secrets else 0):
        i, j = sight.stock + below(_roll(hidden), secrets), below(_roll(hidden), sight.stock)
        leaving, joining = hidden.cards[i], hidden.cards[j]
        proposed = held ^ 1 << leaving ^ 1 << joining
        proposed_appeal = _trait_appeal(proposed, sight.pile, appeals)
        gain = proposed_appeal - appeal + appeals.card[joining] - appeals.card[leaving]
        if below(_roll(hidden), 1 << 30) < np.exp(gain) * (1 << 30):
            hidden.cards[i], hidden.cards[j] = joining, leaving
            held, appeal = proposed, proposed_appeal


@kernel
def _lay_out(sight: Record, hidden: Record, hand: Record) -> None:
    """The inverse of the engine's `look`, on a zeroed hand."""
    seat, rival = sight.seat, 1 - sight.seat
    hand.held[seat], hand.held[rival] = sight.hand, _rival_hand(sight, hidden)
    hand.shown[seat], hand.shown[rival] = sight.shown, sight.rival_shown
    hand.thrown[seat], hand.thrown[rival] = sight.thrown, sight.rival_thrown
    hand.passed[seat], hand.passed[rival] = sight.passed, sight.rival_passed
    hand.turns[seat], hand.turns[rival] = sight.turns, sight.rival_turns
    hand.last_thrown[seat], hand.last_thrown[rival] = logged_turn(sight.turns, 0)[0], sight.rival_last_thrown
    hand.scores[seat], hand.scores[rival], hand.target = sight.score, sight.rival_score, sight.target
    hand.outcomes[seat] = hand.outcomes[rival] = DRAW
    hand.pile, hand.top, hand.drawn = sight.pile, sight.top, sight.drawn
    hand.under = NO_CARD  # It is covered again before anyone could take it.
    hand.can_plain, hand.can_discard, hand.can_knock = sight.can_plain, sight.can_discard, sight.can_knock
    hand.mover, hand.phase, hand.moves, hand.ending = seat, sight.phase, sight.moves, IN_PLAY
    hand.dealer = seat if sight.phase == OFFERED and sight.moves else rival  # It matters only at the offer.
    hand.key = _roll(hidden)  # The random bits of its rollouts.
    hand.stock = sight.stock
    for i in range(sight.stock):
        hand.deck[i] = hidden.cards[i]
