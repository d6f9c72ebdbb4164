"""What a privileged critic sees in training, and no agent ever does: the other seats' observations."""

import numpy as np

from coev.envs.base import Batch, Game
from coev.envs.gin_rummy.batch import GinBatch
from coev.envs.gin_rummy.game import GinRummy
from coev.support.arrays import Floats, Ints


def secrets_size(game: Game) -> int:
    return (game.num_seats - 1) * game.observation_size + isinstance(game, GinRummy)


def secrets(game: Game, batch: Batch, rows: Ints, seats: Ints) -> Floats:
    """(rows, secrets_size). In Gin Rummy the rival's deadwood is added, which is hard to read off planes."""
    others = [(seats + offset) % game.num_seats for offset in range(1, game.num_seats)]
    parts = [batch.view(rows, other).observation() for other in others]
    if isinstance(batch, GinBatch):
        parts.append(batch.deadwood(rows, others[0])[:, None] / 10)
    return np.concatenate(parts, axis=1, dtype=np.float32)
