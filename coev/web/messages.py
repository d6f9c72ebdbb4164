"""A hand as the page draws it. While it lasts, a player's scene is made from that seat's view alone."""

from typing import Any, TypeAlias

import numpy as np

from coev.gin_rummy.engine.actions import DISCARD, GIN, KNOCK
from coev.gin_rummy.engine.cards import NO_CARD, VALUES, card_set
from coev.gin_rummy.engine.melds import deadwood
from coev.gin_rummy.engine.showdown import SettledHand, ShownHand, show
from coev.gin_rummy.engine.view import GinView
from coev.web.hand import Hand, Move, kind_of

Json: TypeAlias = dict[str, Any]

PLAYER = 0  # A person's seat.


def scene(hand: Hand, open_hands: bool) -> Json:
    """The cards on the table. Without `open_hands`, only the player's own are face up."""
    sights = [hand.view(seat).sights[0] for seat in (range(2) if open_hands else [PLAYER])]
    stock = int(sights[0]["stock"])
    held = [_held(show(int(sight["hand"]))) for sight in sights]
    if not open_hands:
        held.append({"hidden": 52 - stock - len(hand.pile) - int(sights[0]["hand"]).bit_count()})
    drawn = max(int(sight["drawn"]) for sight in sights)
    return {
        "mover": hand.mover,
        "dealer": hand.dealer,
        "stock": stock,
        "pile": hand.pile.copy(),
        "drawn": None if drawn == NO_CARD else drawn,
        "hands": _laid_out(hand.settled) if hand.settled else held,
    }


def log_entry(move: Move, open_hands: bool, over: bool) -> Json:
    hidden = move.kind == "draw" and move.seat != PLAYER and not open_hands
    return {
        "seat": move.seat,
        "kind": move.kind,
        "card": None if hidden else move.card,
        "fallback": move.decision.fallback,
        "reasoning": move.decision.reasoning if over else None,
    }


def choice(view: GinView, action: int) -> Json:
    """A legal move, with the deadwood that it leaves if it sheds a card. A knock that leaves none is a gin."""
    sight = view.sights[0]
    card, left = None, 0 if action == GIN else None
    if action >= DISCARD:
        card = (action - DISCARD) % 52
        left = deadwood(int(sight["hand"]) ^ 1 << card)
    if action >= KNOCK and left == 0:
        action, card = GIN, None
    return {"action": action, "kind": kind_of(action, sight["phase"]), "card": card, "deadwood": left}


def choices(view: GinView) -> list[Json]:
    found = (choice(view, action) for action in np.flatnonzero(view.mask()[0]).tolist())
    return list({move["action"]: move for move in found}.values())


def result(hand: Hand, settled: SettledHand) -> Json:
    """A line of the score sheet. The seed is text, since JavaScript's numbers would round it."""
    return {
        "ending": settled.ending,
        "knocker": settled.knocker,
        "winner": settled.winner,
        "points": settled.points,
        "bonus": settled.bonus,
        "returns": settled.returns,
        "seed": str(hand.seed),
    }


def _held(shown: ShownHand) -> Json:
    return {
        "melds": [{"kind": "run" if meld[1] == meld[0] + 1 else "set", "cards": meld} for meld in shown.melds],
        "unmelded": shown.unmelded,
        "values": VALUES[shown.unmelded].tolist(),
        "deadwood": shown.deadwood,
        "laid_off": shown.laid_off,
    }


def _laid_out(settled: SettledHand) -> list[Json]:
    """Both hands, with each card that was laid off shown on the meld that it extends."""
    hands = [_held(shown) for shown in settled.hands]
    for knocker, defender in (hands, hands[::-1]):
        waiting = set(defender["laid_off"])
        # Runs go first: a card that would fit a set too may be a link in a chain.
        for meld in sorted(knocker["melds"], key=lambda meld: meld["kind"] != "run"):
            while fitting := {card for card in waiting if deadwood(card_set([*meld["cards"], card])) == 0}:
                meld["cards"] = sorted([*meld["cards"], *fitting])
                waiting -= fitting
    return hands
