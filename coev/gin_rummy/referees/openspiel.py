"""OpenSpiel's own game as the referee of `gin-standard`, with its SimpleGinRummyBot as the opponent.

Our player keeps to our rules, which are a little narrower: it never discards the card that it has just
taken, and it passes at the wall. Its melds and lay-offs, automatic in our engine, are played out for it.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyspiel
from pyspiel import gin_rummy as spiel

from coev.arena.evaluation import Evaluation
from coev.gin_rummy.engine.actions import DISCARD, DRAW_STOCK, GIN, KNOCK, NUM_ACTIONS, TAKE_DISCARD
from coev.gin_rummy.engine.cards import card_ids, card_set
from coev.gin_rummy.engine.melds import best_lay_off, deadwood
from coev.gin_rummy.engine.showdown import show
from coev.gin_rummy.engine.view import NUM_PLANES
from coev.gin_rummy.referees.hands import Hand, Seat, referee

_UTILS = spiel.GinRummyUtils(13, 4, 10)


def other_id(card: int) -> int:
    """Our id for OpenSpiel's, or the reverse. Its suits go S C D H, so hearts and clubs change places."""
    suit, rank = divmod(card, 13)
    return 13 * (0, 3, 2, 1)[suit] + rank


def _ours(cards: Iterable[int]) -> int:
    return card_set(map(other_id, cards))


class _Interpreter:
    """Makes OpenSpiel's moves for one of our players."""

    def __init__(self, player: Seat, seat: int) -> None:
        player.reset()
        self._player = player
        self._seat = seat
        self._taken: list[set[int]] = [set(), set()]
        self._just_taken: int | None = None

    def watch(self, state: Any, action: int) -> None:
        taking = action == spiel.DRAW_UPCARD_ACTION
        self._just_taken = state.upcard() if taking else None
        if taking:
            self._taken[state.current_player()].add(state.upcard())
        else:
            self._taken[state.current_player()].discard(action)

    def moves(self, state: Any) -> list[int]:
        phase, hand = state.current_phase(), _ours(state.hands()[self._seat])
        if phase == spiel.Phase.WALL:
            return [spiel.PASS_ACTION]
        if phase == spiel.Phase.LAYOFF:
            return self._defend(state, hand)
        action = self._player.act({"observation": self._planes(state, hand), "action_mask": self._mask(state, hand)})
        if action == TAKE_DISCARD:
            return [spiel.DRAW_UPCARD_ACTION]
        if action == DRAW_STOCK:
            return [spiel.PASS_ACTION if spiel.PASS_ACTION in state.legal_actions() else spiel.DRAW_STOCK_ACTION]
        if DISCARD <= action < KNOCK:
            return [other_id(action - DISCARD)]
        card = self._gin_cards(state, hand)[0] if action == GIN else action - KNOCK
        return [spiel.KNOCK_ACTION, other_id(card), *_lay_melds(hand ^ 1 << card)]

    def _planes(self, state: Any, hand: int) -> Any:
        pile = [*state.discard_pile(), *([] if state.upcard() is None else [state.upcard()])]
        planes = np.zeros((NUM_PLANES, 52), np.int8)
        for plane, cards in enumerate((hand, _ours(pile[-1:]), _ours(pile[:-1]), _ours(self._taken[1 - self._seat]))):
            planes[plane, card_ids(cards)] = 1
        return planes

    def _mask(self, state: Any, hand: int) -> Any:
        legal, mask = state.legal_actions(), np.zeros(NUM_ACTIONS, np.int8)
        mask[DRAW_STOCK] = spiel.DRAW_STOCK_ACTION in legal or spiel.PASS_ACTION in legal
        mask[TAKE_DISCARD] = spiel.DRAW_UPCARD_ACTION in legal
        mask[[DISCARD + card for card in self._sheddable(legal)]] = 1
        mask[[KNOCK + card for card in self._knock_cards(state)]] = 1
        mask[GIN] = bool(self._gin_cards(state, hand))
        return mask

    def _sheddable(self, actions: list[int]) -> list[int]:
        return [other_id(action) for action in actions if action < 52 and action != self._just_taken]

    def _knock_cards(self, state: Any) -> list[int]:
        can_knock = spiel.KNOCK_ACTION in state.legal_actions()
        return self._sheddable(state.child(spiel.KNOCK_ACTION).legal_actions()) if can_knock else []

    def _gin_cards(self, state: Any, hand: int) -> list[int]:
        return [card for card in self._knock_cards(state) if deadwood(hand ^ 1 << card) == 0]

    def _defend(self, state: Any, hand: int) -> list[int]:
        """One lay-off at a time, since a chain must be laid in order; then the melds."""
        if state.finished_layoffs():
            return _lay_melds(hand)
        melds = [_UTILS.int_to_meld[meld] for meld in state.layed_melds()[1 - self._seat]]
        sets = _ours(card for meld in melds if _UTILS.is_rank_meld(meld) for card in meld)
        runs = _ours(card for meld in melds if not _UTILS.is_rank_meld(meld) for card in meld)
        wanted = best_lay_off(hand | _ours(state.layoffs()), sets, runs)
        ready = [card for card in state.legal_actions() if card < 52 and wanted >> other_id(card) & 1]
        return ready[:1] or [spiel.PASS_ACTION]


def _lay_melds(hand: int) -> list[int]:
    """OpenSpiel's melds hold five cards at most, so a longer run is laid in parts."""
    moves = []
    for meld in show(hand).melds:
        while meld:
            size = len(meld) if len(meld) <= 5 else 3
            moves.append(spiel.MELD_ACTION_BASE + _UTILS.meld_to_int(sorted(map(other_id, meld[:size]))))
            meld = meld[size:]
    return [*moves, spiel.PASS_ACTION]


def referee_in_openspiel(player: Seat, games: int, seed: int = 0) -> Evaluation:
    """`mean_return` is points a hand."""
    game = pyspiel.load_game("gin_rummy")

    def play(deal: int, seat: int) -> Hand:
        deck = np.random.default_rng(deal).permutation(52).tolist()
        bot = pyspiel.make_simple_gin_rummy_bot(game.get_parameters(), 1 - seat)
        ours, state, moves = _Interpreter(player, seat), game.new_initial_state(), 0
        while not state.is_terminal():
            if state.is_chance_node():
                state.apply_action(deck.pop())
                continue
            for action in ours.moves(state) if state.current_player() == seat else [bot.step(state)]:
                ours.watch(state, action)
                state.apply_action_with_legality_check(action)
                moves += 1
        points = state.returns()
        return Hand(points, int(np.argmax(points)) if any(points) else None, moves)

    return referee("OpenSpiel gin_rummy", play, (player.name, "SimpleGinRummyBot"), games, seed)
