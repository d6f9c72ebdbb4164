"""What coev adds to sb3-contrib's TRPO, or to a user's subclass of it."""

from typing import Any

import torch
from sb3_contrib import TRPO
from torch import Tensor, nn

from coev.networks.base import Network
from coev.support.errors import CoevError
from coev.support.processes import Processes
from coev.training.extra_loss import ExtraLoss
from coev.training.sb3.policies import MaskedPolicy

_NUDGE = 3e-3  # The length of a finite difference: well above float32's rounding, and still close to linear.


def extended(algorithm: type[TRPO], extra_loss: ExtraLoss | None, processes: Processes) -> type[TRPO]:
    """A class that has its own way to the Fisher matrix keeps it."""
    stock = all(
        getattr(algorithm, name) is getattr(TRPO, name) for name in ("_compute_actor_grad", "hessian_vector_product")
    )
    bases: Any = (
        _Bonuses,
        *[_Shared] * (processes.count > 1),
        *[algorithm] * (algorithm is not TRPO),
        *[FiniteFisher] * stock,
    )
    return type(algorithm.__name__, bases, {"extra_loss": extra_loss, "processes": processes})


class _Bonuses(TRPO):
    """An entropy bonus and a user's loss, both by way of the advantages."""

    extra_loss: ExtraLoss | None
    processes: Processes

    def train(self) -> None:
        buffer = self.rollout_buffer
        centred = (buffer.advantages - buffer.advantages.mean()) / (buffer.advantages.std() + 1e-8)
        if self.extra_loss:
            columns = (buffer.observations, buffer.actions[..., 0].astype("int64"), buffer.advantages)
            added = self.extra_loss.as_advantages(
                *(torch.from_numpy(one).flatten(0, 1).to(self.device) for one in columns)
            )
            centred += added.cpu().numpy().reshape(centred.shape)
        # Adding -log p to the advantages adds the gradient of the entropy to that of the objective.
        buffer.advantages = centred - self.ent_coef * (buffer.log_probs - buffer.log_probs.mean())
        # A rollout of forced moves gives no direction to step in, and TRPO would divide by its length.
        if any(self.processes.gather(bool(buffer.log_probs.any() and buffer.advantages.any()))):
            super().train()


class _Shared(TRPO):
    """All processes find the direction of one large batch. Each searches along it, and their weights are averaged."""

    processes: Processes

    def train(self) -> None:
        torch.manual_seed(self.processes.from_leader(torch.initial_seed() + 1))  # The solver starts at a random point.
        super().train()

    def _compute_actor_grad(self, kl_div: Tensor, policy_objective: Tensor) -> tuple[Any, ...]:
        weights, gradient, *rest = super()._compute_actor_grad(kl_div, policy_objective)
        return weights, self.processes.average(gradient.detach()), *rest

    def hessian_vector_product(self, *arguments: Any, **options: Any) -> Tensor:
        return self.processes.average(super().hessian_vector_product(*arguments, **options).detach())


class FiniteFisher(TRPO):
    """Products with the Fisher matrix that need no second derivatives."""

    policy: MaskedPolicy  # type: ignore[assignment]

    def _compute_actor_grad(self, kl_div: Tensor, policy_objective: Tensor) -> tuple[Any, ...]:
        """One backward pass, and not two for each parameter. In place of the KL's gradient it gives a `_Fisher`.

        The actor is whatever the objective depends on. sb3-contrib goes by names, which a user's network lacks.
        """
        candidates = [weights for weights in self.policy.parameters() if weights.requires_grad]
        gradients = torch.autograd.grad(policy_objective, candidates, allow_unused=True)
        used = {weights: grad for weights, grad in zip(candidates, gradients, strict=True) if grad is not None}
        if len(used) == len(candidates):
            raise CoevError(
                "TRPO fits the values with weights that the logits do not use; give them a layer of their own"
            )
        inputs = torch.from_numpy(self.rollout_buffer.observations).flatten(0, 1).to(self.device)
        gradient = torch.cat([grad.flatten() for grad in used.values()])
        return list(used), gradient, _Fisher(self.policy.network, inputs), [weights.shape for weights in used]

    def hessian_vector_product(
        self, params: list[nn.Parameter], grad_kl: Any, vector: Tensor, retain_graph: bool = True
    ) -> Tensor:
        return grad_kl.times(params, vector) + self.cg_damping * vector


class _Fisher:
    """The Hessian of the mean KL divergence: J' (diag p - p p') J, where J is the Jacobian of the logits."""

    def __init__(self, network: Network, inputs: Tensor) -> None:
        self._network, self._inputs = network, inputs
        self._logits = self._network.logits(inputs)
        self._probabilities = self._logits.detach().softmax(dim=1)

    def times(self, params: list[nn.Parameter], vector: Tensor) -> Tensor:
        step = _NUDGE / max(float(vector.norm()), 1e-20)
        with torch.no_grad():
            before = [weights.data for weights in params]
            for weights, part in zip(params, vector.split([weights.numel() for weights in params]), strict=True):
                weights.data = weights.data + step * part.view_as(weights)
            moved = self._network.logits(self._inputs).sub_(self._logits).mul_(self._probabilities)
            for weights, data in zip(params, before, strict=True):
                weights.data = data
            moved.addcmul_(self._probabilities, moved.sum(dim=1, keepdim=True), value=-1)
        gradients = torch.autograd.grad(self._logits, params, moved, retain_graph=True)
        return torch.cat([grad.flatten() for grad in gradients]) / (step * len(moved))
