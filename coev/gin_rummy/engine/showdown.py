"""A finished hand as plain data, for logs and for display."""

from dataclasses import dataclass

from coev.games.base import WIN
from coev.gin_rummy.engine.cards import ACES, Cards, card_ids, card_name, total_value
from coev.gin_rummy.engine.melds import arrange, best_lay_off
from coev.gin_rummy.engine.state import DEAD, GINNED, KNOCKED, TIED, UNDERCUT
from coev.support.arrays import Record

_ENDINGS = {KNOCKED: "knock", GINNED: "gin", UNDERCUT: "undercut", TIED: "tie", DEAD: "dead"}


@dataclass(frozen=True)
class ShownHand:
    """One seat's cards, by id."""

    melds: list[list[int]]
    laid_off: list[int]
    unmelded: list[int]
    deadwood: int

    def __str__(self) -> str:
        words = [f"[{_names(meld)}]" for meld in self.melds] + [_names(self.unmelded)]
        laid_off = f", laid off {_names(self.laid_off)}" if self.laid_off else ""
        return f"{' '.join(words).strip()} (deadwood {self.deadwood}{laid_off})"


@dataclass(frozen=True)
class SettledHand:
    ending: str  # knock, gin, undercut, tie or dead
    knocker: int | None
    winner: int | None
    hands: list[ShownHand]  # By seat.
    points: int  # Scored by the winner, the bonus included. RLCard's rules have none.
    bonus: int
    returns: list[float]  # By seat.


def show(cards: Cards, laid_off: Cards = 0) -> ShownHand:
    kept = cards & ~laid_off
    sets, runs = arrange(kept)
    melds = [card_ids(sets & ACES << rank) for rank in range(13) if sets & ACES << rank]
    for card in card_ids(runs):
        if card % 13 and runs >> card - 1 & 1:
            melds[-1].append(card)
        else:
            melds.append([card])
    loose = kept & ~sets & ~runs
    return ShownHand(melds, card_ids(laid_off), card_ids(loose), total_value(loose))


def settle(hand: Record, rules: Record) -> SettledHand:
    """Lay out a hand that is over, as the engine scored it."""
    ending, ender, held = int(hand["ending"]), int(hand["ender"]), hand["held"].tolist()
    laid_off = [0, 0]
    points = bonus = 0
    if rules["standard"]:
        points = int(hand["returns"].max())
        bonus = int({GINNED: rules["gin_bonus"], UNDERCUT: rules["undercut_bonus"]}.get(ending, 0))
        if ending not in (GINNED, DEAD):
            laid_off[1 - ender] = best_lay_off(held[1 - ender], *arrange(held[ender]))
    return SettledHand(
        ending=_ENDINGS[ending],
        knocker=None if ending == DEAD else ender,
        winner=next((seat for seat in range(2) if hand["outcomes"][seat] == WIN), None),
        hands=[show(held[seat], laid_off[seat]) for seat in range(2)],
        points=points,
        bonus=bonus,
        returns=hand["returns"].tolist(),
    )


def _names(cards: list[int]) -> str:
    return " ".join(map(card_name, cards))
