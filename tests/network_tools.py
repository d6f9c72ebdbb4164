import numpy as np
import torch

from coev import load_game
from coev.agents.neural import NetworkAgent
from coev.networks.architecture import architecture_for
from coev.networks.building import build_network


def new_agent(game, embedding_widths=(), **network):
    """Untrained, with weights large enough that it tells its moves apart."""
    torch.manual_seed(0)
    rules = load_game(game)
    built = build_network(architecture_for(network, rules), rules, embedding_widths)
    with torch.no_grad():
        for weights in built.parameters():
            weights += 0.1 * torch.randn_like(weights)
    return NetworkAgent("new", built, rules)


def random_play(game, games, turns):
    """The view at each turn of that many games, less those that have ended."""
    batch, rows, random = game.batch(games), np.arange(games), np.random.default_rng(0)
    batch.reset(rows, rows.astype(np.uint64), rows.astype(np.uint64) + 1)
    for _ in range(turns):
        if not len(rows := rows[batch.mover[rows] >= 0]):
            return
        yield (view := batch.view(rows))
        batch.step(rows, (random.random((len(rows), game.num_actions)) * view.mask()).argmax(axis=1))


def gin_inputs(agent):
    """Positions from the start of a hand to late in it."""
    return torch.from_numpy(
        np.concatenate([agent.encoder.encode(view).inputs for view in random_play(agent.game, 8, 60)])
    )
