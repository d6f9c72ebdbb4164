"""Compiles a run's kernels before its clock starts."""

import numpy as np

from coev.agents.neural import NetworkAgent
from coev.agents.uniform import RandomAgent
from coev.arena.contest import ContestSettings, contest
from coev.networks.compiled.categorical import log_prob_and_entropy, sample
from coev.networks.compiled.stack import FEWEST_ROWS
from coev.support.seeds import Stream


def compile_kernels(agent: NetworkAgent, rank: int) -> None:
    """It changes no weights. Processes start at opposite ends, so each finds the other's half in the cache."""
    for warm in (_warm_network, _warm_game) if rank % 2 else (_warm_game, _warm_network):
        warm(agent)


def _warm_game(agent: NetworkAgent) -> None:
    if agent.game.batch_size > 1024:  # Only a compiled game is played in such numbers, and only it has kernels.
        contest(agent.game, agent, RandomAgent(), ContestSettings(games=2), Stream.SELECTION)


def _warm_network(agent: NetworkAgent) -> None:
    if (network := agent.network).runs_on_kernels:
        inputs = network.tensor(np.ones((FEWEST_ROWS, sum(network.shape[:3])), np.float32))
        logits = network.logits(inputs)
        choices, _ = sample(logits.detach(), compiled=True)
        log_probs, entropies = log_prob_and_entropy(logits, choices, compiled=True)
        (log_probs + entropies + network.values(inputs)[:, 0]).sum().backward()
        network.zero_grad()
