"""The layout of one hand in play, and of what one seat knows about it."""

import numpy as np

# What the mover must decide.
OFFERED, DRAWING, SHEDDING = 0, 1, 2
# How a hand ended.
IN_PLAY, KNOCKED, GINNED, UNDERCUT, TIED, DEAD = 0, 1, 2, 3, 4, 5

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
        ("pile", np.int64),  # The top card included.
        ("returns", np.float64, 2),
        ("key", np.uint64),
        ("trace", np.uint64),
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
        ("rival_shown", np.int64),
        ("rival_thrown", np.int64),
        ("rival_passed", np.int64),
        ("key", np.uint64),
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
