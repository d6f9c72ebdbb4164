"""RLCard's own env as the referee of `gin`."""

from typing import Any

import numpy as np
import rlcard

from coev.arena.evaluation import Evaluation
from coev.gin_rummy.engine.actions import NUM_ACTIONS
from coev.gin_rummy.engine.view import NUM_PLANES
from coev.gin_rummy.referees.hands import Hand, Seat, referee


def as_observation(state: dict[str, Any]) -> dict[str, Any]:
    """An RLCard state as PettingZoo showed it."""
    mask = np.zeros(NUM_ACTIONS, np.int8)
    mask[list(state["legal_actions"])] = 1
    return {"observation": state["obs"][:NUM_PLANES].astype(np.int8), "action_mask": mask}


def referee_in_rlcard(player: Seat, opponent: Seat, games: int, seed: int = 0) -> Evaluation:
    """Returns are RLCard's own, which pay 0.2 for a knock."""
    env = rlcard.make("gin-rummy")

    def play(deal: int, seat: int) -> Hand:
        players = {seat: player, 1 - seat: opponent}
        player.reset()
        opponent.reset()
        env.seed(deal)
        state, mover = env.reset()
        while not env.is_over():
            state, mover = env.step(players[mover].act(as_observation(state)))
        payoffs = env.get_payoffs()
        return Hand(payoffs, int(payoffs.argmax()) if payoffs.max() > 0 else None, len(env.game.actions))

    return referee("RLCard gin-rummy", play, (player.name, opponent.name), games, seed)
