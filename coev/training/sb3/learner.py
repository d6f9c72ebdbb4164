"""An on-policy algorithm of stable-baselines3, set up from a config and followed from one update to the next."""

import warnings
from collections.abc import Callable
from numbers import Real
from typing import Any

import torch
from sb3_contrib import TRPO
from stable_baselines3.common.callbacks import ConvertCallback
from stable_baselines3.common.logger import KVWriter, Logger
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.utils import explained_variance
from stable_baselines3.common.vec_env import VecEnv

from coev.networks.base import Network
from coev.support.processes import Processes
from coev.training.extra_loss import ExtraLoss
from coev.training.sb3.algorithms import arguments_of
from coev.training.sb3.buffer import LeanBuffer
from coev.training.sb3.policies import MaskedLstmPolicy, MaskedPolicy
from coev.training.sb3.trpo import extended
from coev.training.settings import LearnerSettings
from coev.training.shared_steps import SharedSteps

_PASSED_ON = {
    "n_steps",
    "n_epochs",
    "gamma",
    "gae_lambda",
    "ent_coef",
    "clip_range",
    "vf_coef",
    "max_grad_norm",
    "target_kl",
}
_RENAMED = {"policy_gradient_loss": "policy_loss", "kl_divergence_loss": "approx_kl"}
_NEGATED = {"entropy_loss": "entropy", "policy_objective": "policy_loss"}
_NOT_METRICS = {"n_updates", "clip_range"}
_ROWS_FOR_KL = 1024


class _Recorded(KVWriter):
    def __init__(self) -> None:
        self.values: dict[str, Any] = {}

    def write(self, key_values: dict[str, Any], key_excluded: dict[str, Any], step: int = 0) -> None:
        self.values |= key_values


class Learner:
    def __init__(
        self,
        settings: LearnerSettings,
        algorithm: type[OnPolicyAlgorithm],
        extra_loss: Callable[[Any], Any] | None,
        env: VecEnv,
        network: Network,
        progress: Callable[[], float],
        processes: Processes,
    ) -> None:
        """`progress` gives the share of the budget that is spent."""
        self._network = network
        self._extra_loss = ExtraLoss(extra_loss, network, progress) if extra_loss else None
        self._recorded = _Recorded()
        self._rate = lambda *_: settings.rate_at(progress())
        arguments: dict[str, Any] = {
            "policy_kwargs": {
                "network": network,
                "weight_decay": settings.weight_decay,
                "extra_loss": self._extra_loss,
            },
            "learning_rate": self._rate,
            "batch_size": min(settings.batch_size, settings.n_envs * settings.n_steps),
            "device": next(network.parameters()).device,
            "rollout_buffer_class": None if network.recurrent else LeanBuffer,
            **settings.model_dump(include=_PASSED_ON),
        }
        accepted = arguments_of(algorithm)
        if issubclass(algorithm, TRPO):
            arguments |= {"n_critic_updates": settings.n_epochs, "normalize_advantage": False}
            algorithm = extended(algorithm, self._extra_loss, processes)
        arguments = {name: value for name, value in arguments.items() if name in accepted and value is not None}
        arguments |= settings.algo_options
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "You have specified a mini-batch size")  # A short last one is fine.
            policy: Any = MaskedLstmPolicy if network.recurrent else MaskedPolicy
            self.algorithm = algorithm(policy, env, **arguments)
        self.algorithm.set_logger(Logger(None, [self._recorded]))
        # It would search every game's info at every step, for statistics that coev keeps itself.
        self.algorithm._update_info_buffer = lambda *_: None  # type: ignore[method-assign]
        self._shared = SharedSteps(self.optimizer, network, processes)
        if isinstance(self.algorithm, TRPO):
            self.algorithm.ent_coef = settings.ent_coef
            # Dropout would make the policy differ from itself, and TRPO measures how far a step has moved it.
            self.algorithm.policy.set_training_mode = lambda mode: None  # type: ignore[method-assign]
        elif self._extra_loss:
            self._extra_loss.watch(self.algorithm.rollout_buffer)

    @property
    def optimizer(self) -> torch.optim.Optimizer:
        return self.algorithm.policy.optimizer

    def learn(
        self,
        steps: int,
        budget: int,
        carry_on: Callable[[], bool],
        before_update: Callable[[], None],
        on_update: Callable[[dict[str, float], int], None],
    ) -> None:
        """Go from `steps` to `budget`, unless `carry_on`, asked at every step, says no. That drops the rollout."""
        algorithm, train = self.algorithm, self.algorithm.train

        def train_and_report() -> None:
            before_update()
            train()
            self._shared.end_update()
            self._network.eval()
            on_update(self._metrics(), algorithm.n_envs * algorithm.n_steps)

        algorithm.train = train_and_report  # type: ignore[method-assign]
        algorithm.num_timesteps = steps
        try:
            callback = ConvertCallback(lambda *_: carry_on())
            algorithm.learn(budget - steps, callback, log_interval=None, reset_num_timesteps=False)  # type: ignore[arg-type]
        finally:
            del algorithm.train

    def _metrics(self) -> dict[str, float]:
        """All that the algorithm logged, and the usual figures that it did not."""
        self.algorithm.logger.dump()
        recorded, self._recorded.values = self._recorded.values, {}
        metrics = {"learning_rate": self._rate()}
        for key, value in recorded.items():
            name = key.removeprefix("train/")
            if name not in _NOT_METRICS and (isinstance(value, Real) or getattr(value, "shape", None) == ()):
                metrics[_NEGATED.get(name) or _RENAMED.get(name, name)] = float(value) * (-1 if name in _NEGATED else 1)
        if self._extra_loss:
            metrics["extra_loss"] = self._extra_loss.mean()
            if "loss" in metrics:
                metrics["loss"] += metrics["extra_loss"]
        buffer = self.algorithm.rollout_buffer
        usual = {
            "entropy": lambda: -buffer.log_probs.mean(),
            "value_loss": lambda: ((buffer.returns - buffer.values) ** 2).mean(),
            "explained_variance": lambda: explained_variance(buffer.values.flatten(), buffer.returns.flatten()),
            "approx_kl": self._approx_kl,
        }
        return metrics | {name: float(measure()) for name, measure in usual.items() if name not in metrics}

    @torch.no_grad()
    def _approx_kl(self) -> float:
        """Between the policy that played the rollout and the one after the update, by PPO's estimator."""
        rows: Any = next(self.algorithm.rollout_buffer.get(_ROWS_FOR_KL))
        memory = (rows.lstm_states, rows.episode_starts) if self._network.recurrent else ()
        log_probs = self.algorithm.policy.evaluate_actions(rows.observations, rows.actions.long().flatten(), *memory)[1]
        log_ratios = (log_probs - rows.old_log_prob)[rows.mask > 0 if memory else ...]
        return (log_ratios.exp() - 1 - log_ratios).mean().item()
