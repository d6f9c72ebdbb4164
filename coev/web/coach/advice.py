"""What ace would do in the player's place. It is given the player's view, and nothing else."""

from collections import defaultdict

import numpy as np

from coev.agents.neural import NetworkAgent
from coev.gin_rummy.belief.model import load_belief
from coev.gin_rummy.engine.cards import card_ids
from coev.gin_rummy.engine.view import GinView
from coev.web.messages import Json, choice


class Adviser:
    def __init__(self, ace: NetworkAgent) -> None:
        self._ace = ace
        self._belief = load_belief(ace.game)

    def advise(self, view: GinView) -> Json:
        sight = view.sights[0]
        return {
            "moves": ranked(self._ace, view),
            "belief": [round(chance, 3) for chance in self._belief.probabilities(view)[0].tolist()],
            "held": card_ids(int(sight["hand"])),
            "discarded": card_ids(int(sight["pile"])),
            "taken": card_ids(int(sight["rival_shown"])),
        }


def ranked(ace: NetworkAgent, view: GinView) -> list[Json]:
    """The legal moves: first the one that ace plays, then the rest by the chance that its policy gives them."""
    policy, legal = ace.probabilities(view)[0], np.flatnonzero(view.mask()[0])
    moves: dict[int, Json] = {}
    probabilities: dict[int, float] = defaultdict(float)
    for action in legal[np.argsort(-policy[legal], kind="stable")].tolist():
        move = choice(view, action)
        moves[move["action"]] = move
        probabilities[move["action"]] += float(policy[action])  # There are several ways to say gin.
    return [move | {"chance": probabilities[action]} for action, move in moves.items()]
