"""What a stored network makes of some fixed positions. It changes if a feature or a layer changes its meaning."""

import numpy as np
import torch

from coev import load_agent
from coev.agents.base import take_turn


def fingerprint(checkpoint, game):
    agent, rows = load_agent(checkpoint, game), np.arange(3)
    batch, network = agent.game.batch(3), agent.network
    batch.reset(rows, rows.astype(np.uint64), rows.astype(np.uint64))
    for _ in range(5):
        take_turn(load_agent("random", game), batch, rows)
    inputs = torch.from_numpy(agent.encoder.encode(batch.view(rows)).inputs)
    if network.recurrent:
        blank = torch.zeros(1, 3, network.architecture.hidden[-1])
        logits = network.logits_from(inputs[:, None], (blank, blank))[0]
    else:
        logits = network.logits(inputs)
    return logits[logits > -1e6].tolist()
