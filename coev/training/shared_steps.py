"""Keeps every process's copy of a network the same, whatever algorithm trains it."""

import torch
from torch import nn

from coev.support.processes import Processes


class SharedSteps:
    """Each step of `optimizer` takes the mean of the processes' gradients, as each has clipped its own.

    Torch's DistributedDataParallel needs one forward pass through itself for each backward pass, and neither
    stable-baselines3 nor a user's loss goes through it.
    """

    def __init__(self, optimizer: torch.optim.Optimizer, network: nn.Module, processes: Processes) -> None:
        self._optimizer, self._network, self._processes = optimizer, network, processes
        self._catching_up = False
        if processes.count > 1:
            optimizer.register_step_pre_hook(self._before_step)

    def end_update(self) -> None:
        """Take the steps that others still make, as when a limit on the KL ended this one's update first."""
        if self._processes.count == 1:
            return
        self._catching_up = True
        while self._pool_gradients():
            self._optimizer.step()
        self._catching_up = False
        self._average_weights()

    def _before_step(self, *_: object) -> None:
        if not self._catching_up:
            self._pool_gradients()

    @torch.no_grad()
    def _pool_gradients(self) -> bool:
        """Whether any process is making a step. Weights for which none has a gradient are left with none."""
        weights = [weight for group in self._optimizer.param_groups for weight in group["params"]]
        grads = [None if self._catching_up else weight.grad for weight in weights]
        flags = weights[0].new_tensor([*(grad is not None for grad in grads), not self._catching_up])
        parts = [torch.zeros_like(w) if grad is None else grad for w, grad in zip(weights, grads, strict=True)]
        pooled = torch.cat([*(part.flatten() for part in parts), flags])
        self._processes.add_up(pooled)
        *used, stepping = pooled[-len(flags) :].tolist()
        means = pooled[: -len(flags)].div_(max(stepping, 1)).split([weight.numel() for weight in weights])
        for weight, part, mean, is_used in zip(weights, parts, means, used, strict=True):
            weight.grad = part.copy_(mean.view_as(part)) if is_used else None
        return bool(stepping)

    @torch.no_grad()
    def _average_weights(self) -> None:
        """For all that moves without the optimiser: TRPO's actor, a batch norm's statistics, another CPU's rounding."""
        tensors = [one for one in (*self._network.parameters(), *self._network.buffers()) if one.is_floating_point()]
        # In double precision the mean of equal numbers is exact.
        means = self._processes.average(torch.cat([one.flatten() for one in tensors]).double())
        for tensor, mean in zip(tensors, means.split([one.numel() for one in tensors]), strict=True):
            tensor.copy_(mean.view_as(tensor))


def copy_from_leader(network: nn.Module, processes: Processes) -> None:
    if processes.count > 1:
        network.load_state_dict(processes.from_leader({name: one.cpu() for name, one in network.state_dict().items()}))
