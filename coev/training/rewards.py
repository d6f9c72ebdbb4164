"""What the learner is paid. Rewards shape training only: grades come from the game."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import ConfigDict, TypeAdapter, ValidationError, WrapValidator

from coev.games.base import DRAW, LOSS, OVER, WIN, Batch, Game
from coev.games.registry import built_in_games
from coev.support.arrays import Floats, Ints
from coev.support.errors import CoevError, unknown
from coev.support.settings import AnyCase, NonNegative, Number, Settings, explain, lower_keys


def _one_message(value: Any, validate: Callable[[Any], Any]) -> Any:
    try:
        return validate(value)
    except ValueError:
        raise ValueError(f'expected a number or "game", not {value!r}') from None


Payoff = Annotated[Number | Annotated[Literal["game"], AnyCase], WrapValidator(_one_message)]
_TERM = TypeAdapter[Any](Payoff | None)


class Reward(Settings):
    """The `reward` table of a config. A game's `win_kinds` and `potential_name` are further fields."""

    model_config = ConfigDict(extra="allow")

    scale: NonNegative = 1.0
    """Multiplies the rewards that the game itself pays."""
    win: Payoff = "game"
    """Paid for the last step of a win, in place of the game's reward. `"game"` keeps that reward."""
    loss: Payoff = "game"
    """The same for a loss."""
    draw: Payoff = "game"
    """The same for a draw."""
    step_penalty: NonNegative = 0.0
    """Taken at every step."""
    shaping: NonNegative = 0.0
    """The weight of the game's potential, taken as 0 at the end. It leaves best play as it is (Ng et al., 1999)."""


def _unpaid_terms(*games: Game | type[Game]) -> dict[str, Any]:
    terms: dict[str, Any] = {kind: None for game in games for kind in game.win_kinds}
    return terms | {game.potential_name: 0.0 for game in games if game.potential_name}


def with_game_terms(table: Any, game: Game | type[Game]) -> Any:
    """Every stored config lists the terms of the built-in games, paid or not, so this one does too."""
    if not isinstance(table, Mapping):
        return table
    unpaid, given = _unpaid_terms(*built_in_games().values(), game), lower_keys(table)
    for name in given.keys() & unpaid.keys():
        try:
            given[name] = (_TERM if unpaid[name] is None else TypeAdapter(NonNegative)).validate_python(given[name])
        except ValidationError as error:
            raise ValueError(f"reward.{name}: {explain(error)}") from None
    return unpaid | given


def check_reward(reward: Reward, game: Game | type[Game], name: str) -> None:
    """Raise a `CoevError` if it pays for something that `game`, which is called `name`, does not have."""

    def terms(one: Game | type[Game]) -> list[str]:
        return [*_unpaid_terms(one), *["shaping"] * bool(one.potential_name)]

    unpaid = _unpaid_terms(*built_in_games().values(), game) | {"shaping": 0.0}
    for term, value in {**(reward.model_extra or {}), "shaping": reward.shaping}.items():
        if term not in unpaid:
            raise CoevError(f"reward: {unknown('field', term, [*Reward.model_fields, *terms(game)])}")
        if value != unpaid[term] and term not in terms(game):
            others = " and ".join(other for other, one in built_in_games().items() if term in terms(one))
            raise CoevError(f"reward.{term} is for the games {others}, not {name}")


class Payer:
    """The arithmetic of a `Reward`, on numpy's arrays or, with torch's `where`, on tensors."""

    def __init__(self, reward: Reward, gamma: float, game: Game, where: Callable[..., Any] = np.where) -> None:
        self._reward, self._gamma, self._where = reward, gamma, where
        self._win_payoffs = {kind: pay for kind in game.win_kinds if (pay := getattr(reward, kind, None)) is not None}
        self._for_progress = getattr(reward, game.potential_name or "", 0.0)
        self.needs_potential = bool(self._for_progress or reward.shaping)

    def __call__(
        self, gained: Any, before: Any, now: Any, ended: Any, outcomes: Any, statistics: Callable[[], Any]
    ) -> Any:
        """For a step in which the game paid `gained`, and the potential went from `before` to `now`."""
        reward = self._reward
        rewards = from_game = reward.scale * gained
        endings = [(reward.win, outcomes == WIN), (reward.loss, outcomes == LOSS), (reward.draw, outcomes == DRAW)]
        found = statistics() if self._win_payoffs else {}
        for kind, payoff in self._win_payoffs.items():
            endings.append((payoff, (found[f"{kind}_rate"] > 0) & (outcomes == WIN)))
        for payoff, happened in endings:
            rewards = self._where(ended & happened, from_game if payoff == "game" else payoff, rewards)
        rewards = rewards - reward.step_penalty
        if self.needs_potential:
            rewards += self._for_progress * (now - before) + reward.shaping * (self._gamma * now * ~ended - before)
        return rewards


class RewardFunction:
    """Pays a seat for all that has happened in its game since it was last paid."""

    def __init__(
        self, reward: Reward, gamma: float, transform: Callable[[float], float] | None, game: Game, batch: Batch
    ) -> None:
        self._payer = Payer(reward, gamma, game)
        self._transform = transform
        self._batch = batch
        self._paid, self._potential = np.zeros((2, *batch.returns.shape))

    def reset(self, rows: Ints, seats: Ints) -> None:
        """Call at their first turn. What the game paid before it comes with the first step."""
        self._paid[rows, seats] = 0
        if self._payer.needs_potential:
            self._potential[rows, seats] = self._batch.potential(rows, seats)

    def __call__(self, rows: Ints, seats: Ints) -> Floats:
        batch, returns = self._batch, self._batch.returns[rows, seats]
        gained, self._paid[rows, seats] = returns - self._paid[rows, seats], returns
        ended = (batch.mover[rows] == OVER) & ~batch.cut_short(rows, seats)
        before = now = self._potential[rows, seats]
        if self._payer.needs_potential:
            now = self._potential[rows, seats] = batch.potential(rows, seats)

        def statistics() -> Mapping[str, Floats]:
            """A game has them only for the rows that are over."""
            tables = {}
            for name, found in batch.statistics(rows[ended], seats[ended]).items():
                tables[name] = np.zeros(len(rows))
                tables[name][ended] = found
            return tables

        rewards = self._payer(gained, before, now, ended, batch.outcomes[rows, seats], statistics)
        if self._transform:
            rewards = np.array([self._transform(value) for value in rewards.tolist()], float)
        if not np.isfinite(rewards).all():
            raise CoevError("a reward is not a finite number; check the game's rewards and any reward_transform")
        return rewards.astype(np.float32)
