"""`make_vec_env`: any game against any opponent, as a Gymnasium vector env for a training loop of the user's own."""

from typing import Annotated, Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from pydantic import Field

from coev.agents.base import Agent
from coev.games.base import Game
from coev.games.encoders import OBSERVATION, make_encoder
from coev.games.registry import GameSpec, load_game
from coev.games.teams import Teams, batch_of_sides, with_teams
from coev.roster.loading import AgentSpec, load_agent
from coev.support.arrays import Bools, Floats, Ints
from coev.support.errors import CoevError, IllegalActionError
from coev.support.settings import AnyCase, Count, Seed, Settings, Whole
from coev.training.episodes import Episodes, OneOpponent
from coev.training.rewards import Reward, RewardFunction


class _Options(Settings):
    num_envs: Annotated[Count, Field(le=2**20)]
    seed: Seed
    features: Annotated[str, AnyCase]
    workers: Annotated[Whole, Field(le=1024)]


def make_vec_env(
    game: GameSpec,
    num_envs: int,
    opponent: AgentSpec = "random",
    seed: int = 0,
    *,
    features: str = OBSERVATION,
    teams: Teams | None = None,
    workers: int = 0,
) -> VectorEnv[Any, Any, Any]:
    """`num_envs` games of `game` as a `gymnasium.vector.VectorEnv`, in which `opponent` fills the other seats.

    A step is one of your moves, and all of the opponent's up to your next. You take each seat in turn, and are paid the
    game's own rewards. `info["action_mask"]` is (num_envs, actions), and an illegal action raises a `CoevError`.
    A finished game is replaced in the same step (`AutoresetMode.SAME_STEP`): `info["final_obs"]` has its last
    observation, and `info["final_info"]["outcome"]` is 1 for a win, 0 for a draw and -1 for a loss.

    Args:
        game: As for `load_game`.
        num_envs: How many games to play at once.
        opponent: As for `load_agent`.
        seed: Fixes the deals, unless `reset` is given another. They are training deals, which no grade uses.
        features: As `network.features` in a config. The actions are then the outputs of a network that reads them.
        teams: As for `evaluate`. You then play every seat of a team.
        workers: Processes that step a slow PettingZoo env.
    """
    options = _Options.parse({"num_envs": num_envs, "seed": seed, "features": features, "workers": workers})
    rules = with_teams(load_game(game), teams)
    return GameVectorEnv(rules, load_agent(opponent, rules), options)


class GameVectorEnv(VectorEnv[Any, Any, Any]):
    def __init__(self, game: Game, opponent: Agent, options: _Options) -> None:
        self.metadata = {"autoreset_mode": AutoresetMode.SAME_STEP}
        self.num_envs = options.num_envs
        self._game, self._opponent, self._options = game, opponent, options
        self._encoder = make_encoder(options.features, game)
        self.single_observation_space = spaces.Box(-np.inf, np.inf, (self._encoder.size,), np.float32)
        self.single_action_space = spaces.Discrete(self._encoder.num_choices)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._batch = batch_of_sides(game, self.num_envs, options.workers)
        self._episodes: Episodes | None = None

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Floats, dict[str, Any]]:
        if options:
            raise CoevError(f"reset takes no options; found {', '.join(options)}")
        super().reset(seed=seed)
        if seed is not None or self._episodes is None:
            stream = self._options.seed if seed is None else _Options.parse(dict(self._options) | {"seed": seed}).seed
            pay = RewardFunction(Reward(), 1.0, None, self._game, self._batch)
            self._episodes = Episodes(self._batch, OneOpponent(self._opponent), pay, stream)
        self._episodes.start(self._episodes.rows)
        return self._observe(self._episodes)

    def step(self, actions: Any) -> tuple[Floats, Floats, Bools, Bools, dict[str, Any]]:
        if (episodes := self._episodes) is None:
            raise CoevError("call reset before step")
        rewards, over = episodes.step(self._encoded.actions(self._legal(np.asarray(actions))))
        rows, truncated = np.flatnonzero(over), np.zeros(self.num_envs, bool)
        final: dict[str, Any] = {}
        if len(rows):
            seats = episodes.seats[rows]
            truncated[rows] = self._batch.cut_short(rows, seats)
            last, outcomes = np.full(self.num_envs, None, object), np.zeros(self.num_envs, np.int64)
            for row, inputs in zip(rows, self._encoder.encode(self._batch.view(rows, seats)).inputs, strict=True):
                last[row] = inputs[: self._encoder.size]
            outcomes[rows] = self._batch.outcomes[rows, seats]
            final = {"final_obs": last, "_final_obs": over, "_final_info": over}
            final["final_info"] = {"outcome": outcomes, "_outcome": over}
            episodes.start(rows)
        observations, info = self._observe(episodes)
        return observations, rewards, over & ~truncated, truncated, info | final

    def close_extras(self, **options: Any) -> None:
        self._batch.close()

    def _observe(self, episodes: Episodes) -> tuple[Floats, dict[str, Any]]:
        self._encoded = self._encoder.encode(view := self._batch.view(episodes.rows))
        features, mask = np.split(self._encoded.inputs, [self._encoder.size], axis=1)
        everywhere = np.ones(self.num_envs, bool)
        info = {"action_mask": mask > 0, "_action_mask": everywhere, "seat": view.seats.copy(), "_seat": everywhere}
        return features.copy(), info

    def _legal(self, actions: Ints) -> Ints:
        if actions.shape != (self.num_envs,) or actions.dtype.kind not in "iu":
            found = f"{actions.dtype} values of shape {actions.shape}"
            raise IllegalActionError(f"step takes {self.num_envs} integer actions, not {found}")
        masks = self._encoded.inputs[:, self._encoder.size :]
        exists = (actions >= 0) & (actions < self._encoder.num_choices)
        if not (legal := exists & (masks[np.arange(self.num_envs), actions * exists] > 0)).all():
            row = int(legal.argmin())
            raise IllegalActionError(f'illegal action {actions[row]} in env {row}; choose by info["action_mask"]')
        return actions.astype(np.int64)
