"""Prices a player's choices by search on the player's own view, and traces the course of a hand.

A first set of imagined deals picks the strongest other move. A second set measures what that gains over the move made,
since the best of several noisy figures flatters itself.
"""

from collections.abc import Sequence
from typing import NamedTuple, cast

import numpy as np

from coev.agents.neural import NetworkAgent
from coev.games.base import OVER
from coev.games.registry import load_game
from coev.gin_rummy.belief.model import load_belief
from coev.gin_rummy.engine.view import GinView
from coev.gin_rummy.game import GinRummy
from coev.gin_rummy.search.deals import Dealer
from coev.gin_rummy.search.guides import NetworkValue
from coev.gin_rummy.search.inference import InferringDealer
from coev.gin_rummy.search.playouts import Playouts
from coev.gin_rummy.search.rollouts import PLAN
from coev.roster.loading import load_agent
from coev.support.arrays import Floats, Records
from coev.support.seeds import draws
from coev.web.coach.advice import ranked
from coev.web.coach.reasons import Trial, reasons
from coev.web.hand import Hand
from coev.web.messages import choice
from coev.web.records import Analysis, Grade, Verdict

# In points, for the low end of a loss's interval. A point is worth about two percentage points of winning a race.
GRADES: dict[Grade, float] = {"blunder": 6.0, "mistake": 2.0, "inaccuracy": 0.5}
_PERCENT_TO_A_POINT = 2
_LEAST_CHANCE, _MOST_CANDIDATES = 0.02, 3  # Of ace's moves, to be tried.
_DEALS_TO_PICK, _DEALS_TO_PRICE = 48, 320  # For each choice.
_CHOICES_IN_FULL = 10  # More than these share their deals, so that a long hand takes no longer.
_TURNS = 2  # A deal is judged by the critic at the player's second turn from now, as mastermind's is.


class Choice(NamedTuple):
    view: GinView
    actions: list[int]  # The one played, and then those to set against it.


def grades(game: GinRummy) -> dict[Grade, float]:
    return {grade: least * (1 if game.standard else _PERCENT_TO_A_POINT) for grade, least in GRADES.items()}


