"""What ace would do in the player's place. It is given the player's view, and nothing else."""

from collections import defaultdict

import numpy as np

from coev.agents.neural import NetworkAgent
from coev.gin_rummy.belief.model import load_belief
from coev.gin_rummy.engine.cards import card_ids
from coev.gin_rummy.engine.view import GinView
from coev.web.hand import Hand
from coev.web.messages import PLAYER, Json, choice, scene


class Coach:
    def __init__(self, ace: NetworkAgent) -> None:
        self._ace = ace
        self._belief = load_belief(ace.game)

    def advise(self, view: GinView) -> Json:
        sight = view.sights[0]
        return {
            "moves": self._ranked(view),
            "belief": [round(chance, 3) for chance in self._belief.probabilities(view)[0].tolist()],
            "held": card_ids(int(sight["hand"])),
            "discarded": card_ids(int(sight["pile"])),
            "taken": card_ids(int(sight["rival_shown"])),
        }

    def review(self, finished: Hand, judged: bool) -> list[Json]:
        """The scene before each move and after the last. If `judged`, the player's choices have a verdict."""
        hand, frames = Hand(finished.game, finished.seed, finished.scores), []
        for move in finished.moves:
            verdict = self._verdict(hand.view(PLAYER), move.decision.action) if judged and move.seat == PLAYER else None
            frames.append({"scene": scene(hand, open_hands=True), "verdict": verdict})
            hand.play(move.decision)
        return [*frames, {"scene": scene(hand, open_hands=True), "verdict": None}]

    def _verdict(self, view: GinView, action: int) -> Json | None:
        ranked, played = self._ranked(view), choice(view, action)["action"]
        if len(ranked) == 1:
            return None
        yours = next(move for move in ranked if move["action"] == played)
        return {"yours": yours, "best": ranked[0], "differs": yours is not ranked[0]}

    def _ranked(self, view: GinView) -> list[Json]:
        """The legal moves: first the one that ace plays, then the rest by the chance that its policy gives them."""
        policy, legal = self._ace.probabilities(view)[0], np.flatnonzero(view.mask()[0])
        moves: dict[int, Json] = {}
        probabilities: dict[int, float] = defaultdict(float)
        for action in legal[np.argsort(-policy[legal], kind="stable")].tolist():
            move = choice(view, action)
            moves[move["action"]] = move
            probabilities[move["action"]] += float(policy[action])  # There are several ways to say gin.
        return [move | {"chance": probabilities[action]} for action, move in moves.items()]
