"""Compiles every kernel that a table calls. Compiling holds the interpreter, so in play it would stall all tables."""

from coev.web.coach.advice import advice
from coev.web.hand import Hand
from coev.web.ladder import Ladder
from coev.web.lazy import LazyAgent
from coev.web.rules import Rules

_MOVES_EACH = 4  # Enough for a draw and a discard, and for a move that follows the rival's.


def warm(ladder: Ladder) -> None:
    rules = Rules.model_validate({"game": ladder.game.name})
    for opponent in ladder.opponents.values():
        # Any other may be an LLM, whose moves cost time or money.
        if (opponent.strength or opponent.instant) and not isinstance(opponent.agent, LazyAgent):
            hand, agent = Hand.dealt(rules, 0), opponent.agent.fork()
            for _ in range(_MOVES_EACH):
                hand.play(hand.ask(agent))
    hand = Hand.dealt(rules, 0)
    while hand.mover is not None:
        view = hand.view(hand.mover)
        advice(view, *next(iter(ladder.adviser.readings(view))))
        hand.play(hand.ask(ladder.find("beginner" if hand.mover == 0 else "gold").agent))
    hand.following((0, 0))
