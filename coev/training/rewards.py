"""What the learner is paid. Rewards shape training only: grades come from the game."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, cast

import numpy as np
from pydantic import WrapValidator

from coev.games.base import DRAW, LOSS, OVER, WIN, Batch
from coev.gin_rummy.engine.batch import GinBatch
from coev.support.arrays import Floats, Ints
from coev.support.errors import CoevError
from coev.support.settings import AnyCase, NonNegative, Number, Positive, Settings


def _one_message(value: Any, validate: Callable[[Any], Any]) -> Any:
    try:
        return validate(value)
    except ValueError:
        raise ValueError(f'expected a number or "game", not {value!r}') from None


Payoff = Annotated[Number | Annotated[Literal["game"], AnyCase], WrapValidator(_one_message)]
GIN_ONLY = ("knock", "gin", "deadwood", "shaping")


class Reward(Settings):
    scale: Positive = 1.0
    """Multiplies the rewards that the game itself pays."""
    win: Payoff = "game"
    """Paid for the last step in place of the game's reward. So are `loss` and `draw`."""
    loss: Payoff = "game"
    draw: Payoff = "game"
    knock: Payoff | None = None
    """Paid in place of `win` for a win by knocking. `gin` is the same for a gin."""
    gin: Payoff | None = None
    step_penalty: NonNegative = 0.0
    deadwood: NonNegative = 0.0
    """Paid for each point by which deadwood falls. This changes which play is best."""
    shaping: NonNegative = 0.0
    """The weight of a potential, -deadwood, that is 0 at the end. This does not (Ng et al., 1999)."""


class RewardFunction:
    """Pays the learner of each row for all that has happened since it was last paid."""

    def __init__(
        self,
        reward: Reward,
        gamma: float,
        transform: Callable[[float], float] | None,
        batch: Batch,
        seats: Ints,
    ) -> None:
        self._reward = reward
        self._gamma = gamma
        self._transform = transform
        self._batch = batch
        self._seats = seats
        self._rows = np.arange(len(seats))
        self._paid: Floats = np.zeros(len(seats))
        self._deadwood = np.zeros(len(seats))
        self._follows_deadwood = bool(reward.deadwood or reward.shaping)

    def open_accounts(self, rows: Ints) -> None:
        """Call at the learner's first turn. What the game paid before it comes with the first step."""
        self._paid[rows] = 0
        if self._follows_deadwood:
            self._deadwood[rows] = cast(GinBatch, self._batch).deadwood(rows, self._seats[rows])

    def pay(self) -> Floats:
        reward, batch = self._reward, self._batch
        returns = batch.returns[self._rows, self._seats]
        rewards = reward.scale * (returns - self._paid)
        self._paid = returns
        ended = (batch.mover == OVER) & ~batch.cut_short(self._rows, self._seats)
        self._replace_payoffs(rewards, np.flatnonzero(ended))
        rewards -= reward.step_penalty
        if self._follows_deadwood:
            before, now = self._deadwood, cast(GinBatch, batch).deadwood(self._rows, self._seats)
            rewards += reward.deadwood * (before - now) + reward.shaping * (before - self._gamma * now * ~ended)
            self._deadwood = now.astype(float)
        if self._transform:
            rewards = np.array([self._transform(value) for value in rewards.tolist()], float)
        if not np.isfinite(rewards).all():
            raise CoevError("a reward is not a finite number; check the game's rewards and any reward_transform")
        return rewards.astype(np.float32)

    def _replace_payoffs(self, rewards: Floats, rows: Ints) -> None:
        reward, seats = self._reward, self._seats[rows]
        outcomes, from_game = self._batch.outcomes[rows, seats], rewards[rows]
        endings = [
            (reward.win, outcomes == WIN),
            (reward.loss, outcomes == LOSS),
            (reward.draw, outcomes == DRAW),
        ]
        for payoff, tally in ((reward.knock, "knock_rate"), (reward.gin, "gin_rate")):
            if payoff is not None:
                endings.append((payoff, (self._batch.statistics(rows, seats)[tally] > 0) & (outcomes == WIN)))
        for payoff, happened in endings:
            rewards[rows[happened]] = from_game[happened] if payoff == "game" else payoff
