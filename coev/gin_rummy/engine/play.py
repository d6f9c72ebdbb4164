"""The rules of one hand. This is their only implementation: training, grading and play all step it."""

import numpy as np

from coev.games.base import DRAW, LOSS, OVER, WIN
from coev.gin_rummy.engine.actions import (
    DECLARE_DEAD,
    DISCARD,
    DRAW_STOCK,
    GIN,
    KNOCK,
    NUM_ACTIONS,
    TAKE_DISCARD,
)
from coev.gin_rummy.engine.cards import NO_CARD, Cards, lowest, only
from coev.gin_rummy.engine.melds import arrange, best_lay_off, deadwood, deadwood_after_discard
from coev.gin_rummy.engine.rules import WALL
from coev.gin_rummy.engine.state import (
    DEAD,
    DRAWING,
    GINNED,
    IN_PLAY,
    KNOCKED,
    OFFERED,
    SHEDDING,
    TIED,
    TOOK,
    UNDERCUT,
)
from coev.support.arrays import Record
from coev.support.compiled import kernel
from coev.support.seeds import below, draw


@kernel
def shuffle(hand: Record, seed: np.uint64) -> None:
    """Fill the deck and pick the dealer."""
    for i in range(52):
        j = below(draw(seed, i), i + 1)
        hand.deck[i] = hand.deck[j]
        hand.deck[j] = i
    hand.dealer = below(draw(seed, 52), 2)


@kernel
def deal(hand: Record, rules: Record) -> None:
    """Start play from `hand.deck` and `hand.dealer`."""
    hand.stock = 52
    hand.mover = 1 - hand.dealer
    for seat in (1 - hand.dealer, np.int64(hand.dealer)):
        hand.held[seat] = hand.shown[seat] = hand.thrown[seat] = hand.passed[seat] = hand.turns[seat] = 0
        hand.returns[seat] = 0
        hand.outcomes[seat] = DRAW
        hand.last_thrown[seat] = NO_CARD
        for _ in range(11 if seat == hand.mover and not rules.standard else 10):
            hand.held[seat] |= only(_off_the_stock(hand))
    hand.moves = 0
    hand.ending = IN_PLAY
    hand.under = hand.drawn = NO_CARD
    hand.top = _off_the_stock(hand) if rules.standard else NO_CARD
    hand.pile = only(hand.top)
    hand.trace = draw(draw(hand.held[0], hand.dealer), hand.held[1])
    if rules.standard:
        _await_draw(hand, OFFERED, 1 << DRAW_STOCK | 1 << TAKE_DISCARD)
    else:
        await_discard(hand, rules, NO_CARD)


@kernel
def is_legal(position: Record, action: int) -> bool:
    """`position` is a hand, or a seat's sight of one."""
    if not 0 <= action < NUM_ACTIONS:
        return False
    if action < DISCARD:
        return position.can_plain >> action & 1 == 1
    if action < KNOCK:
        return position.can_discard >> action - DISCARD & 1 == 1
    return position.can_knock >> action - KNOCK & 1 == 1


@kernel
def play(hand: Record, rules: Record, action: int) -> None:
    """Make a legal move."""
    hand.moves += 1
    hand.trace = draw(hand.trace, action)
    if action == DRAW_STOCK and hand.phase == OFFERED:
        _pass_upcard(hand)
    elif action == DRAW_STOCK:
        _draw_stock(hand, rules)
    elif action == TAKE_DISCARD:
        _take_discard(hand, rules)
    elif action == DECLARE_DEAD:
        _end(hand, rules, DEAD)
    elif action == GIN:
        spare = _discards_leaving(hand.held[hand.mover], _sheddable_to_go_out(hand, rules), 0)
        _go_out(hand, rules, lowest(spare))
    elif action < KNOCK:
        _discard(hand, rules, action - DISCARD)
    else:
        _go_out(hand, rules, action - KNOCK)


@kernel
def look(hand: Record, seat: int, sight: Record) -> None:
    """Fill `sight` with what `seat` may know. Nothing else about a hand ever reaches an agent."""
    rival = 1 - seat
    to_move = seat == hand.mover
    sight.seat = seat
    sight.hand = hand.held[seat]
    sight.pile = hand.pile
    sight.top = hand.top
    sight.shown, sight.rival_shown = hand.shown[seat], hand.shown[rival]
    sight.thrown, sight.rival_thrown = hand.thrown[seat], hand.thrown[rival]
    sight.passed, sight.rival_passed = hand.passed[seat], hand.passed[rival]
    sight.turns, sight.rival_turns = hand.turns[seat], hand.turns[rival]
    sight.score, sight.rival_score, sight.target = hand.scores[seat], hand.scores[rival], hand.target
    sight.rival_last_thrown = hand.last_thrown[rival]
    sight.stock = hand.stock
    sight.phase = hand.phase
    sight.moves = hand.moves
    sight.key = hand.key
    sight.drawn = hand.drawn if to_move else NO_CARD
    sight.can_plain = hand.can_plain if to_move else 0
    sight.can_discard = hand.can_discard if to_move else 0
    sight.can_knock = hand.can_knock if to_move else 0


@kernel
def with_turn(turns: int, card: int, took: bool) -> int:
    """A seat's log of turns, once it has discarded `card`. The oldest drops out."""
    return (turns & (1 << 56) - 1) << 8 | TOOK * took | card + 1


@kernel
def logged_turn(turns: int, age: int) -> tuple[int, bool]:
    """The discard of `age` turns ago, or NO_CARD, and whether that turn began with a take."""
    turn = turns >> 8 * age
    return (turn & TOOK - 1) - 1, turn & TOOK != 0


