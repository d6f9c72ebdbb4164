"""One run in memory: the learner, its opponents and its curve, from one update to the next."""

import math
import random
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from coev.agents.base import Agent
from coev.agents.neural import NetworkAgent
from coev.agents.uniform import RandomAgent
from coev.arena.contest import ContestSettings, contest
from coev.curriculum.matchmaker import Matchmaker
from coev.curriculum.schedule import STAND_IN
from coev.games.base import Batch
from coev.networks.base import DivergedError
from coev.networks.building import build_network
from coev.networks.compiled.categorical import log_prob_and_entropy, sample
from coev.networks.compiled.stack import FEWEST_ROWS
from coev.networks.compiled.switch import compiled_passes
from coev.offline.stand_in import StandIn
from coev.support.errors import CoevError
from coev.support.fingerprints import name_of
from coev.support.seeds import Stream
from coev.training.config import CoevConfig
from coev.training.curve import Curve
from coev.training.episodes import Episodes
from coev.training.mmd.learner import MmdLearner
from coev.training.reporting.metrics import FORMAT as METRICS_FORMAT
from coev.training.result import CurvePoint, Progress
from coev.training.rewards import RewardFunction
from coev.training.sb3.learner import Learner
from coev.training.sb3.vec_env import EpisodeVecEnv
from coev.training.setup import Setup


@dataclass(frozen=True)
class Update:
    """What a callback is given after each update."""

    steps: int
    """Decisions by the learner so far."""
    metrics: dict[str, Any]
    """This update's line of `metrics.jsonl`."""
    agent: Agent
    """The learner as it is now, which `evaluate` and `make_player` take. Training goes on changing it."""


Callback = Callable[[Update], Any]


class _Ended(Exception):
    """Leaves the algorithm's own loop between two updates."""


