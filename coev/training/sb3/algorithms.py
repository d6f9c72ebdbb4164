"""Which class of stable-baselines3 a config's `algo` stands for, and which arguments it takes."""

import inspect
from collections.abc import Mapping
from typing import Any

from sb3_contrib import TRPO, MaskablePPO, RecurrentPPO
from stable_baselines3 import PPO
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm

from coev.support.errors import CoevError, blame, unknown
from coev.support.fingerprints import name_of
from coev.support.references import resolved
from coev.training.settings import LearnerSettings

_SET_BY_COEV = {"policy", "env", "device", "seed", "policy_kwargs", "n_critic_updates", *LearnerSettings.model_fields}


def load_algorithm(algo: Any, options: Mapping[str, Any], recurrent: bool) -> type[OnPolicyAlgorithm]:
    with blame("algo"):
        algorithm = (
            (RecurrentPPO if recurrent else PPO) if algo == "ppo" else TRPO if algo == "trpo" else resolved(algo)
        )
        if not (inspect.isclass(algorithm) and issubclass(algorithm, OnPolicyAlgorithm)):
            raise CoevError(f"{name_of(algorithm)} is not an on-policy class of stable-baselines3; subclass its PPO")
        if issubclass(algorithm, MaskablePPO):
            raise CoevError(
                f"coev masks the policy itself, so {algorithm.__name__} should subclass PPO, not MaskablePPO"
            )
        if issubclass(algorithm, RecurrentPPO) != recurrent:
            raise CoevError("an lstm needs a subclass of RecurrentPPO, and other networks need a class that is not one")
    for name in options:
        if name in _SET_BY_COEV:
            raise CoevError(f"algo_options: {name} is set by the config's own fields")
        if name not in arguments_of(algorithm):
            raise unknown(f"algo_options for {algorithm.__name__}", name, arguments_of(algorithm) - _SET_BY_COEV)
    return algorithm


def arguments_of(algorithm: type) -> set[str]:
    """Those of its constructor, and of each that it passes `**kwargs` on to."""
    names: set[str] = set()
    for kind in algorithm.__mro__:
        if "__init__" in vars(kind):
            parameters = list(inspect.signature(vars(kind)["__init__"]).parameters.values())[1:]
            names |= {one.name for one in parameters if one.kind not in (one.VAR_KEYWORD, one.VAR_POSITIONAL)}
            if all(one.kind != one.VAR_KEYWORD for one in parameters):
                break
    return names
