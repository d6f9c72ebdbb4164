"""Why one move was worse than another, in a player's words. Each reason is a fact that the engine computes."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from coev.games.base import WIN
from coev.gin_rummy.engine.actions import DISCARD, GIN, KNOCK, TAKE_DISCARD
from coev.gin_rummy.engine.cards import Cards, card_ids, card_set
from coev.gin_rummy.engine.melds import deadwood, deadwood_after_discard, meld_makers
from coev.gin_rummy.engine.showdown import show
from coev.gin_rummy.engine.state import SHEDDING, UNDERCUT
from coev.gin_rummy.engine.view import GinView, unseen
from coev.support.arrays import Floats, Record, Records

_RANKS = "aces twos threes fours fives sixes sevens eights nines tens jacks queens kings".split()  # noqa: SIM905
_NUMBERS = "no one two three four five six seven eight nine ten".split()  # noqa: SIM905
_MOST_REASONS = 2
_NO_SINGLE_FACT = "the coach has no simple reason, but it does worse when the hand is played on"
_MUCH_DEADWOOD = 5  # A difference that is named before the outs.


class Trial(NamedTuple):
    """Some moves, each played on from the same imagined deals. The first is the one that was made."""

    deals: Records
    leaves: Records  # (deals, moves)
    worth: Floats  # (deals, moves)

    def gains(self) -> tuple[Floats, Floats]:
        """What each move gains on the first, and the standard error of that."""
        gains = self.worth - self.worth[:, :1]
        return gains.mean(axis=0), gains.std(axis=0, ddof=1) / np.sqrt(len(gains))


def reasons(view: GinView, played: int, best: int, trial: Trial) -> list[str]:
    """`trial` has just those two moves."""
    sight = view.sights[0]
    if sight["phase"] != SHEDDING:
        found = _of_a_draw(sight, played, best)
    elif min(played, best) == GIN or max(played, best) >= KNOCK:
        found = _of_going_out(sight, played, best, trial, bool(view.rules["standard"][0]))
    else:
        found = _of_a_discard(sight, played - DISCARD, best - DISCARD, trial)
    return list(islice(found, _MOST_REASONS)) or [_NO_SINGLE_FACT]


def _of_a_draw(sight: Record, played: int, best: int) -> Iterator[str]:
    if TAKE_DISCARD not in (played, best):
        return
    hand, top = int(sight["hand"]), int(sight["top"])
    now = deadwood(hand)
    after = min(deadwood(hand ^ 1 << card | 1 << top) for card in card_ids(hand))
    meld = _meld_of(hand | 1 << top, top)
    if best == TAKE_DISCARD:
        if after < now:
            does = f"melds with {_meld_words(meld, top)}" if meld else "lowers your count"
            yield f"the [{top}] {does}: deadwood {now} to {after}"
        elif (more := _outs(hand | 1 << top, sight) - _outs(hand, sight)) > 0:
            yield f"the [{top}] would add {_counted(more, 'out')}"
        return
    if after >= now:
        yield f"the [{top}] does not lower your deadwood of {now}"
    else:
        yield f"the [{top}] {'' if meld else 'makes no meld, and '}only takes your deadwood from {now} to {after}"
    if outs := _outs(hand, sight):
        yield f"the stock might have given you one of {_counted(outs, 'out')}"


def _of_a_discard(sight: Record, card: int, better: int, trial: Trial) -> Iterator[str]:
    hand = int(sight["hand"])
    kept, best_kept = hand ^ 1 << card, hand ^ 1 << better
    left, least = deadwood(kept), deadwood(best_kept)
    broken = _meld_of(best_kept, card) if left > least else []
    if broken:
        breaks = "breaks" if deadwood(card_set([other for other in broken if other != card])) else "takes from"
        yield f"{breaks} {_meld_words(broken)}: deadwood {least} to {left}"

    rivals, shown = trial.deals["held"][:, 1 - sight["seat"]].tolist(), int(sight["rival_shown"])
    fed, best_fed = (np.mean([meld_makers(held) >> shed & 1 for held in rivals]) for shed in (card, better))
    feeds = fed > best_fed + 0.1
    if feeds and (meld := [other for other in _meld_of(shown | 1 << card, card) if other != card]):
        yield f"your rival took {' '.join(f'[{other}]' for other in meld)}, and this melds with them"
    elif feeds and (taken := [other for other in card_ids(shown) if _fits(card, other)]):
        yield f"your rival took the [{taken[0]}], and this fits it"
    if not broken:
        outs, best_outs = _outs(kept, sight), _outs(best_kept, sight)
        facts = [f"leaves {_counted(outs, 'out')} and not {best_outs}"] * (outs < best_outs)
        facts += [f"leaves {left} deadwood and not {least}"] * (left > least)
        yield from reversed(facts) if left - least >= _MUCH_DEADWOOD else facts
    if feeds:
        yield f"your rival can meld it {_how_often(float(fed))}"


def _of_going_out(sight: Record, played: int, best: int, trial: Trial, standard: bool) -> Iterator[str]:
    hand, seat = int(sight["hand"]), int(sight["seat"])
    if best == GIN:
        yield "you had gin"
    if played == GIN or best == GIN:
        return
    kept, best_kept = (hand ^ 1 << (action - DISCARD) % 52 for action in (played, best))
    if played < KNOCK:
        wins = float(np.mean(trial.leaves["outcomes"][:, 1, seat] == WIN))
        yield f"knocking on {deadwood(best_kept)} wins {_how_often(wins) if standard else 'at once'}"
    elif best >= KNOCK:
        if deadwood(kept) > deadwood(best_kept):
            yield f"knocks on {deadwood(kept)} and not {deadwood(best_kept)}"
    else:
        if (undercut := float(np.mean(trial.leaves["ending"][:, 0] == UNDERCUT))) >= 0.1:
            yield f"knocking on {deadwood(kept)} here is undercut {_how_often(undercut)}"
        live = card_ids(unseen(sight))
        if gins := sum(deadwood_after_discard(best_kept | 1 << card) == 0 for card in live):
            yield f"{gins} of the {len(live)} unseen cards would give you gin"
        if standard and (scored := trial.leaves["returns"][:, 0, seat].mean()) >= 1:
            yield f"knocking now scores only about {scored:.0f}"


def _outs(cards: Cards, sight: Record) -> int:
    """The unseen cards that would make or extend a meld."""
    return (meld_makers(cards) & unseen(sight)).bit_count()


def _meld_of(cards: Cards, card: int) -> list[int]:
    return next((meld for meld in show(cards).melds if card in meld), [])


def _meld_words(meld: list[int], without: int | None = None) -> str:
    if meld[1] != meld[0] + 1:
        return f"your {_RANKS[meld[0] % 13]}"
    return " ".join(["your" if without is not None else "your run", *(f"[{card}]" for card in meld if card != without)])


def _fits(card: int, other: int) -> bool:
    return card % 13 == other % 13 or (card // 13 == other // 13 and abs(card - other) <= 2)


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def _how_often(chance: float) -> str:
    if chance >= 0.95:
        return "almost every time"
    if chance < 0.05:
        return "hardly ever"
    if chance < 0.36 and (times := round(1 / chance)) <= 10:
        return f"one time in {_NUMBERS[times]}"
    tenths = max(1, round(10 * chance))
    return f"{_NUMBERS[tenths]} time{'s' * (tenths > 1)} in ten"
