"""The ladder's lower rungs: gold, with some of its moves made as carelessly as a beginner makes them."""

import numpy as np

from coev.agents.base import sample_actions
from coev.gin_rummy.engine.actions import DISCARD, DRAW_STOCK, KNOCK, TAKE_DISCARD
from coev.gin_rummy.engine.showdown import show
from coev.gin_rummy.engine.view import GinView
from coev.gin_rummy.experts.gold import GoldAgent, GoldOptions
from coev.support.arrays import Floats, Ints


class Novice(GoldAgent):
    """In a share `slips` of its moves, it overlooks the discard or sheds any loose card. It never misses a knock."""

    def __init__(self, name: str, slips: float) -> None:
        super().__init__(GoldOptions())
        self.name, self._slips = name, slips

    def decide(self, view: GinView) -> Ints:
        return sample_actions(view, self.policy(view))

    def policy(self, view: GinView) -> Floats:  # type: ignore[override]
        mask, careful = view.mask(), super().decide(view)
        policy = np.eye(mask.shape[1])[careful]
        for row, action in enumerate(careful):
            careless = [DRAW_STOCK] if action == TAKE_DISCARD else []
            if DISCARD <= action < KNOCK:
                careless = [DISCARD + card for card in show(int(view.sights["hand"][row])).unmelded]
            if legal := [move for move in careless if mask[row, move]]:
                policy[row] *= 1 - self._slips
                policy[row, legal] += self._slips / len(legal)
        return policy
