"""Gradient descent for the learners that are coev's own."""

import torch
from torch import Tensor, nn

from coev.support.processes import Processes
from coev.training.settings import LearnerSettings
from coev.training.shared_steps import SharedSteps


class Descent:
    def __init__(self, network: nn.Module, settings: LearnerSettings, processes: Processes) -> None:
        self._network, self._settings, self._weights = network, settings, list(network.parameters())
        self.optimizer = torch.optim.AdamW(self._weights, eps=1e-5, weight_decay=settings.weight_decay, fused=True)
        self._shared = SharedSteps(self.optimizer, network, processes)

    def begin_update(self, progress: float) -> float:
        """Gives its learning rate."""
        rate = self.optimizer.param_groups[0]["lr"] = self._settings.rate_at(progress)
        self._network.train()
        return rate

    def step(self, loss: Tensor) -> None:
        self.optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self._weights, self._settings.max_grad_norm, foreach=True)
        self.optimizer.step()

    def end_update(self) -> None:
        self._shared.end_update()
        self._network.eval()
