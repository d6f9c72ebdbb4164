"""PPO, TRPO and recurrent PPO from stable-baselines3 and sb3-contrib, set up from a config."""

import warnings
from collections.abc import Callable
from typing import Any

import torch
from sb3_contrib import RecurrentPPO
from stable_baselines3 import PPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.vec_env import VecEnv

from coev.networks import Network
from coev.training.config import CoevConfig
from coev.training.sb3.buffer import LeanBuffer
from coev.training.sb3.policies import MaskedLstmPolicy, MaskedPolicy
from coev.training.sb3.trpo import EntropyTRPO


def make_learner(
    config: CoevConfig,
    env: VecEnv,
    network: Network,
    learning_rate: Callable[[], float],
    device: torch.device,
) -> OnPolicyAlgorithm:
    shared: dict[str, Any] = {
        "policy": MaskedLstmPolicy if network.recurrent else MaskedPolicy,
        "env": env,
        "policy_kwargs": {"network": network, "weight_decay": config.weight_decay},
        "learning_rate": lambda _: learning_rate(),
        "batch_size": min(config.batch_size, config.n_envs * config.n_steps),
        "device": device,
        **config.model_dump(include={"n_steps", "gamma", "gae_lambda", "target_kl"}),
    }
    if not network.recurrent:
        shared["rollout_buffer_class"] = LeanBuffer
    learner: OnPolicyAlgorithm
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "You have specified a mini-batch size")  # A short last one is fine.
        if config.algo == "ppo":
            ppo_only = config.model_dump(include={"n_epochs", "clip_range", "vf_coef", "max_grad_norm"})
            learner = (RecurrentPPO if network.recurrent else PPO)(**shared, **ppo_only)
        else:
            learner = EntropyTRPO(**shared, n_critic_updates=config.n_epochs, normalize_advantage=False)
    learner.ent_coef = config.ent_coef
    # It loops over every game at every step, in search of statistics that the matchmaker keeps itself.
    learner._update_info_buffer = lambda *_: None  # type: ignore[method-assign]
    learner.set_logger(Logger(None, []))
    return learner
