"""RLCard's 110 action ids, which both rule sets use."""

from coev.gin_rummy.engine.cards import card_name

SCORE_NORTH, SCORE_SOUTH = 0, 1  # Bookkeeping that only the PettingZoo env asks for.
DRAW_STOCK = 2  # Also passes when the first upcard is offered.
TAKE_DISCARD = 3
DECLARE_DEAD = 4
GIN = 5
DISCARD = 6  # + card id
KNOCK = 58  # + card id
NUM_ACTIONS = 110

_PLAIN_NAMES = ("score player 0", "score player 1", "draw", "take the discard", "declare a dead hand", "gin")


def action_name(action: int) -> str:
    if not 0 <= action < NUM_ACTIONS:
        return "no such action"
    if action < DISCARD:
        return _PLAIN_NAMES[action]
    if action < KNOCK:
        return f"discard {card_name(action - DISCARD)}"
    return f"knock with {card_name(action - KNOCK)}"
