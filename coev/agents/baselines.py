"""OpenSpiel's tabular Q-learning and NFSP, trained by self-play on a small game, as agents to compare with."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from coev.agents.tabular import TabularAgent, small_game
from coev.games.base import Game
from coev.support.optional import require
from coev.support.threads import torch_threads


def train_q_learning(game: Game, episodes: int, seed: int) -> TabularAgent:
    """Exploration is OpenSpiel's default. The step is a tenth of its default, since a poker hand pays noisily."""
    module = require("open_spiel.python.algorithms.tabular_qlearner", "Q-learning")
    learners = [module.QLearner(seat, game.num_actions, step_size=0.01) for seat in range(game.num_seats)]
    _self_play(game, learners, episodes, seed)
    return _tabulate("q-learning", game, learners)


def train_nfsp(game: Game, episodes: int, seed: int) -> TabularAgent:
    """The average policy (Heinrich and Silver, 2016), with the settings of OpenSpiel's Leduc example.

    That example runs for 20 million episodes. Exploration here decays over the episodes given.
    """
    module = require("open_spiel.python.pytorch.nfsp", "NFSP")
    settings = {
        "hidden_layers_sizes": [128],
        "reservoir_buffer_capacity": 2_000_000,
        "replay_buffer_capacity": 200_000,
        "anticipatory_param": 0.1,
        "update_target_network_every": 19_200,
        "epsilon_start": 0.06,
        "epsilon_end": 0.001,
        "epsilon_decay_duration": episodes,
    }
    with torch_threads(1):
        learners = [
            module.NFSP(seat, game.observation_size, game.num_actions, seed=10 * seed + 5 * seat, **settings)
            for seat in range(game.num_seats)
        ]
        _self_play(game, learners, episodes, seed)
        with learners[0].temp_mode_as(module.MODE.AVERAGE_POLICY), learners[1].temp_mode_as(module.MODE.AVERAGE_POLICY):
            return _tabulate("nfsp", game, learners)


def _self_play(game: Game, learners: Sequence[Any], episodes: int, seed: int) -> None:
    env = require("open_spiel.python.rl_environment", "self-play").Environment(small_game(game, "self-play")[0].rules)
    env.seed(seed)
    np.random.seed(seed + 1)  # OpenSpiel's learners draw from the global generator.
    for _ in range(episodes):
        turn = env.reset()
        while not turn.last():
            turn = env.step([learners[turn.current_player()].step(turn).action])
        for learner in learners:
            learner.step(turn)


def _tabulate(name: str, game: Game, learners: Sequence[Any]) -> TabularAgent:
    environment, tree = require("open_spiel.python.rl_environment", name), small_game(game, name)[1]
    table = []
    for node in tree.decisions.values():
        seat = int(tree.mover[node])
        observations = {
            "info_state": tree.features[node].tolist(),
            "legal_actions": [np.flatnonzero(tree.masks[node]).tolist()] * game.num_seats,
            "current_player": seat,
        }
        turn = environment.TimeStep(observations, None, None, environment.StepType.MID)
        table.append(learners[seat].step(turn, is_evaluation=True).probs)
    return TabularAgent(name, game, np.array(table, float))
