"""A user's own term in the loss. stable-baselines3 has no hook for one, so its gradient joins that of the policy."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import torch
from stable_baselines3.common.buffers import RolloutBuffer
from torch import Tensor, nn

from coev.networks.base import Network
from coev.support.errors import CoevError
from coev.support.fingerprints import name_of


@dataclass(frozen=True)
class Minibatch:
    """What an `extra_loss` is given. Actions are numbered as the network's outputs are."""

    log_probs: Tensor
    """(rows, actions), of the policy as it is now, with their gradient. An illegal action's is about -1e8."""
    mask: Tensor
    """(rows, actions): True where an action is legal."""
    observations: Tensor
    """(rows, size): what the network was shown."""
    actions: Tensor
    """(rows,): those that were played."""
    advantages: Tensor
    """(rows,), before any normalising."""
    progress: float
    """The share of the budget that was spent before this rollout, from 0 to 1."""
    network: nn.Module
    """Your own module, if the network is one: for a loss on its weights or on a further head."""


class ExtraLoss:
    def __init__(
        self, function: Callable[[Minibatch], Tensor], network: Network, progress: Callable[[], float]
    ) -> None:
        self._function = function
        self._network = network
        self._progress = progress
        self._values: list[float] = []
        self._samples: Any = None

    def watch(self, buffer: RolloutBuffer) -> None:
        """A policy is not shown the advantages, so note each minibatch as the algorithm takes it."""
        get = buffer.get

        def noting(*args: Any, **kwargs: Any) -> Iterator[Any]:
            for self._samples in get(*args, **kwargs):
                yield self._samples

        buffer.get = noting  # type: ignore[method-assign,assignment]

    def attach(self, logits: Tensor, inputs: Tensor, actions: Tensor) -> Tensor:
        """`logits`, such that a backward pass through them also descends the user's loss."""
        if not torch.is_grad_enabled():
            return logits
        parts = [logits.log_softmax(dim=1), inputs, actions, self._samples.advantages]
        if hasattr(self._samples, "mask"):  # A recurrent minibatch is padded.
            parts = [part[self._samples.mask > 0] for part in parts]
        return _WithLoss.apply(logits, self(*parts))

    def as_advantages(self, inputs: Tensor, actions: Tensor, advantages: Tensor) -> Tensor:
        """What to add to each advantage so that the policy gradient descends the loss too, on average.

        TRPO's line search judges a step by the advantages alone, so this is how a loss reaches it.
        """
        with torch.no_grad():
            logits = self._network.logits(inputs)
        loss = self(log_probs := logits.requires_grad_().log_softmax(dim=1), inputs, actions, advantages)
        weights = [weight for weight in self._network.parameters() if weight.requires_grad]
        gradient, *others = torch.autograd.grad(loss, [logits, *weights], allow_unused=True)
        if gradient is None or any(other is not None for other in others):
            raise CoevError('extra_loss: under TRPO its gradient must come from log_probs alone; else use algo = "ppo"')
        played = torch.arange(len(actions), device=actions.device), actions
        return -len(actions) * gradient[played] / log_probs.detach()[played].exp()

    def mean(self) -> float:
        """Since the last call."""
        values, self._values = self._values, []
        if not values:
            raise CoevError("extra_loss: the algorithm never called policy.evaluate_actions, so the loss went unused")
        return sum(values) / len(values)

    def __call__(self, log_probs: Tensor, inputs: Tensor, actions: Tensor, advantages: Tensor) -> Tensor:
        shape, module = self._network.shape, getattr(self._network, "module", self._network)
        observations, mask = inputs[:, : shape.features], inputs.narrow(1, shape.features, shape.choices) > 0
        loss = self._function(Minibatch(log_probs, mask, observations, actions, advantages, self._progress(), module))
        name = f"extra_loss: {name_of(self._function)}"
        if not isinstance(loss, Tensor) or loss.numel() != 1:
            found = f"a tensor of shape {tuple(loss.shape)}" if isinstance(loss, Tensor) else f"a {type(loss).__name__}"
            raise CoevError(f"{name} must return a tensor that holds one number, not {found}")
        if not loss.isfinite() and log_probs.isfinite().all():
            raise CoevError(f"{name} returned {loss.item()}")
        if not loss.requires_grad:
            if loss != 0:
                raise CoevError(f"{name} returned a number with no gradient, which would change nothing")
            loss = 0 * log_probs[0].max()  # A loss may be switched off for part of a run.
        self._values.append(loss.item())
        return loss.reshape(())


class _WithLoss(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, logits: Tensor, loss: Tensor) -> Tensor:
        ctx.one = torch.ones_like(loss)
        return logits.view_as(logits)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor]:
        return gradient, ctx.one