class Analyst:
    def __init__(self, game: str) -> None:
        self.game = cast(GinRummy, load_game(game))
        self._ace = cast(NetworkAgent, load_agent("ace", self.game))
        self._belief = load_belief(self.game)
        self._value = NetworkValue(self._ace, "return" if self.game.standard else "win")
        self._grades = grades(self.game)

    def analyse(self, finished: Hand, seat: int, judged: bool) -> Analysis:
        """If `judged`, each of the seat's choices has a verdict. The course is the critic's, with both hands open."""
        positions, views = [], []
        for hand in finished.replay():
            positions.append(hand.with_hidden_cards())
            views.append(hand.view(seat))
        played = [(views[at], move.decision.action) for at, move in enumerate(finished.moves) if move.seat == seat]
        hands = np.concatenate(positions)
        course = self._worth(hands, views[0].rules, seat) - self._before_the_deal(hands[:1], views[0].rules, seat)
        verdicts = self.judge(played, finished.stake) if judged else []
        return Analysis(course=(finished.stake * course).round(2).tolist(), verdicts=verdicts)

    def judge(self, played: Sequence[tuple[GinView, int]], stake: int = 1) -> list[Verdict]:
        """A verdict on each move that was not forced. All are one seat's, under the same rules."""
        verdicts, doubtful = {}, []
        for view, action in played:
            moves, action = ranked(view, self._ace.probabilities(view)[0]), choice(view, action)["action"]
            likely = [move["action"] for move in moves[:_MOST_CANDIDATES] if move["chance"] >= _LEAST_CHANCE]
            if len(moves) > 1:
                verdicts[_place(view)] = Verdict(move=_place(view), played=action, best=action)
            if others := [other for other in likely if other != action]:
                doubtful.append((Choice(view, [action, *others]), action == likely[0]))

        contested = []
        trials = self.try_out([one for one, _ in doubtful], _shared(_DEALS_TO_PICK, len(doubtful)), 0)
        for ((view, actions), as_ace_would), trial in zip(doubtful, trials, strict=True):
            gains, errors = trial.gains()
            # Ace's first choice stands, for the player or against, unless another is clearly ahead.
            best = 1 + int(np.argmax(gains[1:] - errors[1:] * (np.arange(1, len(actions)) > (not as_ace_would))))
            if not as_ace_would or gains[best] > errors[best]:
                contested.append(Choice(view, [actions[0], actions[best]]))

        trials = self.try_out(contested, _shared(_DEALS_TO_PRICE, len(contested)), 1)
        for (view, actions), trial in zip(contested, trials, strict=True):
            loss, error = (float(figures[1]) for figures in trial.gains())
            if loss > 0:
                grade = next((grade for grade, least in self._grades.items() if loss - 1.96 * error >= least), "fine")
                verdicts[_place(view)] = Verdict(
                    move=_place(view),
                    played=actions[0],
                    best=actions[1],
                    loss=round(stake * loss, 2),
                    margin=round(stake * 1.96 * error, 2),
                    grade=grade,
                    reasons=[] if grade == "fine" else reasons(view, actions[0], actions[1], trial),
                )
        return list(verdicts.values())

    def try_out(self, choices: Sequence[Choice], deals: int, salt: int, turns: int = _TURNS) -> list[Trial]:
        """Plays each choice's moves on the same imagined deals, with ace in both seats. Another `salt` deals anew."""
        if not choices:
            return []
        rules, seat = choices[0].view.rules, int(choices[0].view.seats[0])
        imagined = [self._imagine(view, deals, salt) for view, _ in choices]
        plan = np.zeros(1, PLAN)
        plan["seat"], plan["stock_is_imagined"] = seat, True
        starts = [hands.repeat(len(one.actions)) for hands, one in zip(imagined, choices, strict=True)]
        moves = np.concatenate([np.tile(one.actions, deals) for one in choices])
        leaves = Playouts(self._ace, self.game, rules, plan, turns).play_on(np.concatenate(starts), moves)
        ends = np.cumsum([len(hands) for hands in starts])[:-1]
        parts = zip(imagined, np.split(leaves, ends), np.split(self._worth(leaves, rules, seat), ends), strict=True)
        return [Trial(hands, after.reshape(deals, -1), worth.reshape(deals, -1)) for hands, after, worth in parts]

    def _imagine(self, view: GinView, deals: int, salt: int) -> Records:
        seed = draws(salt, view.moves.astype(np.int64))[0]
        proposals = Dealer(view.sights, view.rules, self._belief.appeals(view), seed)
        return InferringDealer(proposals, view, self._ace, seed).deal(deals)

    def _worth(self, hands: Records, rules: Records, seat: int) -> Floats:
        """To `seat`, whoever is to move: in points, or in percentage points of winning."""
        signs = np.where(hands["mover"] == 1 - seat, -1, 1)
        if self.game.standard:
            return signs * self._value.in_match(hands, rules, seat)
        values, live = hands["outcomes"][:, seat].astype(float), hands["mover"] != OVER
        if live.any():
            values[live] = self._value(hands[live], rules).clip(-1, 1)
        return 50 * signs * values

    def _before_the_deal(self, hand: Records, rules: Records, seat: int) -> Floats:
        """A hand in which nobody scores leaves the match as it was."""
        dead = hand.copy()
        dead["mover"] = OVER
        return self._worth(dead, rules, seat)


def _place(view: GinView) -> int:
    return int(view.moves[0])


def _shared(deals: int, choices: int) -> int:
    return max(deals // 4, deals * _CHOICES_IN_FULL // max(choices, _CHOICES_IN_FULL))
