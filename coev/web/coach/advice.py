"""What ace would do in the player's place. It is given the player's view, and nothing else."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from coev.agents.neural import NetworkAgent
from coev.gin_rummy.belief.model import load_belief
from coev.gin_rummy.engine.cards import card_ids
from coev.gin_rummy.engine.view import GinView
from coev.support.arrays import Floats
from coev.web.messages import Json, choice


class Adviser:
    def __init__(self, ace: NetworkAgent) -> None:
        self._ace = ace
        self._belief = load_belief(ace.game)

    def readings(self, view: GinView) -> Iterable[tuple[Floats, Floats]]:
        """For each row, ace's policy and the belief."""
        return zip(self._ace.probabilities(view), self._belief.probabilities(view), strict=True)


def advice(view: GinView, policy: Floats, belief: Floats) -> Json:
    sight = view.sights[0]
    return {
        "moves": ranked(view, policy),
        "belief": belief.astype(float).round(3).tolist(),
        "held": card_ids(int(sight["hand"])),
        "discarded": card_ids(int(sight["pile"])),
        "taken": card_ids(int(sight["rival_shown"])),
    }


def ranked(view: GinView, policy: Floats) -> list[Json]:
    """The legal moves: first the one that ace plays, then the rest by the chance that its policy gives them."""
    legal = np.flatnonzero(view.mask()[0])
    moves: dict[int, Json] = {}
    probabilities: dict[int, float] = defaultdict(float)
    for action in legal[np.argsort(-policy[legal], kind="stable")].tolist():
        move = choice(view, action)
        moves[move["action"]] = move
        probabilities[move["action"]] += float(policy[action])  # There are several ways to say gin.
    return [move | {"chance": probabilities[action]} for action, move in moves.items()]
