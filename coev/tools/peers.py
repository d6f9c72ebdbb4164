"""OpenSpiel's own learners, trained by self-play on a small game, as agents to compare with.

Each begins with the settings of OpenSpiel's example for it, and `changes` are laid over those.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from coev.agents.tabular import TabularAgent, listed
from coev.games.base import Game
from coev.support.optional import require


class Peer(ABC):
    name: str

    def __init__(self, game: Game, seed: int) -> None:
        self._game, self._tree = listed(game, self.name)
        self._positions = self._tree.view(self._game, self._tree.states.nodes)
        np.random.seed(seed + 1)  # OpenSpiel's learners draw from the global generators.
        torch.manual_seed(seed)

    @abstractmethod
    def advance(self) -> None:
        """One episode, or one iteration."""

    def finish(self) -> None:  # noqa: B027 (most have their policy at hand)
        """The training that must come before `agent`."""

    @abstractmethod
    def agent(self) -> TabularAgent: ...


class _OneForEachSeat(Peer):
    _learners: Sequence[Any]

    def __init__(self, game: Game, seed: int) -> None:
        super().__init__(game, seed)
        self._module = require("open_spiel.python.rl_environment", self.name)
        self._env = self._module.Environment(self._game.rules)
        self._env.seed(seed)

    def advance(self) -> None:
        turn = self._env.reset()
        while not turn.last():
            turn = self._env.step([self._learners[turn.current_player()].step(turn).action])
        for learner in self._learners:
            learner.step(turn)

    def agent(self) -> TabularAgent:
        view, table, seats = self._positions, [], self._game.num_seats
        for seat, features, mask in zip(view.seats.tolist(), view.observation(), view.mask(), strict=True):
            observations = {
                "info_state": [features.tolist()] * seats,
                "legal_actions": [np.flatnonzero(mask).tolist()] * seats,
                "current_player": seat,
            }
            turn = self._module.TimeStep(observations, None, None, self._module.StepType.MID)
            table.append(self._learners[seat].step(turn, is_evaluation=True).probs)
        return TabularAgent(self.name, self._game, np.array(table, float))


class QLearning(_OneForEachSeat):
    """The step is a tenth of OpenSpiel's default, since a poker hand pays noisily."""

    name = "q-learning"

    def __init__(self, game: Game, seed: int) -> None:
        super().__init__(game, seed)
        module = require("open_spiel.python.algorithms.tabular_qlearner", self.name)
        self._learners = [module.QLearner(seat, game.num_actions, step_size=0.01) for seat in range(game.num_seats)]


class Nfsp(_OneForEachSeat):
    """Its average policy (Heinrich and Silver, 2016)."""

    name = "nfsp"

    def __init__(self, game: Game, seed: int, **changes: Any) -> None:
        super().__init__(game, seed)
        module = require("open_spiel.python.pytorch.nfsp", self.name)
        settings = {
            "hidden_layers_sizes": [128],
            "reservoir_buffer_capacity": 2_000_000,
            "replay_buffer_capacity": 200_000,
            "anticipatory_param": 0.1,
            "update_target_network_every": 19_200,
            "epsilon_start": 0.06,
            "epsilon_end": 0.001,
            "epsilon_decay_duration": 20_000_000,
        } | changes
        self._average = module.MODE.AVERAGE_POLICY
        self._learners = [
            module.NFSP(seat, game.observation_size, game.num_actions, seed=10 * seed + 5 * seat, **settings)
            for seat in range(game.num_seats)
        ]
        np.random.seed(seed + 1)  # Each learner has seeded it anew.

    def agent(self) -> TabularAgent:
        with self._learners[0].temp_mode_as(self._average), self._learners[1].temp_mode_as(self._average):
            return super().agent()


class PolicyGradient(_OneForEachSeat):
    """The actor-critics of Srinivasan et al. (2018)."""

    name = "policy-gradient"

    def __init__(self, game: Game, seed: int, **changes: Any) -> None:
        super().__init__(game, seed)
        module = require("open_spiel.python.pytorch.policy_gradient", self.name)
        self._learners = [
            module.PolicyGradient(seat, game.observation_size, game.num_actions, **{"loss_str": "rpg"} | changes)
            for seat in range(game.num_seats)
        ]


class DeepCfr(Peer):
    """Brown et al. (2019)."""

    name = "deep-cfr"

    def __init__(self, game: Game, seed: int, **changes: Any) -> None:
        super().__init__(game, seed)
        settings = {
            "policy_network_layers": (64,),
            "advantage_network_layers": (64,),
            "num_traversals": 375,
            "learning_rate": 1e-3,
            "batch_size_advantage": 256,
            "batch_size_strategy": 256,
            "memory_capacity": 100_000,
            "policy_network_train_steps": 2500,
            "advantage_network_train_steps": 375,
        } | changes
        module = require("open_spiel.python.pytorch.deep_cfr", self.name)
        self._solver = module.DeepCFRSolver(self._game.rules, num_iterations=1, seed=10 * seed, **settings)
        # `solve` would fit the average policy after every iteration, and it is needed only at the end.
        self._fit_average, self._solver._learn_strategy_network = self._solver._learn_strategy_network, lambda: None

    def advance(self) -> None:
        self._solver.solve()

    def finish(self) -> None:
        self._solver._reinitialize_policy_network()
        self._fit_average()

    def agent(self) -> TabularAgent:
        with torch.no_grad():
            table = self._solver._policy_network(torch.from_numpy(self._positions.observation())).double().numpy()
        table = (table + 1e-30) * self._positions.mask()
        return TabularAgent(self.name, self._game, table / table.sum(axis=1, keepdims=True))
