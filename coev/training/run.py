"""One run in memory: the learner, its opponents and its curve, from one update to the next."""

import math
import random
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch

from coev.agents.base import Agent
from coev.agents.neural import NetworkAgent
from coev.curriculum.matchmaker import Matchmaker
from coev.curriculum.schedule import STAND_IN
from coev.games.base import Batch
from coev.games.device import DeviceBatch
from coev.games.teams import batch_of_sides
from coev.networks.base import DivergedError
from coev.networks.building import build_network
from coev.networks.compiled.switch import compiled_passes
from coev.offline.stand_in import StandIn
from coev.support.errors import CoevError
from coev.support.fingerprints import name_of
from coev.support.processes import ALONE, Processes
from coev.support.provenance import available_cores
from coev.support.threads import kernel_threads, torch_threads
from coev.training.config import CoevConfig
from coev.training.curve import Curve
from coev.training.episodes import Episodes
from coev.training.mmd.learner import MmdLearner
from coev.training.placement import Placement, place
from coev.training.ppo.device_turns import DeviceTurns
from coev.training.ppo.learner import PpoLearner
from coev.training.ppo.turns import HostTurns
from coev.training.reporting.metrics import FORMAT as METRICS_FORMAT
from coev.training.result import CurvePoint, Progress
from coev.training.rewards import Payer, RewardFunction
from coev.training.sb3.learner import Learner
from coev.training.sb3.vec_env import EpisodeVecEnv
from coev.training.setup import Setup
from coev.training.shared_steps import copy_from_leader
from coev.training.warming import compile_kernels

_MOST_DEFAULT_THREADS = 4  # The networks are small, and more threads mostly wait for one another.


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


class _Counts(NamedTuple):
    """Of one process."""

    deals: int
    games_without_a_move: int
    core_seconds: float


class _Ended(Exception):
    """Leaves the algorithm's own loop between two updates."""


