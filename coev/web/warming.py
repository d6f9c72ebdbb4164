"""Compiles every kernel that a table calls. Compiling holds the interpreter, so in play it would stall all tables."""

from coev.web.hand import Hand
from coev.web.ladder import Ladder
from coev.web.lazy import LazyAgent
from coev.web.messages import PLAYER

_MOVES_EACH = 3  # Enough for a draw and a discard.


def warm(ladder: Ladder) -> None:
    for opponent in ladder.opponents.values():
        # Any other may be an LLM, whose moves cost time or money.
        if (opponent.strength or opponent.instant) and not isinstance(opponent.agent, LazyAgent):
            hand, agent = Hand(ladder.game, 0), opponent.agent.fork()
            for _ in range(_MOVES_EACH):
                hand.play(hand.ask(agent))
    hand = Hand(ladder.game, 0)
    while hand.mover is not None:
        if hand.mover == PLAYER:
            ladder.coach.advise(hand.view(PLAYER))
        hand.play(hand.ask(ladder.find("gold").agent))
    ladder.coach.review(hand, judged=True)