@kernel
def _off_the_stock(hand: Record) -> int:
    hand.stock -= 1
    return hand.deck[hand.stock]


@kernel
def _await_draw(hand: Record, phase: int, actions: int) -> None:
    hand.phase = phase
    hand.drawn = NO_CARD
    hand.can_plain = actions
    hand.can_discard = hand.can_knock = 0


@kernel
def await_discard(hand: Record, rules: Record, taken: int) -> None:
    held = hand.held[hand.mover]
    hand.phase = SHEDDING
    hand.can_plain = hand.can_knock = 0
    hand.can_discard = held & ~only(taken)
    least = deadwood_after_discard(held)
    if least > rules.knock_limit:
        return
    sheddable = _sheddable_to_go_out(hand, rules)
    hand.can_knock = _discards_leaving(held, sheddable, rules.knock_limit)
    if least == 0 and _discards_leaving(held, sheddable, 0):
        hand.can_plain = 1 << GIN
        if not rules.standard:
            hand.can_discard = hand.can_knock = 0


@kernel
def _sheddable_to_go_out(hand: Record, rules: Record) -> Cards:
    # RLCard bars the card just taken from a discard, but not from a knock.
    return hand.can_discard if rules.standard else hand.held[hand.mover]


@kernel
def _discards_leaving(held: Cards, candidates: Cards, limit: int) -> Cards:
    found = 0
    while candidates:
        card = candidates & -candidates
        candidates ^= card
        if deadwood(held ^ card) <= limit:
            found |= card
    return found


@kernel
def _pass_upcard(hand: Record) -> None:
    if hand.mover == hand.dealer:
        _await_draw(hand, DRAWING, 1 << DRAW_STOCK)
    hand.mover = 1 - hand.mover


@kernel
def _draw_stock(hand: Record, rules: Record) -> None:
    if hand.last_thrown[1 - hand.mover] != NO_CARD:
        hand.passed[hand.mover] |= only(hand.top)
    hand.drawn = _off_the_stock(hand)
    hand.held[hand.mover] |= only(hand.drawn)
    await_discard(hand, rules, NO_CARD)


@kernel
def _take_discard(hand: Record, rules: Record) -> None:
    hand.drawn, hand.top = hand.top, hand.under
    hand.pile ^= only(hand.drawn)
    hand.held[hand.mover] |= only(hand.drawn)
    hand.shown[hand.mover] |= only(hand.drawn)
    await_discard(hand, rules, hand.drawn)


@kernel
def _shed(hand: Record, card: int) -> None:
    hand.held[hand.mover] &= ~only(card)
    hand.shown[hand.mover] &= ~only(card)


@kernel
def _discard(hand: Record, rules: Record, card: int) -> None:
    hand.turns[hand.mover] = with_turn(hand.turns[hand.mover], card, hand.shown[hand.mover] & only(hand.drawn) != 0)
    _shed(hand, card)
    hand.thrown[hand.mover] |= only(card)
    hand.last_thrown[hand.mover] = card
    hand.under, hand.top = hand.top, card
    hand.pile |= only(card)
    capped, at_wall = hand.moves >= rules.max_moves, hand.stock <= WALL
    if rules.standard and (capped or at_wall):
        _end(hand, rules, DEAD)
        return
    hand.mover = 1 - hand.mover
    if capped:
        _await_draw(hand, DRAWING, 1 << DECLARE_DEAD)
    else:
        _await_draw(hand, DRAWING, 1 << TAKE_DISCARD | 1 << (DECLARE_DEAD if at_wall else DRAW_STOCK))


@kernel
def _go_out(hand: Record, rules: Record, card: int) -> None:
    _shed(hand, card)
    _end(hand, rules, GINNED if deadwood(hand.held[hand.mover]) == 0 else KNOCKED)


@kernel
def _end(hand: Record, rules: Record, ending: int) -> None:
    hand.ending = ending
    hand.ender = hand.mover
    hand.mover = OVER
    _await_draw(hand, DRAWING, 0)
    if rules.standard:
        _score_points(hand, rules)
    else:
        _pay_race(hand, rules)


@kernel
def _declare_winner(hand: Record, seat: int) -> None:
    hand.outcomes[seat], hand.outcomes[1 - seat] = WIN, LOSS


@kernel
def _pay_race(hand: Record, rules: Record) -> None:
    for seat in range(2):
        hand.returns[seat] = -deadwood(hand.held[seat]) / 100
    if hand.ending != DEAD:
        hand.returns[hand.ender] = rules.gin_reward if hand.ending == GINNED else rules.knock_reward
        _declare_winner(hand, hand.ender)


@kernel
def _score_points(hand: Record, rules: Record) -> None:
    if hand.ending == DEAD:
        return
    winner = np.int64(hand.ender)
    knocker, defender = hand.held[winner], hand.held[1 - winner]
    if hand.ending == GINNED:
        points = rules.gin_bonus + deadwood(defender)
    else:
        sets, runs = arrange(knocker)
        points = deadwood(defender & ~best_lay_off(defender, sets, runs)) - deadwood(knocker)
        if points == 0 and not rules.tie_undercuts:
            hand.ending = TIED
            return
        if points <= 0:
            hand.ending = UNDERCUT
            winner, points = 1 - winner, rules.undercut_bonus - points
    hand.returns[winner], hand.returns[1 - winner] = points, -points
    _declare_winner(hand, int(winner))
