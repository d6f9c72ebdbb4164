"""The layout of one hand in play, and of what one seat knows about it."""

import numpy as np

# What the mover must decide.
OFFERED, DRAWING, SHEDDING = 0, 1, 2
# How a hand ended.
IN_PLAY, KNOCKED, GINNED, UNDERCUT, TIED, DEAD = 0, 1, 2, 3, 4, 5
# A seat's last turns are a byte each of one integer, the latest lowest: its discard's id plus 1, and a flag.
LOGGED_TURNS = 8
TOOK = 64  # It began the turn by taking the top discard.

_LEGAL_MOVES = [
    ("can_discard", np.int64),
    ("can_knock", np.int64),
    ("can_plain", np.int8),  # A bit for each action that names no card.
]

HAND = np.dtype(
    [
        ("held", np.int64, 2),
        ("shown", np.int64, 2),  # Taken from the pile and still held, so the other seat knows of them.
        ("thrown", np.int64, 2),  # Ever discarded.
        ("passed", np.int64, 2),  # The other seat's discards that were left on the pile.
        ("turns", np.int64, 2),
        ("pile", np.int64),  # The top card included.
        ("returns", np.float64, 2),
        ("key", np.uint64),
        ("trace", np.uint64),
        ("scores", np.int16, 2),  # Of the match, before this hand.
        ("target", np.int16),  # The score that wins the match, or 0 if the hand is played alone.
        *_LEGAL_MOVES,
        ("mover", np.int8),
        ("moves", np.int16),
        ("dealer", np.int8),
        ("phase", np.int8),
        ("top", np.int8),
        ("under", np.int8),  # Shows while the top card is in the mover's hand. No deeper card ever does.
        ("drawn", np.int8),  # The card that the mover has just drawn or taken.
        ("last_thrown", np.int8, 2),
        ("ending", np.int8),
        ("ender", np.int8),  # The seat that made the last move.
        ("outcomes", np.int8, 2),
        ("stock", np.int8),  # deck[:stock] is left, and is drawn from its end.
        ("deck", np.int8, 52),
    ],
    align=True,
)

SIGHT = np.dtype(
    [
        ("hand", np.int64),
        ("pile", np.int64),
        ("shown", np.int64),
        ("thrown", np.int64),
        ("passed", np.int64),
        ("turns", np.int64),
        ("rival_shown", np.int64),
        ("rival_thrown", np.int64),
        ("rival_passed", np.int64),
        ("rival_turns", np.int64),
        ("key", np.uint64),
        ("score", np.int16),
        ("rival_score", np.int16),
        ("target", np.int16),
        *_LEGAL_MOVES,
        ("seat", np.int8),
        ("moves", np.int16),
        ("phase", np.int8),
        ("top", np.int8),
        ("drawn", np.int8),
        ("rival_last_thrown", np.int8),
        ("stock", np.int8),
    ],
    align=True,
)
