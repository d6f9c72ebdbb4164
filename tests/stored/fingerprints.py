"""What a stored network makes of some fixed positions. It changes if a feature or a layer changes its meaning."""

from pathlib import Path

import numpy as np
import torch

from coev import load_agent
from coev.agents.base import take_turn
from coev.games.registry import load_game
from coev.gin_rummy.belief.model import load_belief


def fingerprint(checkpoint, game):
    agent = load_agent(checkpoint, game)
    inputs, network = torch.from_numpy(agent.encoder.encode(_positions(game)).inputs), agent.network
    if network.recurrent:
        blank = torch.zeros(1, 3, network.architecture.hidden[-1])
        logits = network.logits_from(inputs[:, None], (blank, blank))[0]
    else:
        logits = network.logits(inputs)
    return logits[logits > -1e6].tolist()


def belief_fingerprint(file):
    return load_belief(load_game("gin"), Path(file)).probabilities(_positions("gin")).ravel().tolist()


def _positions(game):
    batch, rows = load_game(game).batch(3), np.arange(3)
    batch.reset(rows, rows.astype(np.uint64), rows.astype(np.uint64))
    for _ in range(5):
        take_turn(load_agent("random", game), batch, rows)
    return batch.view(rows)
