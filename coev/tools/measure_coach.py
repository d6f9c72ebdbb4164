"""How often the web game's coach faults each rung's moves, and whether those faults are real."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from coev.arena.intervals import wilson
from coev.bench import run_script, save_measurement
from coev.support.errors import unknown
from coev.support.threads import torch_threads
from coev.web.coach.analysis import GRADES, Analyst, Choice
from coev.web.hand import Hand
from coev.web.ladder import Ladder, load_ladders
from coev.web.rules import Rules

PLAYERS = ["mastermind", "ace", "gold", "casual"]
RIVAL = "gold"  # The coach imagines ace there, and so is wrong about the rival, as it is about most.
MOST_CHECKED, DEALS_TO_CHECK, TO_THE_END = 30, 400, 1000


def measure(ladder: Ladder, player: str, hands: int) -> dict[str, Any]:
    rules, analyst = Rules.model_validate({"game": ladder.game.name}), Analyst(ladder.game.name)
    agents = [ladder.find(name).agent.fork() for name in (player, RIVAL)]
    grades, losses, checks = Counter[str](), [], list[tuple[float, float]]()
    for seed in range(hands):
        hand = Hand.dealt(rules, seed)
        while hand.mover is not None:
            hand.play(hand.ask(agents[hand.mover]))
        analysis = analyst.analyse(hand, 0, judged=True)
        losses.append(analysis.loss)
        for verdict in analysis.verdicts:
            grades[verdict.grade] += 1
            if verdict.grade in ("mistake", "blunder") and len(checks) < MOST_CHECKED:
                view = Hand.restored(rules, hand.record(), verdict.move).view(0)
                moves = Choice(view, [verdict.played, verdict.best])
                (trial,) = analyst.try_out([moves], DEALS_TO_CHECK, salt=2, turns=TO_THE_END)
                checks.append((verdict.loss, float(trial.gains()[0][1])))
    choices, mistakes = grades.total(), grades["mistake"] + grades["blunder"]
    priced, played_out = np.reshape(checks, (-1, 2)).T
    return {
        "hands": hands,
        "choices": choices,
        "grades": {grade: grades[grade] for grade in ("fine", *reversed(GRADES))},
        "mistake_rate": mistakes / choices,
        "ci95": wilson(mistakes / choices, choices),
        "loss_a_hand": float(np.mean(losses)),
        "checked": {"priced": priced.tolist(), "played_out": played_out.round(2).tolist()},
    }


def main(game: str, hands: int = 100, players: list[str] = PLAYERS, out: Path | None = None) -> None:
    """The first mistakes and blunders of each are checked on new deals, played to their ends with no critic."""
    if game not in (ladders := load_ladders([], print)):
        raise unknown("rule set", game, ladders)
    measured = {}
    with torch_threads(1):
        for player in players:
            found = measured[player] = measure(ladders[game], player, hands)
            gains = found["checked"]["played_out"]
            held = f"{sum(gain > 0 for gain in gains)} of {len(gains)} hold"
            print(f"{player:<11} {found['grades']}, {found['loss_a_hand']:.1f} lost a hand, {held}", flush=True)
    if out:
        save_measurement(out, {"game": game, "rival": RIVAL, "players": measured})


if __name__ == "__main__":
    run_script(main)
