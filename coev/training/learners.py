"""Masked PPO and masked TRPO. The mask travels in the observation and the policy applies it."""

import warnings
from collections.abc import Callable
from typing import Any

import torch
from gymnasium import spaces
from sb3_contrib import TRPO
from stable_baselines3 import PPO
from stable_baselines3.common.distributions import CategoricalDistribution
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.vec_env import VecEnv
from torch import Tensor

from coev.agents.networks import Network
from coev.training.config import CoevConfig


class MaskedPolicy(BasePolicy):
    """One of our networks behind the methods that PPO and TRPO call."""

    def __init__(
        self,
        observation_space: spaces.Box,
        action_space: spaces.Discrete,
        lr_schedule: Callable[[float], float],
        use_sde: bool,
        network: Network,
    ) -> None:
        super().__init__(observation_space, action_space)
        self.network = network
        self.optimizer = torch.optim.Adam(network.parameters(), lr_schedule(1), eps=1e-5, fused=True)

    def forward(self, inputs: Tensor, deterministic: bool = False) -> tuple[Tensor, Tensor, Tensor]:
        log_probs = self.network.logits(inputs).log_softmax(dim=1)
        if deterministic:
            choices = log_probs.argmax(dim=1, keepdim=True)
        else:
            totals = log_probs.exp().cumsum(dim=1)
            # 1 - u is above zero, so the search cannot stop at a masked choice.
            choices = torch.searchsorted(totals, (1 - torch.rand_like(totals[:, :1])) * totals[:, -1:])
        return choices[:, 0], self.network.values(inputs), log_probs.gather(1, choices)[:, 0]

    def evaluate_actions(self, inputs: Tensor, choices: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        logits = self.network.logits(inputs)
        log_probs = logits.log_softmax(dim=1)
        entropy = -(logits.softmax(dim=1) * log_probs).sum(dim=1)
        return self.network.values(inputs), log_probs.gather(1, choices[:, None])[:, 0], entropy

    def get_distribution(self, inputs: Tensor) -> CategoricalDistribution:
        masked = CategoricalDistribution(self.network.num_choices)
        masked.distribution = _Categorical(logits=self.network.logits(inputs), validate_args=False)
        return masked

    def predict_values(self, inputs: Tensor) -> Tensor:
        return self.network.values(inputs)

    def _predict(self, observation: Any, deterministic: bool = False) -> Tensor:
        return self(observation, deterministic)[0]


class _Categorical(torch.distributions.Categorical):
    pass


@torch.distributions.register_kl(_Categorical, _Categorical)
def _masked_kl(new: _Categorical, old: _Categorical) -> Tensor:
    """torch's own is infinite once a legal move's probability underflows to zero in `old` alone."""
    return (new.probs * (new.logits - old.logits)).sum(dim=-1)


class EntropyTRPO(TRPO):
    """sb3-contrib's TRPO, which has no entropy bonus, with one."""

    def train(self) -> None:
        # Adding -log p to the advantages adds the gradient of the entropy to that of the objective.
        buffer = self.rollout_buffer
        centred = (buffer.advantages - buffer.advantages.mean()) / (buffer.advantages.std() + 1e-8)
        buffer.advantages = centred - self.ent_coef * (buffer.log_probs - buffer.log_probs.mean())
        # A rollout of forced moves gives no direction to step in, and TRPO would divide by its length.
        if buffer.log_probs.any() and buffer.advantages.any():
            super().train()


def make_learner(
    config: CoevConfig,
    env: VecEnv,
    network: Network,
    learning_rate: Callable[[], float],
    device: torch.device,
) -> OnPolicyAlgorithm:
    shared: dict[str, Any] = {
        "policy": MaskedPolicy,
        "env": env,
        "policy_kwargs": {"network": network},
        "learning_rate": lambda _: learning_rate(),
        "batch_size": min(config.batch_size, config.n_envs * config.n_steps),
        "device": device,
        **config.model_dump(include={"n_steps", "gamma", "gae_lambda", "target_kl"}),
    }
    learner: OnPolicyAlgorithm
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "You have specified a mini-batch size")  # A short last one is fine.
        if config.algo == "ppo":
            ppo_only = config.model_dump(include={"n_epochs", "clip_range", "vf_coef", "max_grad_norm"})
            learner = PPO(**shared, **ppo_only)
        else:
            learner = EntropyTRPO(**shared, n_critic_updates=config.n_epochs, normalize_advantage=False)
    learner.ent_coef = config.ent_coef
    learner.set_logger(Logger(None, []))
    return learner
