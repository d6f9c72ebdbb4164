"""Proximal policy optimisation (Schulman et al., 2017), with the losses and the metrics of stable-baselines3."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from coev.networks.base import Network
from coev.networks.compiled.categorical import log_prob_and_entropy
from coev.support.processes import Processes
from coev.training.descent import Descent
from coev.training.extra_loss import ExtraLoss
from coev.training.ppo.rollouts import Collector, Rollout
from coev.training.ppo.turns import Turns
from coev.training.settings import LearnerSettings

_METRICS = "approx_kl", "clip_fraction", "entropy", "policy_loss", "value_loss", "belief_loss", "loss"


class PpoLearner:
    algorithm = None  # It has nothing to save but its optimiser.

    def __init__(
        self,
        settings: LearnerSettings,
        extra_loss: Callable[[Any], Any] | None,
        turns: Turns,
        network: Network,
        progress: Callable[[], float],
        processes: Processes,
        fused: bool = False,
    ) -> None:
        """`fused` runs the network and the losses through `torch.compile`."""
        self._settings, self._network, self._progress, self._fused = settings, network, progress, fused
        self._minibatch_loss = torch.compile(self._loss, dynamic=False) if fused else self._loss
        self._extra_loss = ExtraLoss(extra_loss, network, progress) if extra_loss else None
        self._collector = Collector(turns, network, settings.n_steps, settings.gamma, settings.gae_lambda, fused)
        self._descent = Descent(network, settings, processes)
        self.optimizer = self._descent.optimizer

    def learn(
        self,
        steps: int,
        budget: int,
        carry_on: Callable[[], bool],
        before_update: Callable[[], None],
        on_update: Callable[[dict[str, float], int], None],
    ) -> None:
        """Until `on_update` raises, or `carry_on`, asked at every step, says no. That drops the rollout."""
        self._network.eval()
        self._collector.start()
        while rollout := self._collector.collect(carry_on):
            before_update()
            on_update(self._update(rollout), rollout.decisions)

    def _update(self, rollout: Rollout) -> dict[str, float]:
        settings, rows = self._settings, rollout.rows
        measured = []
        rate = self._descent.begin_update(self._progress())
        for part in (part for _ in range(settings.n_epochs) for part in self._minibatches(rows) if len(part) > 1):
            loss, metrics = self._minibatch_loss(*(column.index_select(0, part) for column in rollout[:5]))
            measured.append(metrics)
            if settings.target_kl and metrics[0] > 1.5 * settings.target_kl:
                break
            self._descent.step(loss)
        self._descent.end_update()
        if not measured:  # Only with very few games can a rollout hold nothing to learn from.
            return {"learning_rate": rate}
        advantages = rollout.advantages[rows]
        unexplained = advantages.var() / (advantages + rollout.values[rows]).var()
        found = dict(zip(_METRICS, torch.stack(measured).mean(dim=0).tolist(), strict=True))
        if not self._network.has_own_loss:
            del found["belief_loss"]
        found |= {"explained_variance": 1 - unexplained.item(), "learning_rate": rate}
        return found | ({"extra_loss": self._extra_loss.mean()} if self._extra_loss else {})

    def _minibatches(self, rows: Tensor) -> Sequence[Tensor]:
        size, shuffled = self._settings.batch_size, rows[torch.randperm(len(rows), device=rows.device)]
        parts = max(1, round(len(rows) / size))
        if self._fused and len(rows):  # Each new size would be compiled anew, so a few rows are left out or repeated.
            shuffled = shuffled[torch.arange(parts * size, device=rows.device) % len(rows)]
        return shuffled.tensor_split(parts)

    def _loss(
        self, inputs: Tensor, choices: Tensor, old_log_probs: Tensor, old_values: Tensor, advantages: Tensor
    ) -> tuple[Tensor, Tensor]:
        settings, clip = self._settings, self._settings.clip_range
        logits, values, own_loss = self._network.with_own_loss(inputs)
        log_probs, entropies = log_prob_and_entropy(logits, choices, self._network.compiled)
        scaled = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        ratios = (log_ratios := log_probs - old_log_probs).exp()
        policy_loss = -torch.minimum(scaled * ratios, scaled * ratios.clamp(1 - clip, 1 + clip)).mean()
        value_loss, entropy = torch.nn.functional.mse_loss(values[:, 0], old_values + advantages), entropies.mean()
        loss = policy_loss - settings.ent_coef * entropy + settings.vf_coef * value_loss + own_loss
        if self._extra_loss:
            loss = loss + self._extra_loss(logits.log_softmax(dim=1), inputs, choices, advantages)
        with torch.no_grad():
            approx_kl, clipped = (ratios - 1 - log_ratios).mean(), ((ratios - 1).abs() > clip).float().mean()
            return loss, torch.stack([approx_kl, clipped, entropy, policy_loss, value_loss, own_loss, loss])