class Run:
    def __init__(
        self,
        config: CoevConfig,
        setup: Setup,
        batch: Batch | DeviceBatch,
        callbacks: Sequence[Callback],
        threads: int,
        placement: Placement,
        processes: Processes = ALONE,
    ) -> None:
        """`batch` holds this process's share of the games."""
        rollout = config.n_envs * config.n_steps
        self.budget = -(-config.total_steps // rollout) * rollout
        self.steps = 0
        self.stopped_early = False
        self.is_sound = True  # Not while its weights are ahead of its steps, nor once they have diverged.
        self.resumed_at: list[int] = []
        self.imitation: dict[str, Any] | None = None
        self.threads, self.placement, self.processes = threads, placement, processes
        self._seed = config.seed
        self._starts_trained = bool(config.imitation or setup.warm_start)
        self._followers: list[_Counts] = []
        self._games, self._all_games = len(batch.mover), config.n_envs
        self._callbacks = callbacks
        self.start_clock()

        self._seed_libraries()
        game, schedule, device = setup.game, config.curriculum, placement.device
        with compiled_passes(config.compiled):
            network = build_network(config.network, game, setup.shape.embedding).to(device)
        if setup.embedding:
            network.get_submodule("stage.embedding").load_state_dict(setup.embedding.state_dict())
        if setup.warm_start:
            network.load_state_dict(setup.warm_start.network.state_dict())
        self.agent = NetworkAgent("learner", network, game, config.eval_sample)
        self.curve = Curve(config, self.agent, setup.benchmark, threads, processes)
        self.on_point: Callable[[], None] = lambda: None
        named, self.stand_in = dict(setup.opponents), None
        if schedule.stand_in and setup.stand_in_dataset:
            with compiled_passes(config.compiled):
                teacher = setup.stand_in_teacher if processes.leads else None
                self.stand_in = StandIn(schedule.stand_in, setup.stand_in_dataset, teacher, config.seed, device)
            named[STAND_IN] = self.stand_in
        itself = NetworkAgent("self", network, game, schedule.sample)
        self.matchmaker = Matchmaker(schedule, setup.sampler, itself, named, setup.seed_models, config.seed, processes)
        self.episodes, self.learner = self._build_learner(config, setup, batch)
        self.extensions = {"algo": self.learner.algorithm, "extra_loss": setup.extra_loss, "sampling": setup.sampler}
        self.extensions |= {f"callback {index} {name_of(one)}": one for index, one in enumerate(callbacks)}

    def _build_learner(
        self, config: CoevConfig, setup: Setup, batch: Batch | DeviceBatch
    ) -> tuple[Episodes | DeviceTurns, Learner | PpoLearner | MmdLearner]:
        network, encoder, matchmaker, processes = (
            self.agent.network,
            self.agent.encoder,
            self.matchmaker,
            self.processes,
        )
        part, loss, rest = config.for_games(self._games), setup.extra_loss, (network, self._share_spent, processes)
        if isinstance(batch, DeviceBatch):
            payer = Payer(config.reward, config.gamma, setup.game, torch.where)
            turns = DeviceTurns(batch, matchmaker, payer, network, config.every_seat, config.seed, processes)
            return turns, PpoLearner(part, loss, turns, *rest, config.torch_compile)
        pay = RewardFunction(config.reward, config.gamma, config.reward_transform, setup.game, batch)
        itself = matchmaker.itself if config.every_seat or not setup.algorithm else None
        episodes = Episodes(batch, matchmaker, pay, config.seed, itself, processes)
        is_plain_ppo = config.algo == "ppo" and not config.algo_options
        if is_plain_ppo and (config.every_seat or network.has_own_loss):
            host = HostTurns(episodes, encoder, network, config.gamma)
            return episodes, PpoLearner(part, loss, host, *rest, config.torch_compile)
        if config.torch_compile:
            raise CoevError("torch_compile is for PPO with every_seat, or with its games on a GPU")
        if not setup.algorithm:
            return episodes, MmdLearner(part, loss, episodes, encoder, *rest)
        return episodes, Learner(part, setup.algorithm, loss, EpisodeVecEnv(episodes, encoder, setup.shape), *rest)

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self._started

    @property
    def core_seconds(self) -> float:
        return time.process_time() - self._started_computing + sum(one.core_seconds for one in self._followers)

    @property
    def games_without_a_move(self) -> int:
        return self.episodes.games_without_a_move + sum(one.games_without_a_move for one in self._followers)

    @property
    def finished(self) -> bool:
        return self.stopped_early or self.steps >= self.budget

    def start_clock(self, seconds: float = 0.0, core_seconds: float = 0.0) -> None:
        self._started = time.perf_counter() - seconds
        self._started_computing = time.process_time() - core_seconds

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

        def play_on() -> bool:
            self.processes.check()
            return carry_on()

        def before_update() -> None:
            self.matchmaker.share_outcomes()  # If a process has stopped, that is found here, with the run still sound.
            self.is_sound = False

        def on_update(measured: dict[str, float], decisions: int) -> None:
            metrics = self._end_update(measured, decisions)
            report(metrics)
            answers = [callback(Update(self.steps, dict(metrics), self.agent)) for callback in self._callbacks]
            stop = any(isinstance(answer, bool | np.bool_) and not answer for answer in answers)
            self.stopped_early = self.processes.from_leader(stop and self.steps < self.budget)
            save()
            if self.finished or not carry_on():
                raise _Ended
            self._begin_rollout()

        try:
            with suppress(_Ended):
                if not self.finished:
                    self._begin_rollout()
                    steps, budget = (count * self._games // self._all_games for count in (self.steps, self.budget))
                    self.learner.learn(steps, budget, play_on, before_update, on_update)
        except DivergedError as error:
            self.is_sound = False
            raise CoevError(
                f"training diverged after {self.steps:,} steps ({error}); lower learning_rate or the rewards"
            ) from None

    def grade_a_trained_start(self) -> bool:
        """So that keep-best can prefer the start to all that follows. Whether that was still to do."""
        if due := self._starts_trained and not self.curve.points:
            self.add_curve_point()
        return due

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
            copy_from_leader(self.stand_in.agent.network, self.processes)
        self._seed_libraries()
        self._began = self.seconds, *self._games_and_wins()

    def _end_update(self, measured: dict[str, float], decisions: int) -> dict[str, Any]:
        measured, decisions = self._pooled(measured, decisions)
        weights = torch.cat([weight.detach().flatten() for weight in self.agent.network.parameters()])
        if not (math.isfinite(measured.get("value_loss", 0)) and weights.abs().max().isfinite()):
            raise DivergedError("its weights or its values are no longer finite numbers")
        seconds, games, wins = (
            now - then for now, then in zip((self.seconds, *self._games_and_wins()), self._began, strict=True)
        )
        self.steps, self.is_sound = self.steps + decisions, True
        metrics = {
            **{name: value if math.isfinite(value) else None for name, value in measured.items()},
            "steps_per_second": decisions / seconds,
            "games": games,
            "train_win_rate": wins / games if games else None,
        }
        if self.curve.is_due(self.steps - decisions, self.steps, self.budget):
            point = self.add_curve_point()
            metrics |= {"curve_win_rate": point.win_rate, "curve_mean_return": point.mean_return}
            metrics |= {} if point.exploitability is None else {"curve_exploitability": point.exploitability}
        where = {"format": METRICS_FORMAT, "steps": self.steps, "seconds": self.seconds, "stage": self.progress().stage}
        return where | metrics | where  # They come first, and an algorithm's own metrics cannot replace them.

    def _pooled(self, measured: dict[str, float], decisions: int) -> tuple[dict[str, float], int]:
        """The mean of each metric over the processes, and the sum of their decisions. It also shares their counts."""
        own = _Counts(
            self.episodes.deals, self.episodes.games_without_a_move, time.process_time() - self._started_computing
        )
        tables, made, counts = zip(*self.processes.gather((measured, decisions, own)), strict=True)
        self.episodes.deals, self._followers = max(one.deals for one in counts), list(counts[1:])
        values = {name: [table[name] for table in tables if name in table] for name in tables[0]}
        return {name: sum(its) / len(its) for name, its in values.items()}, sum(made)

    def _games_and_wins(self) -> tuple[int, int]:
        records = self.matchmaker.played().values()
        return sum(record["games"] for record in records), sum(record["wins"] for record in records)

    def _share_spent(self) -> float:
        return self.steps / max(self.budget, 1)

    def _seed_libraries(self) -> None:
        """stable-baselines3 draws from the global generators. Seeding each update leaves no state to save."""
        sequence = np.random.SeedSequence([self._seed, self.steps])
        for_torch, for_numpy = sequence.generate_state(2 * self.processes.rank + 2)[-2:].tolist()
        # To seed a GPU that is not in use costs a millisecond.
        (torch.default_generator if self.placement.device.type == "cpu" else torch).manual_seed(for_torch)
        np.random.seed(for_numpy)
        random.seed(for_numpy)


@contextmanager
def open_run(config: CoevConfig, setup: Setup, callbacks: Sequence[Callback], processes: Processes) -> Iterator[Run]:
    """With its games, threads and kernels ready in every process."""
    threads = config.threads or min(max(1, available_cores() // processes.local_count), _MOST_DEFAULT_THREADS)
    with torch_threads(threads), ExitStack() as stack:
        placement, games = place(config, setup, processes), processes.share_of(config.n_envs)
        if placement.holds_games:
            batch = setup.game._device_batch()(setup.game, games, placement.device)
        else:
            batch = stack.enter_context(batch_of_sides(setup.game, games, config.workers))
        run = Run(config, setup, batch, callbacks, threads, placement, processes)
        if run.agent.network.runs_on_kernels:
            stack.enter_context(kernel_threads(threads))
        compile_kernels(run.agent, processes.local_rank)
        processes.gather(None)
        yield run
