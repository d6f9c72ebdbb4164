"""A researcher's own file."""

from pathlib import Path

import torch
from sb3_contrib import TRPO
from stable_baselines3 import PPO
from torch import nn


class Net(nn.Module):
    """It has all that coev's own networks lack: dropout, running statistics, and an actor's layer called `value`."""

    def __init__(self, observation_size, num_actions, width=16):
        super().__init__()
        self.value_projection = nn.Sequential(
            nn.Linear(observation_size, width), nn.BatchNorm1d(width), nn.Dropout(0.1)
        )
        self.pi, self.v = nn.Linear(width, num_actions), nn.LazyLinear(1)
        self.register_buffer("scale", torch.tensor(0.5), persistent=False)

    def forward(self, observations):
        hidden = self.value_projection(observations.view(len(observations), -1)).relu()
        return self.pi(hidden) * self.scale, self.v(hidden)[:, 0]


def pull(batch):
    """Toward the top left corner."""
    return -5 * (batch.log_probs[:, 0] * batch.mask[:, 0]).mean()


def newest(snapshots):
    return [float(snapshot is snapshots[-1]) for snapshot in snapshots]


class Counting(PPO):
    def __init__(self, *args, stride=1, **kwargs):
        super().__init__(*args, **kwargs)
        self.stride, self.count = stride, 0

    def train(self):
        super().train()
        self.count += self.stride
        self.logger.record("train/count", self.count)
        self.logger.record("train/remaining", self._current_progress_remaining)

    def state_dict(self):
        return {"count": self.count}

    def load_state_dict(self, state):
        self.count = state["count"]


class SameTRPO(TRPO):
    pass


def die_once(update):
    """As a scheduler would, with no chance to save."""
    import os
    import signal

    if update.steps == 768 and not Path("died").exists():
        Path("died").touch()
        os.kill(os.getpid(), signal.SIGKILL)
