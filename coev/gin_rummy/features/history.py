"""Version 2 of the features: the score and the history of the hand, in front of version 1's.

An input row is the table, the planes of each suit, the ids of the candidate cards, and then all of version 1.
Checkpoints name VERSION, so these numbers must never change.
"""

import numpy as np

from coev.gin_rummy.engine.actions import DISCARD
from coev.gin_rummy.engine.batch import least_deadwood
from coev.gin_rummy.engine.cards import NO_CARD, VALUES, Cards, count, lowest, only, suit_pattern, total_value
from coev.gin_rummy.engine.melds import arrange, best_lay_off, deadwood, in_melds, meld_makers
from coev.gin_rummy.engine.play import logged_turn
from coev.gin_rummy.engine.state import LOGGED_TURNS
from coev.gin_rummy.features.candidates import CANDIDATES
from coev.support.arrays import Floats, Ints, Record, Records
from coev.support.compiled import kernel, put

VERSION = 2
HORIZON = 100  # A seat with more points than this to go is shown this many, and so is one in no match.
_NEED_SIZE, _RECENT_TURNS = 12, 4
MATCH_SIZE = 2 * _NEED_SIZE + 2 * _RECENT_TURNS + 8
_RECENT, _RIVAL_RECENT, _RIVAL_AFTER_TAKE = 9, 10, 11  # The planes that say when a card was discarded.
SUIT_SIZE = 12 * 13 + 4
CANDIDATE_IDS = MATCH_SIZE + 4 * SUIT_SIZE
HISTORY_SIZE = CANDIDATE_IDS + CANDIDATES
_FADE = 0.7  # Of a discard's mark, with each turn.

# What the belief learns to guess, and the critic is shown: planes of each suit, and then a few figures.
SECRET_PLANES = 3  # The rival's cards, those of them in melds, and those that would give it a meld.
SECRET_SUIT_SIZE = SECRET_PLANES * 13 + 1
DEADWOOD_LEVELS = (0, 1, 2, 3, 4, 5, 6, 7, 8, 10, 13, 16, 20, 25, 32, 40)  # Is the rival's at most this, laid off?
_LEVELS = np.array(DEADWOOD_LEVELS)
SECRETS_SIZE = 4 * SECRET_SUIT_SIZE + len(DEADWOOD_LEVELS) + 6


def history_features(sights: Records, actions: Ints) -> Floats:
    """`actions` are the meanings of the choices, from version 1."""
    _describe_all(sights, actions, found := np.zeros((len(sights), HISTORY_SIZE), np.float32))
    return found


def secret_features(own: Records, rivals: Records) -> Floats:
    _describe_all_secrets(own, rivals, found := np.zeros((len(own), SECRETS_SIZE), np.float32))
    return found


@kernel
def _describe_all(sights: Records, actions: Ints, found: Floats) -> None:
    for i in range(len(sights)):
        describe_history(i, sights, actions, found)


@kernel
def _describe_all_secrets(own: Records, rivals: Records, found: Floats) -> None:
    for i in range(len(own)):
        describe_secrets(i, own, rivals, found)


