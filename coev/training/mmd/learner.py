"""Magnetic mirror descent (Sokota et al., 2023, arXiv:2206.05825). docs/equilibria.md says what is added, and why."""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from coev.games.encoders import Encoder
from coev.networks.base import Network
from coev.support.processes import Processes
from coev.training.descent import Descent
from coev.training.episodes import Episodes
from coev.training.extra_loss import ExtraLoss
from coev.training.mmd.rollouts import Collector, Rollout
from coev.training.settings import LearnerSettings, MmdOptions

_LAST_ENTROPY = 0.4  # The entropy bonus falls to this share of `ent_coef`.
_ROWS_FOR_KL = 128
_FLOOR = 5.0  # No move is pushed further below uniform play, in nats. The network would spend itself on such moves.


class MmdLearner:
    """It plays and trains a copy of `average`, and keeps the running average of that copy's weights in `average`."""

    def __init__(
        self,
        settings: LearnerSettings,
        extra_loss: Callable[[Any], Any] | None,
        episodes: Episodes,
        encoder: Encoder,
        average: Network,
        progress: Callable[[], float],
        processes: Processes,
    ) -> None:
        self._settings, self._options = settings, MmdOptions.parse(settings.algo_options)
        self._progress = progress
        self._average, self._network, self._magnet = average, copy.deepcopy(average), copy.deepcopy(average)
        self._updates = 0
        self._extra_loss = ExtraLoss(extra_loss, self._network, progress) if extra_loss else None
        self._collector = Collector(
            episodes, encoder, self._network, settings.n_steps, settings.gamma, settings.gae_lambda
        )
        self._descent = Descent(self._network, settings, processes)
        self.optimizer = self._descent.optimizer
        self.algorithm = self  # What a run saves beside the optimiser.

    def state_dict(self) -> dict[str, Any]:
        return {"updates": self._updates, "network": self._network.state_dict(), "magnet": self._magnet.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._updates = state["updates"]
        self._network.load_state_dict(state["network"])
        self._magnet.load_state_dict(state["magnet"])

    def learn(
        self,
        steps: int,
        budget: int,
        carry_on: Callable[[], bool],
        before_update: Callable[[], None],
        on_update: Callable[[dict[str, float], int], None],
    ) -> None:
        """Go from `steps` to `budget`, unless `carry_on`, asked at every step, says no. That drops the rollout."""
        if not self._updates:  # Imitation may have trained it since it was copied.
            _follow(self._network, self._average, 1)
            _follow(self._magnet, self._average, 1)
        self._collector.start()
        decisions = self._settings.n_envs * self._settings.n_steps
        for _ in range(steps, budget, decisions):
            if (rollout := self._collector.collect(self._options.exploration, carry_on)) is None:
                return
            before_update()
            metrics = self._update(rollout)
            self._updates += 1
            _follow(self._magnet, self._network, self._options.magnet_rate)
            _follow(self._average, self._network, 1 / (1 + self._options.averaging * (self._updates - 1)))
            on_update(metrics, decisions)

    def _update(self, rollout: Rollout) -> dict[str, float]:
        settings, network = self._settings, self._network
        targets, metrics = self._mirror_step(rollout)
        # The mean of n outcomes is worth the root of n. A weight of n would leave rare moves unlearned.
        weights = rollout.counts / rollout.visits.sqrt()
        weights /= weights.mean()
        critic_weights = rollout.critic_counts / rollout.critic_visits.sqrt()
        critic_weights /= critic_weights.mean()
        losses, parts = [], max(1, round(len(weights) / settings.batch_size))
        rate = self._descent.begin_update(self._progress())
        for _ in range(settings.n_epochs):
            for rows in torch.randperm(len(weights), device=weights.device).tensor_split(parts):
                inputs, choices = rollout.inputs.index_select(0, rows), rollout.choices[rows]
                logits, values = network(inputs)
                log_probs = logits.log_softmax(dim=1)
                policy_loss = (weights[rows] * (_of(log_probs, choices) - targets[rows]) ** 2).mean() / 2
                value_loss = (critic_weights[rows] * (values[:, 0] - rollout.returns[rows]) ** 2).mean()
                loss = policy_loss + settings.vf_coef * value_loss / rollout.spread**2
                if self._extra_loss:
                    loss = loss + self._extra_loss(log_probs, inputs, choices, rollout.advantages[rows])
                self._descent.step(loss)
                losses.append((policy_loss.item(), value_loss.item()))
        self._descent.end_update()
        metrics |= dict(zip(("policy_loss", "value_loss"), np.mean(losses, axis=0).tolist(), strict=True))
        metrics |= {"approx_kl": self._approx_kl(rollout), "learning_rate": rate}
        return metrics | ({"extra_loss": self._extra_loss.mean()} if self._extra_loss else {})

    @torch.no_grad()
    def _mirror_step(self, rollout: Rollout) -> tuple[Tensor, dict[str, float]]:
        """The log-probability of each row's choice after a step of mirror descent, and some metrics."""
        log_probs = rollout.logits.log_softmax(dim=1)
        from_magnet = log_probs - self._magnet.logits(rollout.inputs).log_softmax(dim=1)
        temperature = self._settings.ent_coef * _LAST_ENTROPY ** self._progress()
        probabilities, penalties = log_probs.exp(), temperature * log_probs + self._options.magnet * from_magnet
        penalty = _of(penalties, rollout.choices) - (probabilities * penalties).sum(dim=1)
        now, shape = _of(log_probs, rollout.choices), self._network.shape
        floor = -_FLOOR - rollout.inputs.narrow(1, shape.features, shape.choices).sum(dim=1).log()
        targets = torch.maximum(now + rollout.advantages / rollout.spread - penalty, torch.minimum(now, floor))
        shares = rollout.counts / rollout.counts.sum()
        means = {"entropy": -log_probs, "magnet_kl": from_magnet}
        return targets, {name: (shares @ (probabilities * one)).sum().item() for name, one in means.items()}

    @torch.no_grad()
    def _approx_kl(self, rollout: Rollout) -> float:
        """Between the policy that played the rollout and the one after the update."""
        rows = torch.multinomial(rollout.counts, _ROWS_FOR_KL, replacement=True)
        before, after = (
            logits.log_softmax(dim=1) for logits in (rollout.logits[rows], self._network.logits(rollout.inputs[rows]))
        )
        return (before.exp() * (before - after)).sum(dim=1).mean().item()


def _of(table: Tensor, choices: Tensor) -> Tensor:
    return table.gather(1, choices[:, None])[:, 0]


@torch.no_grad()
def _follow(follower: Network, leader: Network, share: float) -> None:
    torch._foreach_lerp_(list(follower.parameters()), list(leader.parameters()), share)
    for kept, latest in zip(follower.buffers(), leader.buffers(), strict=True):
        kept.copy_(latest)
