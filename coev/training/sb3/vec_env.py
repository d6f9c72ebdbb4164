"""The learner's episodes as a stable-baselines3 VecEnv. An observation is a network's whole input, mask included."""

from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env import VecEnv

from coev.games.encoders import Encoder
from coev.networks.base import Shape
from coev.support.arrays import Bools, Floats, Ints
from coev.training.episodes import Episodes


class EpisodeVecEnv(VecEnv):
    render_mode = None

    def __init__(self, episodes: Episodes, encoder: Encoder, shape: Shape) -> None:
        self._episodes = episodes
        self._encoder = encoder
        self._shape = shape
        inputs = spaces.Box(-np.inf, np.inf, (shape.features + shape.choices + shape.privileged,), np.float32)
        super().__init__(len(episodes.rows), inputs, spaces.Discrete(shape.choices))

    def reset(self) -> Floats:
        self._episodes.start(self._episodes.rows)
        return self._observe()

    def step_async(self, actions: Ints) -> None:
        self._actions = self._encoded.actions(actions)

    def step_wait(self) -> tuple[Floats, Floats, Bools, list[dict[str, Any]]]:
        episodes = self._episodes
        rewards, dones = episodes.step(self._actions)
        finished = np.flatnonzero(dones)
        infos: list[dict[str, Any]] = [{}] * self.num_envs
        if len(cut := finished[episodes.batch.cut_short(finished, episodes.seats[finished])]):
            # These keys make stable-baselines3 add the value of the position that was cut short.
            last = episodes.encode(self._encoder, self._shape, cut, episodes.seats[cut])
            for row, inputs in zip(cut, last.inputs, strict=True):
                infos[row] = {"terminal_observation": inputs, "TimeLimit.truncated": True}
        episodes.start(finished)
        return self._observe(), rewards, dones, infos

    def _observe(self) -> Floats:
        # A new array each time: stable-baselines3 still holds the last one.
        self._encoded = self._episodes.encode(self._encoder, self._shape, self._episodes.rows)
        return self._encoded.inputs

    def close(self) -> None:
        """The batch belongs to whoever made it."""

    # The rest of the VecEnv interface reaches into separate envs, and here there are none.

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self, attr_name)] * self._count(indices)

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        setattr(self, attr_name, value)

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> list[Any]:
        raise NotImplementedError("a batch of games has no separate envs to call")

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        return [False] * self._count(indices)

    def _count(self, indices: Any) -> int:
        return self.num_envs if indices is None else np.size(indices)