class Run:
    def __init__(
        self,
        config: CoevConfig,
        setup: Setup,
        batch: Batch,
        callbacks: Sequence[Callback],
        threads: int,
        device: torch.device,
    ) -> None:
        self.rollout = config.n_envs * config.n_steps
        self.budget = -(-config.total_steps // self.rollout) * self.rollout
        self.steps = 0
        self.stopped_early = False
        self.is_sound = True  # Not while its weights are ahead of its steps, nor once they have diverged.
        self.resumed_at: list[int] = []
        self.imitation: dict[str, Any] | None = None
        self._seed, self._device = config.seed, device
        self._callbacks = callbacks
        self.start_clock()

        self._seed_libraries()
        game, schedule = setup.game, config.curriculum
        with compiled_passes(config.compiled):
            network = build_network(config.network, game, setup.shape.embedding).to(device)
        if setup.embedding:
            network.get_submodule("stage.embedding").load_state_dict(setup.embedding.state_dict())
        if setup.warm_start:
            network.load_state_dict(setup.warm_start.network.state_dict())
        self.agent = NetworkAgent("learner", network, game, config.eval_sample)
        self.curve = Curve(config, self.agent, setup.benchmark, threads)
        self.on_point: Callable[[], None] = lambda: None
        named, self.stand_in = dict(setup.opponents), None
        if schedule.stand_in and setup.stand_in_dataset:
            with compiled_passes(config.compiled):
                self.stand_in = StandIn(
                    schedule.stand_in, setup.stand_in_dataset, setup.stand_in_teacher, config.seed, device
                )
            named[STAND_IN] = self.stand_in
        itself = NetworkAgent("self", network, game, schedule.sample)
        self.matchmaker = Matchmaker(schedule, setup.sampler, itself, named, setup.seed_models, config.seed)
        pay = RewardFunction(config.reward, config.gamma, config.reward_transform, game, batch)
        every_seat = None if setup.algorithm else self.matchmaker.itself
        self.episodes = Episodes(batch, self.matchmaker, pay, config.seed, every_seat)
        self.learner: Learner | MmdLearner
        if setup.algorithm:
            env = EpisodeVecEnv(self.episodes, self.agent.encoder, setup.shape)
            self.learner = Learner(config, setup.algorithm, setup.extra_loss, env, network, self._share_spent)
        else:
            encoder = self.agent.encoder
            self.learner = MmdLearner(config, setup.extra_loss, self.episodes, encoder, network, self._share_spent)
        self.extensions = {"algo": self.learner.algorithm, "extra_loss": setup.extra_loss, "sampling": setup.sampler}
        self.extensions |= {f"callback {index} {name_of(one)}": one for index, one in enumerate(callbacks)}

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self._started

    @property
    def core_seconds(self) -> float:
        return time.process_time() - self._started_computing

    @property
    def finished(self) -> bool:
        return self.stopped_early or self.steps >= self.budget

    def start_clock(self, seconds: float = 0.0, core_seconds: float = 0.0) -> None:
        self._started = time.perf_counter() - seconds
        self._started_computing = time.process_time() - core_seconds

    def compile_kernels(self) -> None:
        """Call before the clock starts. It changes no weights."""
        game, network = self.agent.game, self.agent.network
        if game.batch_size > 1024:  # Only a compiled game is played in such numbers, and only it has kernels.
            contest(game, self.agent, RandomAgent(), ContestSettings(games=2), Stream.SELECTION)
        if network.runs_on_kernels:
            inputs = network.tensor(np.ones((FEWEST_ROWS, sum(network.shape[:3])), np.float32))
            logits = network.logits(inputs)
            choices, _ = sample(logits.detach(), compiled=True)
            log_probs, entropies = log_prob_and_entropy(logits, choices, compiled=True)
            (log_probs + entropies + network.values(inputs)[:, 0]).sum().backward()
            network.zero_grad()

    def progress(self) -> Progress:
        return Progress(
            steps=self.steps,
            total_steps=self.budget,
            seconds=self.seconds,
            stage=self.matchmaker.history[-1]["name"],
            latest=self.curve.points[-1] if self.curve.points else None,
        )

    def learn(
        self, carry_on: Callable[[], bool], report: Callable[[dict[str, Any]], None], save: Callable[[], None]
    ) -> None:
        """Train until the run is finished, or until `carry_on` says no.

        After each update come `report`, with its metrics, then the callbacks, and then `save`.
        """

        def before_update() -> None:
            self.is_sound = False

        def on_update(measured: dict[str, float]) -> None:
            metrics = self._end_update(measured)
            report(metrics)
            answers = [callback(Update(self.steps, dict(metrics), self.agent)) for callback in self._callbacks]
            stop = any(isinstance(answer, bool | np.bool_) and not answer for answer in answers)
            self.stopped_early = stop and self.steps < self.budget
            save()
            if self.finished or not carry_on():
                raise _Ended
            self._begin_rollout()

        try:
            with suppress(_Ended):
                if not self.finished:
                    self._begin_rollout()
                    self.learner.learn(self.steps, self.budget, carry_on, before_update, on_update)
        except DivergedError as error:
            self.is_sound = False
            raise CoevError(
                f"training diverged after {self.steps:,} steps ({error}); lower learning_rate or the rewards"
            ) from None

    def add_curve_point(self) -> CurvePoint:
        """Unless there is one for these very weights."""
        if self.curve.points and self.curve.points[-1].steps == self.steps:
            return self.curve.points[-1]
        self.on_point()
        return self.curve.add(self.steps, lambda: self.seconds, self.progress().stage)

    def _begin_rollout(self) -> None:
        self.matchmaker.begin_rollout(self.steps, self.budget)
        if self.stand_in:
            self.stand_in.begin_rollout(self.steps, self.budget)
        self._seed_libraries()
        self._began = self.seconds, *self._games_and_wins()

    def _end_update(self, measured: dict[str, float]) -> dict[str, Any]:
        weights = torch.cat([weight.detach().flatten() for weight in self.agent.network.parameters()])
        if not (math.isfinite(measured["value_loss"]) and weights.abs().max().isfinite()):
            raise DivergedError("its weights or its values are no longer finite numbers")
        seconds, games, wins = (
            now - then for now, then in zip((self.seconds, *self._games_and_wins()), self._began, strict=True)
        )
        self.steps, self.is_sound = self.steps + self.rollout, True
        metrics = {
            **{name: value if math.isfinite(value) else None for name, value in measured.items()},
            "steps_per_second": self.rollout / seconds,
            "games": games,
            "train_win_rate": wins / games if games else None,
        }
        if self.curve.is_due(self.steps - self.rollout, self.steps, self.budget):
            point = self.add_curve_point()
            metrics |= {"curve_win_rate": point.win_rate, "curve_mean_return": point.mean_return}
            metrics |= {} if point.exploitability is None else {"curve_exploitability": point.exploitability}
        where = {"format": METRICS_FORMAT, "steps": self.steps, "seconds": self.seconds, "stage": self.progress().stage}
        return where | metrics | where  # They come first, and an algorithm's own metrics cannot replace them.

    def _games_and_wins(self) -> tuple[int, int]:
        records = self.matchmaker.played().values()
        return sum(record["games"] for record in records), sum(record["wins"] for record in records)

    def _share_spent(self) -> float:
        return self.steps / max(self.budget, 1)

    def _seed_libraries(self) -> None:
        """stable-baselines3 draws from the global generators. Seeding each update leaves no state to save."""
        for_torch, for_numpy = np.random.SeedSequence([self._seed, self.steps]).generate_state(2).tolist()
        # To seed a GPU that is not in use costs a millisecond.
        (torch.default_generator if self._device.type == "cpu" else torch).manual_seed(for_torch)
        np.random.seed(for_numpy)
        random.seed(for_numpy)
