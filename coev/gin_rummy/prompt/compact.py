"""A hand in about fifteen tokens. Trained models name the narrator's version, so these words must never change."""

from itertools import groupby

from coev.games.words import Scene
from coev.gin_rummy.engine.actions import DECLARE_DEAD, DISCARD, DRAW_STOCK, GIN, KNOCK, TAKE_DISCARD
from coev.gin_rummy.engine.cards import DECK, SUITS, Cards, card_ids
from coev.gin_rummy.engine.melds import arrange, deadwood, deadwood_after_discard, meld_makers
from coev.gin_rummy.engine.state import OFFERED, SHEDDING
from coev.gin_rummy.prompt.suits import Renaming
from coev.support.arrays import Record

_RULES = "Gin Rummy. Unmelded cards, with their outs."
_RANKS = ("ace", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "jack", "queen", "king")


def compact_scene(sight: Record, legal: list[int], knock_limit: int) -> Scene:
    """A card's outs are the unseen cards that would make a meld with it, and not without it."""
    real = [int(sight["hand"]), int(sight["pile"] | sight["rival_shown"])]
    suits = Renaming.canonical(real)
    hand, gone = map(suits.shown, real)
    drawing = sight["phase"] != SHEDDING
    top = suits.shown(1 << int(sight["top"])) if drawing and sight["top"] >= 0 else 0
    sets, runs = arrange(hand | top)
    loose, live = (hand | top) & ~sets & ~runs, DECK & ~hand & ~gone

    if not drawing:
        ending = "gin" if GIN in legal else "knock" if max(legal) >= KNOCK else ""
        cards = f": {_with_outs(loose, loose, live)}"
    else:
        ending = "knock" if top and deadwood_after_discard(hand | top) <= knock_limit else ""
        cards = f" top {_with_outs(top, loose, live) or 'none'}{' melds' if top & ~loose else ''}"
    position = f"Deadwood {deadwood(hand)}{cards} {ending}".strip()

    plain = {DRAW_STOCK: "pass" if sight["phase"] == OFFERED else "draw", TAKE_DISCARD: "take"}
    plain |= {DECLARE_DEAD: "dead", GIN: "gin"}
    moves = {plain.get(action) or _shed(suits.shown_action(action)): action for action in legal}
    moves = dict(sorted(moves.items()))  # In one order for all renamings, which then share an answer.
    return Scene({"rules": _RULES, "position": position}, moves, {}, suits.in_real_suits, {"suits": list(suits.real)})


def _with_outs(cards: Cards, loose: Cards, live: Cards) -> str:
    """From the highest rank down, as in `king S2 H2 nine C`."""
    words = []
    for rank, same in groupby(sorted(card_ids(cards), key=lambda card: (-(card % 13), card)), lambda card: card % 13):
        words.append(_RANKS[rank])
        for card in same:
            outs = meld_makers(loose) & ~meld_makers(loose & ~(1 << card)) & live
            words.append(f"{SUITS[card // 13]}{outs.bit_count() or ''}")
    return " ".join(words)


def _shed(action: int) -> str:
    suit, rank = divmod((action - DISCARD) % 52, 13)
    return f"{'knock ' * (action >= KNOCK)}{_RANKS[rank]} {SUITS[suit]}"
