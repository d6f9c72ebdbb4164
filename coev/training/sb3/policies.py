"""Our networks behind the methods that PPO, TRPO and recurrent PPO call. The mask travels in the observation."""

from collections.abc import Callable, Iterator
from typing import Any

import torch
from gymnasium import spaces
from sb3_contrib.common.recurrent.policies import RecurrentActorCriticPolicy
from sb3_contrib.common.recurrent.type_aliases import RNNStates
from stable_baselines3.common.distributions import CategoricalDistribution
from stable_baselines3.common.policies import BasePolicy
from torch import Tensor

from coev.networks.base import Network, check_logits
from coev.networks.compiled.categorical import log_prob_and_entropy, sample
from coev.networks.lstm import Lstm, State
from coev.training.extra_loss import ExtraLoss


class MaskedPolicy(BasePolicy):
    def __init__(
        self,
        observation_space: spaces.Box,
        action_space: spaces.Discrete,
        lr_schedule: Callable[[float], float],
        use_sde: bool,
        network: Network,
        weight_decay: float,
        extra_loss: ExtraLoss | None,
        optimizer_class: Callable[..., torch.optim.Optimizer] = torch.optim.AdamW,
        optimizer_kwargs: dict[str, Any] | None = None,
    ) -> None:
        """An algorithm may choose its own optimiser, as A2C does."""
        BasePolicy.__init__(self, observation_space, action_space)
        self.network = network
        self.extra_loss = extra_loss
        options = {"eps": 1e-5, "fused": True} if optimizer_kwargs is None else optimizer_kwargs
        self.optimizer = optimizer_class(
            network.parameters(), lr_schedule(1), **options | {"weight_decay": weight_decay}
        )

    def parameters(self, recurse: bool = True) -> Iterator[torch.nn.Parameter]:
        """PPO asks at every step of its optimiser, and torch would search all modules each time."""
        return iter(self.optimizer.param_groups[0]["params"])

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        logits, values = self.network(inputs)
        choices, log_probs = _sample(self.network, logits)
        return choices, values, log_probs

    def evaluate_actions(self, inputs: Tensor, choices: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        logits, values = self.network(inputs)
        return values, *_evaluate(self, logits, inputs, choices)

    def get_distribution(self, inputs: Tensor) -> CategoricalDistribution:
        masked = CategoricalDistribution(self.network.shape.choices)
        masked.distribution = _Categorical(logits=self.network.logits(inputs), validate_args=False)
        return masked

    def predict_values(self, inputs: Tensor) -> Tensor:
        return self.network.values(inputs)

    def _predict(self, observation: Any, deterministic: bool = False) -> Tensor:
        return self.network.logits(observation).argmax(dim=1) if deterministic else self(observation)[0]


class MaskedLstmPolicy(RecurrentActorCriticPolicy):
    """sb3-contrib insists on this base class, but none of the layers that it would build are wanted."""

    network: Lstm
    extra_loss: ExtraLoss | None

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        MaskedPolicy.__init__(self, *args, **kwargs)  # type: ignore[arg-type]
        self.lstm_actor = self.network.actor.lstm  # The size of the stored memory is read from this.

    def forward(  # type: ignore[override]
        self, inputs: Tensor, states: RNNStates, starts: Tensor
    ) -> tuple[Tensor, Tensor, Tensor, RNNStates]:
        logits, actor_state = _unroll(self.network.logits_from, inputs, states.pi, starts)
        values, critic_state = _unroll(self.network.values_from, inputs, states.vf, starts)
        choices, log_probs = _sample(self.network, logits)
        return choices, values, log_probs, RNNStates(actor_state, critic_state)

    def evaluate_actions(  # type: ignore[override]
        self, inputs: Tensor, choices: Tensor, states: RNNStates, starts: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        logits, _ = _unroll(self.network.logits_from, inputs, states.pi, starts)
        return self.predict_values(inputs, states.vf, starts), *_evaluate(self, logits, inputs, choices)

    def predict_values(self, inputs: Tensor, state: tuple[Tensor, ...], starts: Tensor) -> Tensor:  # type: ignore[override]
        return _unroll(self.network.values_from, inputs, state, starts)[0]


def _sample(network: Network, logits: Tensor) -> tuple[Tensor, Tensor]:
    check_logits(logits, "the learner")
    return sample(logits, network.compiled)


def _evaluate(
    policy: MaskedPolicy | MaskedLstmPolicy, logits: Tensor, inputs: Tensor, choices: Tensor
) -> tuple[Tensor, Tensor]:
    if policy.extra_loss:
        logits = policy.extra_loss.attach(logits, inputs, choices)
    return log_prob_and_entropy(logits, choices, policy.network.compiled)


def _unroll(
    head: Callable[[Tensor, State], tuple[Tensor, State]], inputs: Tensor, state: tuple[Tensor, ...], starts: Tensor
) -> tuple[Tensor, State]:
    """The buffer cuts its sequences where games begin, so only the first turn of one can be a start."""
    games = state[0].shape[1]
    remembers = 1 - starts.view(games, -1)[None, :, :1]
    outputs, after = head(inputs.view(games, -1, inputs.shape[-1]), (state[0] * remembers, state[1] * remembers))
    return outputs.flatten(0, 1), after


class _Categorical(torch.distributions.Categorical):
    pass


@torch.distributions.register_kl(_Categorical, _Categorical)
def _masked_kl(new: _Categorical, old: _Categorical) -> Tensor:
    """torch's own is infinite once a legal move's probability underflows to zero in `old` alone."""
    return (new.probs * (new.logits - old.logits)).sum(dim=-1)
