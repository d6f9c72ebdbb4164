"""Hands and tables as the page draws them. Whoever looks is seat 0 there, whichever seat is theirs here.

While a hand lasts, a player's scene is made from that seat's view alone.
"""

from collections.abc import Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np

from coev.gin_rummy.engine.actions import DISCARD, GIN, KNOCK
from coev.gin_rummy.engine.cards import NO_CARD, VALUES, card_set
from coev.gin_rummy.engine.melds import deadwood
from coev.gin_rummy.engine.showdown import SettledHand, ShownHand, show
from coev.gin_rummy.engine.view import GinView
from coev.web.hand import Hand, Move, kind_of
from coev.web.records import Player, Result, TableRecord
from coev.web.rules import match_bonuses

Json: TypeAlias = dict[str, Any]
_Item = TypeVar("_Item")

YOU = Player(id="you", title="You", sees_everything=False)
FRIEND = Player(id="friend", title="Your friend", sees_everything=False)


def rival(table: TableRecord, viewer: int) -> Player:
    return table.agents[1 - viewer] or FRIEND


def summary(table: TableRecord, viewer: int) -> Json:
    players = [(table.agents[viewer] or YOU).model_dump(), rival(table, viewer).model_dump()]
    if players[0] == players[1]:
        for player, side in zip(players, ("South", "North"), strict=True):
            player["title"] = f"{side} {player['title']}"
    return {
        "id": table.id,
        "step": table.step,
        "rules": table.rules.model_dump(),
        "match_to": table.rules.match_to,
        "watched": table.watched,
        "awaits_friend": table.awaits_friend,
        "players": players,
        "scores": _from(viewer, table.scores),
        "hand_number": table.hand_number,
        "ready": [seat in table.ready for seat in (viewer, 1 - viewer)],
        "given_up_by": side_of(table.given_up_by, viewer),
        "rematch_offered": table.rematch is not None,
        "finished": table.finished,
        "winner": side_of(table.winner, viewer),
    }


def position(table: TableRecord, hand: Hand, sheet: Sequence[Result], viewer: int) -> Json:
    """All that the page needs to draw a table, with `hand` on it."""
    open_hands = table.watched or hand.settled is not None
    to_move = hand.mover == viewer and not (table.watched or table.awaits_friend or table.given_up)
    bonuses = {}
    if table.rules.bonuses and table.winner is not None:
        won = [sum(line.winner == seat for line in sheet) for seat in range(2)]
        bonuses = match_bonuses(table.winner, table.scores, won)
    return summary(table, viewer) | {
        "knock_limit": hand.knock_limit,
        "stake": hand.stake,
        "scene": scene(hand, viewer, open_hands),
        "choices": choices(hand.view(viewer)) if to_move else [],
        "log": [_log_entry(move, viewer, open_hands, hand.settled is not None) for move in hand.moves],
        "sheet": [_line(result, viewer) for result in sheet],
        "bonuses": {name: _from(viewer, points) for name, points in bonuses.items()},
    }


def scene(hand: Hand, viewer: int, open_hands: bool) -> Json:
    """The cards on the table. Without `open_hands`, only the viewer's own are face up."""
    sights = [hand.view(seat).sights[0] for seat in (viewer, 1 - viewer)[: 1 + open_hands]]
    stock = int(sights[0]["stock"])
    held = [_held(show(int(sight["hand"]))) for sight in sights]
    if not open_hands:
        held.append({"hidden": 52 - stock - len(hand.pile) - int(sights[0]["hand"]).bit_count()})
    drawn = max(int(sight["drawn"]) for sight in sights)
    return {
        "mover": side_of(hand.mover, viewer),
        "dealer": side_of(hand.deal.dealer, viewer),
        "stock": stock,
        "pile": hand.pile.copy(),
        "drawn": None if drawn == NO_CARD else drawn,
        "hands": _from(viewer, _laid_out(hand.settled)) if hand.settled else held,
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


def side_of(seat: int | None, viewer: int) -> int | None:
    return None if seat is None else seat ^ viewer


def _from(viewer: int, by_seat: Sequence[_Item]) -> list[_Item]:
    return [by_seat[viewer], by_seat[1 - viewer]]


def _log_entry(move: Move, viewer: int, open_hands: bool, over: bool) -> Json:
    hidden = move.kind == "draw" and move.seat != viewer and not open_hands
    return {
        "seat": move.seat ^ viewer,
        "kind": move.kind,
        "card": None if hidden else move.card,
        "reasoning": move.decision.reasoning if over else None,
    }


def _line(result: Result, viewer: int) -> Json:
    return vars(result) | {
        "knocker": side_of(result.knocker, viewer),
        "winner": side_of(result.winner, viewer),
        "returns": _from(viewer, result.returns),
        "seed": str(result.seed),  # JavaScript's numbers would round it.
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
