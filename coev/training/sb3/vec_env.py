"""A batch of games as one stable-baselines3 VecEnv, in which the opponents are part of the environment."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env import VecEnv

from coev.agents.base import take_turn
from coev.agents.neural import NetworkAgent
from coev.curriculum.matchmaker import Matchmaker
from coev.curriculum.pool import Opponent
from coev.games.base import OVER, Batch
from coev.gin_rummy.features.privileged import secrets
from coev.support.arrays import Bools, Floats, Ints
from coev.support.errors import CoevError
from coev.support.seeds import Stream, choice_keys, deal_seeds
from coev.training.rewards import RewardFunction

_MAX_REDEALS = 1000


class CurriculumVecEnv(VecEnv):
    """A step is one decision by the learner, and then all moves up to its next one."""

    render_mode = None

    def __init__(
        self,
        batch: Batch,
        learner: NetworkAgent,
        matchmaker: Matchmaker,
        reward_function: Callable[[Batch, Ints], RewardFunction],
        seed: int,
    ) -> None:
        shape = learner.network.shape
        inputs = spaces.Box(-np.inf, np.inf, (shape.features + shape.choices + shape.secrets,), np.float32)
        super().__init__(len(batch.mover), inputs, spaces.Discrete(shape.choices))
        self.batch = batch
        self.seats = np.zeros(self.num_envs, np.int64)  # The learner's.
        self.deals = 0  # Started so far: the place in the training stream.
        self.games_without_a_move = 0  # Over before the learner's first turn, so they taught it nothing.
        self._game = learner.game
        self._architecture = learner.network.architecture
        self._encoder = learner.encoder
        self._matchmaker = matchmaker
        self._reward_function = reward_function(batch, self.seats)
        self._stream_seed = seed
        self._rows = np.arange(self.num_envs)
        self._opponents: list[Opponent] = []
        self._opponent_of = np.zeros(self.num_envs, np.int64)

    def reset(self) -> Floats:
        self._start_games(self._rows)
        return self._observe()

    def step_async(self, actions: Ints) -> None:
        self._actions = self._encoded.actions(actions)

    def step_wait(self) -> tuple[Floats, Floats, Bools, list[dict[str, Any]]]:
        self.batch.step(self._rows, self._actions)
        self._let_opponents_move(self._rows)
        rewards = self._reward_function.pay()
        dones = self.batch.mover == OVER
        finished = np.flatnonzero(dones)
        infos = self._truncation_infos(finished[self.batch.cut_short(finished, self.seats[finished])])
        self._report(finished)
        self._start_games(finished)
        return self._observe(), rewards, dones, infos

    def _observe(self) -> Floats:
        # A new array each time: stable-baselines3 still holds the last one.
        self._encoded = self._encoder.encode(self.batch.view(self._rows))
        return self._with_secrets(self._encoded.inputs, self._rows)

    def _with_secrets(self, inputs: Floats, rows: Ints) -> Floats:
        if not self._architecture.privileged_critic:
            return inputs
        return np.concatenate([inputs, secrets(self._architecture, self.batch, rows, self.seats[rows])], axis=1)

    def _truncation_infos(self, rows: Ints) -> list[dict[str, Any]]:
        """These keys make stable-baselines3 add the value of the position that was cut short."""
        infos: list[dict[str, Any]] = [{}] * self.num_envs
        if len(rows):
            last_inputs = self._encoder.encode(self.batch.view(rows, self.seats[rows])).inputs
            for row, inputs in zip(rows, self._with_secrets(last_inputs, rows), strict=True):
                infos[row] = {"terminal_observation": inputs, "TimeLimit.truncated": True}
        return infos

    def _start_games(self, rows: Ints) -> None:
        waiting = rows
        for _ in range(_MAX_REDEALS):
            if not len(waiting):
                self._reward_function.open_accounts(rows)
                return
            deals = np.arange(self.deals, self.deals + len(waiting))
            self.deals += len(waiting)
            self.seats[waiting] = deals % self._game.num_seats
            self._seat_opponents(waiting)
            seed = self._stream_seed
            self.batch.reset(
                waiting, deal_seeds(Stream.TRAINING, seed, deals), choice_keys(Stream.TRAINING, seed, deals)
            )
            self._let_opponents_move(waiting)
            waiting = waiting[self.batch.mover[waiting] == OVER]
            self.games_without_a_move += len(waiting)
            self._report(waiting)
        raise CoevError(f"{_MAX_REDEALS} games in a row ended before the learner could move")

    def _seat_opponents(self, rows: Ints) -> None:
        if self._opponents:  # Let go of the snapshots that no game still uses.
            in_use, self._opponent_of = np.unique(self._opponent_of, return_inverse=True)
            self._opponents = [self._opponents[index] for index in in_use]
        numbers = {opponent: number for number, opponent in enumerate(self._opponents)}
        self._opponent_of[rows] = [numbers.setdefault(pick, len(numbers)) for pick in self._matchmaker.pick(len(rows))]
        self._opponents = list(numbers)

    def _by_opponent(self, rows: Ints) -> Iterator[tuple[Opponent, Ints]]:
        numbers = self._opponent_of[rows]
        for number in np.flatnonzero(np.bincount(numbers)):
            yield self._opponents[number], rows[numbers == number]

    def _let_opponents_move(self, rows: Ints) -> None:
        while True:
            movers = self.batch.mover[rows]
            rows = rows[(movers != OVER) & (movers != self.seats[rows])]
            if not len(rows):
                return
            for opponent, its_rows in self._by_opponent(rows):
                take_turn(opponent.agent, self.batch, its_rows)

    def _report(self, finished: Ints) -> None:
        for opponent, rows in self._by_opponent(finished):
            self._matchmaker.hear(opponent, self.batch.outcomes[rows, self.seats[rows]])

    def close(self) -> None:
        self.batch.close()

    # The rest of the VecEnv interface reaches into separate envs, and here there are none.

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        setattr(self, attr_name, value)

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> list[Any]:
        raise NotImplementedError("a batch of games has no separate envs to call")

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]
