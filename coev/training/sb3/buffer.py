"""stable-baselines3's rollout buffer, without its four copies of every observation."""

from collections.abc import Generator
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.buffers import RolloutBuffer
from stable_baselines3.common.type_aliases import RolloutBufferSamples

from coev.support.arrays import Floats


class LeanBuffer(RolloutBuffer):
    def reset(self) -> None:
        if not hasattr(self, "observations"):
            super().reset()
        self.pos, self.full = 0, False

    def add(self, obs: Floats, *others: Any) -> None:
        """The base class files all but the observation, which it would copy twice."""
        kept, self.observations = self.observations, np.empty((self.buffer_size, 0), np.float32)
        kept[self.pos] = obs
        super().add(np.empty(0), *others)
        self.observations = kept

    def get(self, batch_size: int | None = None) -> Generator[RolloutBufferSamples, None, None]:
        """TRPO asks for the whole rollout, with no size."""
        columns: Any = (self.observations, self.actions, self.values, self.log_probs, self.advantages, self.returns)
        flat = [torch.from_numpy(column).flatten(0, 1).to(self.device) for column in columns]
        order = torch.from_numpy(np.random.permutation(len(flat[0]))).to(self.device)
        for rows in order.split(batch_size or len(order)):
            yield RolloutBufferSamples(*(column.index_select(0, rows) for column in flat))