@kernel
def describe_history(i: int, sights: Records, actions: Ints, found: Floats) -> None:
    """Fill row `i` of `found`, which holds zeros."""
    sight = sights[i]
    _describe_need(found, i, 0, _need(sight.score, sight.target))
    _describe_need(found, i, _NEED_SIZE, _need(sight.rival_score, sight.target))
    for age in range(_RECENT_TURNS):
        card, took = logged_turn(sight.rival_turns, age)
        put(found, i, 2 * _NEED_SIZE + 2 * age, (1.0 * took, 0.0 if card == NO_CARD else (11 - VALUES[card]) * 0.2))
    put(found, i, MATCH_SIZE - 8, _own_tracks(sight))

    mine = (sight.hand, in_melds(sight.hand), meld_makers(sight.hand), sight.shown)
    others = (only(sight.top), sight.pile, sight.rival_shown, sight.rival_thrown, sight.rival_passed)
    for plane, cards in enumerate(mine + others):
        _mark(found, i, MATCH_SIZE + 13 * plane, SUIT_SIZE, cards, 1.0)
    mark = 1.5
    for age in range(LOGGED_TURNS):
        card, took = logged_turn(sight.rival_turns, age)
        _mark(found, i, MATCH_SIZE + 13 * _RECENT, SUIT_SIZE, only(logged_turn(sight.turns, age)[0]), mark)
        _mark(found, i, MATCH_SIZE + 13 * _RIVAL_RECENT, SUIT_SIZE, only(card), mark)
        _mark(found, i, MATCH_SIZE + 13 * _RIVAL_AFTER_TAKE, SUIT_SIZE, only(card) * took, 1.0)
        mark *= _FADE
    for suit in range(4):
        for j, cards in enumerate((sight.hand, sight.pile, sight.rival_shown, sight.rival_thrown)):
            found[i, MATCH_SIZE + (suit + 1) * SUIT_SIZE - 4 + j] = count(suit_pattern(cards, suit)) * 0.3
    for slot in range(CANDIDATES):
        found[i, CANDIDATE_IDS + slot] = actions[i, slot] - DISCARD


@kernel
def describe_secrets(i: int, own: Records, rivals: Records, found: Floats) -> None:
    """Fill row `i` of `found`, which holds zeros."""
    sight, held = own[i], rivals[i].hand
    for plane, cards in enumerate((held, in_melds(held), meld_makers(held))):
        _mark(found, i, 13 * plane, SECRET_SUIT_SIZE, cards, 1.0)
    for suit in range(4):
        found[i, (suit + 1) * SECRET_SUIT_SIZE - 1] = count(suit_pattern(held, suit)) * 0.3
    theirs, mine = _left_after_lay_off(held, sight.hand), _left_after_lay_off(sight.hand, held)
    for j in range(len(_LEVELS)):
        found[i, 4 * SECRET_SUIT_SIZE + j] = theirs <= _LEVELS[j]
    margin, rival_margin = theirs - least_deadwood(sight.hand), mine - deadwood(held)
    showdowns = (
        margin * 0.04,
        max(-2, min(margin, 2)) * 0.5,
        1.0 * (margin >= _need(sight.score, sight.target)),
        rival_margin * 0.04,
        max(-2, min(rival_margin, 2)) * 0.5,
        1.0 * (rival_margin >= _need(sight.rival_score, sight.target)),
    )
    put(found, i, SECRETS_SIZE - 6, showdowns)


@kernel
def _left_after_lay_off(defender: Cards, knocker: Cards) -> int:
    sets, runs = arrange(knocker)
    return deadwood(defender & ~best_lay_off(defender, sets, runs))


@kernel
def _need(score: int, target: int) -> int:
    return min(target - score, HORIZON) if target else HORIZON


@kernel
def _describe_need(found: Floats, i: int, start: int, need: int) -> None:
    """A ramp for each ten points, and closer ones where any knock wins the match, and where a bonus does."""
    for j in range(10):
        found[i, start + j] = _ramp(need, 10 * j, 10 * j + 10)
    put(found, i, start + 10, (_ramp(need, 1, 5), _ramp(need, 24, 29)))


@kernel
def _ramp(need: int, low: int, high: int) -> float:
    return max(0.0, min((high - need) / (high - low), 1.0))


@kernel
def _own_tracks(sight: Record) -> tuple[float, ...]:
    """What the rival can tell of this seat, and how the stock will run out."""
    last, took = logged_turn(sight.turns, 0)
    return (
        count(sight.shown) * 0.5,
        total_value(sight.thrown) / max(count(sight.thrown), 1) * 0.2,
        0.0 if last == NO_CARD else (11 - VALUES[last]) * 0.2,
        1.0 * took,
        1.0 * (sight.stock & 1),
        _ramp(sight.stock, 2, 12),
        1.0 * (sight.stock <= 3),
        1.0 * (sight.stock <= 2),
    )


@kernel
def _mark(found: Floats, i: int, start: int, suit_size: int, cards: Cards, value: float) -> None:
    while cards:
        card = lowest(cards)
        found[i, start + card // 13 * suit_size + card % 13] = value
        cards &= cards - 1
