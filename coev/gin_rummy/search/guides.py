"""A trained network as a guide to search: its policy as the prior, or its critic as the judge of leaves."""

from collections.abc import Mapping
from typing import cast

import numpy as np
import torch
from scipy.interpolate import RegularGridInterpolator

from coev.agents.neural import NetworkAgent
from coev.games.base import OVER
from coev.gin_rummy.engine.batch import GinBatch
from coev.gin_rummy.engine.view import GinView
from coev.gin_rummy.features.history import HORIZON
from coev.gin_rummy.game import MATCH_PAY, GinRummy
from coev.gin_rummy.search.deals import Dealer
from coev.gin_rummy.search.inference import InferringDealer
from coev.support.arrays import Floats, Ints, Records
from coev.support.errors import CoevError
from coev.support.seeds import draws

_PLAIN_PAY = {"knock": None, "gin": None, "step_penalty": 0, "deadwood": 0}
_PAYOFFS = {"win": (1, -1, 0), "return": ("game", "game", "game")}
_POINTS_TO_A_MATCH = 120  # About what a match that is won is worth, at the rate that points count when level.
_NEEDS, _DEALS = (1, 5, 10, 20, 25, 30, 40, 55, 70, 85, HORIZON), 48


def _check_reads_one_position(agent: NetworkAgent) -> None:
    if agent.network.recurrent:
        raise CoevError(f"{agent.name} has a memory, and imagined positions come with none; use another network")


class NetworkPrior:
    def __init__(self, agent: NetworkAgent) -> None:
        _check_reads_one_position(agent)
        self.agent = agent

    def __call__(self, view: GinView) -> Floats:
        return self.agent.probabilities(view)

    def inferring(self, dealer: Dealer, view: GinView, seed: np.uint64) -> InferringDealer:
        return InferringDealer(dealer, view, self.agent, seed)


class NetworkValue:
    """Values are in the units of `goal`: wins, or the game's returns."""

    def __init__(self, agent: NetworkAgent, goal: str) -> None:
        _check_reads_one_position(agent)
        config = agent.training.get("config", {})
        reward = config.get("reward")
        if not isinstance(reward, Mapping):
            raise CoevError(f"{agent.name} does not record the reward that its critic was trained on")
        self.for_matches = "match_to" in agent.trained_rules
        payoffs, scale = tuple(reward.get(outcome) for outcome in ("win", "loss", "draw")), reward.get("scale")
        if self.for_matches:
            reads_score = (
                agent.network.architecture.features == "history" and agent.trained_rules["match_to"] == HORIZON
            )
            suits = goal == "return" and reads_score and (payoffs, scale) == ((MATCH_PAY, -MATCH_PAY, 0), 0)
        else:
            suits = payoffs == _PAYOFFS[goal] and (scale or goal == "win")
        if (
            not suits
            or any(reward.get(name) != plain for name, plain in _PLAIN_PAY.items())
            or config.get("reward_transform")
            or config.get("gamma") != 1
        ):
            pay = "win = 1, loss = -1 and draw = 0 in lone hands" if goal == "win" else "the game's own rewards"
            raise CoevError(
                f"the critic of {agent.name} does not predict goal={goal}; that takes training with gamma = 1 "
                f"on {pay}, and nothing else but shaping"
            )
        self.agent = agent
        self._shaping = reward["shaping"]
        self._scale = MATCH_PAY / _POINTS_TO_A_MATCH if self.for_matches else 1 if goal == "win" else scale
        if self.for_matches:
            self._between_hands = self._worth_of_scores()

    @torch.no_grad()
    def __call__(self, hands: Records, rules: Records) -> Floats:
        """The worth of each hand to the seat that is to move. A privileged critic sees the cards imagined in it."""
        batch, rows = GinBatch(self.agent.game, rules, len(hands)), np.arange(len(hands))
        batch.hands[:] = hands
        # The shaping rests on the lead, so the scores must be those that the critic thinks it sees.
        batch.hands["scores"], batch.hands["target"] = (HORIZON - _needs(hands)) * self.for_matches, HORIZON
        inputs = self.agent.encoder.encode(batch.view(rows)).inputs
        if self.agent.network.privileged:
            inputs = np.hstack([inputs, self.agent.encoder.privileged(batch, rows, batch.mover)])
        shaped = self.agent.network.values(self.agent.network.tensor(inputs)).cpu().numpy()[:, 0]
        # Shaping pays back all the deadwood now in hand before the game ends, and the critic expects that too.
        return (shaped + self._shaping * batch.potential(rows, batch.mover)) / self._scale

    def in_match(self, hands: Records, rules: Records, seat: int) -> Floats:
        """For a critic of matches, which judges finished hands too. `seat` is to move in the others."""
        values, over = np.empty(len(hands)), hands["mover"] == OVER
        needs = (_needs(hands[over]) - np.maximum(hands["returns"][over], 0))[:, [seat, 1 - seat]]
        ended = _POINTS_TO_A_MATCH * np.sign(needs[:, 1] - needs[:, 0])
        values[over] = np.where(needs.min(axis=1) <= 0, ended, self._between_hands(needs.clip(1)))
        if not over.all():
            values[~over] = self(hands[~over], rules)
        return values

    def _worth_of_scores(self) -> RegularGridInterpolator:
        """Before a deal, by the points that each seat needs: the critic's mean over the same few deals."""
        game, needs = cast(GinRummy, self.agent.game), np.stack(np.meshgrid(_NEEDS, _NEEDS, indexing="ij"), axis=2)
        batch, rows = game.hands(_DEALS), np.arange(_DEALS)
        batch.reset(rows, draws(0, rows), draws(1, rows))
        batch.redeal(rows, 1)
        hands = np.tile(batch.hands, len(_NEEDS) ** 2)
        hands["scores"], hands["target"] = (HORIZON - needs).reshape(-1, 2).repeat(_DEALS, axis=0), HORIZON
        leading = self(hands, game.compiled_rules).reshape(*needs.shape[:2], _DEALS).mean(axis=2)
        return RegularGridInterpolator((_NEEDS, _NEEDS), (leading - leading.T) / 2)  # Either seat may lead.


def _needs(hands: Records) -> Ints:
    """(hands, seats): the points to go, as the features show them."""
    targets = hands["target"][:, None]
    return np.where(targets > 0, np.minimum(targets - hands["scores"], HORIZON), HORIZON)
