"""One run in memory: the learner, its opponents, its curve and best weights, and all of that on disk."""

import copy
import time
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.callbacks import ConvertCallback

from coev.agents.base import Agent
from coev.agents.neural import NetworkAgent
from coev.agents.uniform import RandomAgent
from coev.arena.contest import ContestSettings, contest
from coev.arena.evaluation import Evaluation
from coev.curriculum.matchmaker import Matchmaker
from coev.curriculum.schedule import STAND_IN
from coev.games.base import Batch
from coev.gin_rummy.game import GinRummy
from coev.networks import build_network
from coev.networks.compiled.categorical import log_prob_and_entropy, sample
from coev.networks.compiled.stack import FEWEST_ROWS
from coev.offline.imitation import Imitator
from coev.offline.settings import Imitation
from coev.offline.stand_in import StandIn
from coev.support.errors import CoevError
from coev.support.provenance import provenance
from coev.support.seeds import Stream
from coev.support.tensors import read_tensors, write_tensors
from coev.training.config import CoevConfig
from coev.training.result import CurvePoint, Progress
from coev.training.rewards import RewardFunction
from coev.training.sb3.learners import make_learner
from coev.training.sb3.vec_env import CurriculumVecEnv
from coev.training.setup import Setup
from coev.training.signals import StopRequest, TrainingInterrupted

_STATE_FORMAT = "coev-state/1"


class Run:
    def __init__(self, config: CoevConfig, setup: Setup, batch: Batch, threads: int, device: torch.device) -> None:
        self.config = config
        self.setup = setup
        self.threads = threads
        self.rollout = config.n_envs * config.n_steps
        self.budget = -(-config.total_steps // self.rollout) * self.rollout
        self.steps = 0
        self.curve: list[CurvePoint] = []
        self.resumed_at: list[int] = []
        self.imitation: dict[str, Any] | None = None
        self.provenance = provenance()  # Now, since the checkout may move on during a long run.
        self.start_clock()

        self._seed_libraries()
        game = setup.game
        network = build_network(config.network, setup.shape).to(device)
        if setup.embedding:
            network.get_submodule("stage.embedding").load_state_dict(setup.embedding.state_dict())
        if setup.warm_start:
            network.load_state_dict(setup.warm_start.network.state_dict())
        self.agent = NetworkAgent("learner", network, game, config.eval_sample)
        self.best = self.agent.frozen("learner")
        itself = NetworkAgent("self", network, game, config.curriculum.sample)
        named, self.stand_in = dict(setup.opponents), None
        if (stand_in := config.curriculum.stand_in) and setup.stand_in_dataset:
            self.stand_in = StandIn(stand_in, setup.stand_in_dataset, setup.stand_in_teacher, config.seed, device)
            named[STAND_IN] = self.stand_in
        self.matchmaker = Matchmaker(config.curriculum, itself, named, setup.seed_models, config.seed)
        reward_function = partial(RewardFunction, config.reward, config.gamma, config.reward_transform)
        self.env = CurriculumVecEnv(batch, self.agent, self.matchmaker, reward_function, config.seed)
        self.learner = make_learner(config, self.env, network, self._learning_rate, device)

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self._started

    @property
    def core_seconds(self) -> float:
        return time.process_time() - self._started_computing

    def start_clock(self, seconds: float = 0.0, core_seconds: float = 0.0) -> None:
        self._started = time.perf_counter() - seconds
        self._started_computing = time.process_time() - core_seconds

    def compile_kernels(self) -> None:
        """Call before the clock starts. It changes no weights."""
        if isinstance(self.setup.game, GinRummy):
            self.grade(self.agent, RandomAgent(), 2, Stream.SELECTION)
        network, shape = self.agent.network, self.setup.shape
        if network.compiled:
            inputs = network.tensor(np.ones((FEWEST_ROWS, shape.features + shape.choices + shape.secrets), np.float32))
            log_probs, entropies = log_prob_and_entropy(logits := network.logits(inputs), sample(logits)[0])
            (log_probs + entropies + network.values(inputs)[:, 0]).sum().backward()
            network.zero_grad()

    def progress(self) -> Progress:
        return Progress(
            steps=self.steps,
            total_steps=self.budget,
            seconds=self.seconds,
            stage=self.matchmaker.history[-1]["name"],
            latest=self.curve[-1] if self.curve else None,
        )

    def imitate(self, settings: Imitation, stop: StopRequest) -> None:
        def give_way() -> None:
            if stop.received:
                raise TrainingInterrupted(stop.received, "stopped during imitation, which the next run begins again")

        target = "outcome" if self.config.select_by == "win_rate" else "return"
        random = np.random.default_rng(self.config.seed)
        imitator = Imitator(self.agent, settings, target, self.config.weight_decay, self.threads, random, give_way)
        self.imitation = imitator.learn(self.setup.dataset, self.setup.teacher)

    def update(self, stop: StopRequest) -> None:
        """One rollout and one update, and a point of the curve if one is due. A stop drops the rollout."""
        self.matchmaker.begin_rollout(self.steps, self.budget)
        if self.stand_in:
            self.stand_in.begin_rollout(self.steps, self.budget)
        self._seed_libraries()
        abandoned = False

        def carry_on(*_: Any) -> bool:
            nonlocal abandoned
            abandoned = stop.received is not None
            return not abandoned

        callback = ConvertCallback(carry_on)
        self.learner.learn(self.rollout, callback, reset_num_timesteps=False)
        callback.locals = {}  # They include the callback, a cycle that would keep observations until a full collection.
        if abandoned:
            return
        if not all(weights.isfinite().all() for weights in self.agent.network.parameters()):
            raise CoevError(f"training diverged after {self.steps:,} steps; lower learning_rate or the rewards")
        points_before = self.steps * self.config.curve_points // self.budget
        self.steps += self.rollout
        if self.steps * self.config.curve_points // self.budget > points_before:
            self.add_curve_point()

    def add_curve_point(self) -> None:
        grade = self.grade(self.agent, self.setup.benchmark, self.config.selection_games, Stream.SELECTION)
        scores = grade.model_dump(include={"games", "win_rate", "ci95", "mean_return", "llm"})
        self.curve.append(CurvePoint(steps=self.steps, seconds=self.seconds, stage=self.progress().stage, **scores))
        if self.kept_point() is self.curve[-1]:
            self.best = self.agent.frozen("learner")

    def kept_point(self) -> CurvePoint:
        if not self.config.keep_best:
            return self.curve[-1]
        return max(self.curve, key=lambda point: (getattr(point, self.config.select_by), point.steps))

    def grade(self, agent: Agent, opponent: Agent, games: int, stream: Stream) -> Evaluation:
        config = self.config
        settings = ContestSettings(
            games=games, seed=config.eval_seed, threads=self.threads, openings=config.eval_openings
        )
        return contest(self.setup.game, agent, opponent, settings, stream)

    def save(self, path: Path) -> None:
        """Games in play are not saved. A resumed run starts new ones, further along the deal stream."""
        agents = {"learner": self.agent, "best": self.best}
        agents |= {snapshot.agent.name: snapshot.agent for snapshot in self.matchmaker.pool.snapshots}  # type: ignore[misc]
        groups = {name: agent.network.state_dict() for name, agent in agents.items()}
        groups |= {f"adam {index}": state for index, state in self._optimiser().state_dict()["state"].items()}
        groups |= self.stand_in.tensors() if self.stand_in else {}
        header = {
            "format": _STATE_FORMAT,
            "features_version": self.setup.encoder.version,
            "steps": self.steps,
            "seconds": self.seconds,
            "core_seconds": self.core_seconds,
            "deals": self.env.deals,
            "games_without_a_move": self.env.games_without_a_move,
            "curve": [point.model_dump() for point in self.curve],
            "resumed_at": self.resumed_at,
            "imitation": self.imitation,
            "matchmaker": self.matchmaker.state(),
            "stand_in": self.stand_in.report() if self.stand_in else None,
        }
        tensors = {f"{group}/{name}": tensor for group, table in groups.items() for name, tensor in table.items()}
        write_tensors(path, tensors, header)

    def restore(self, path: Path) -> None:
        tensors, header = read_tensors(path, _STATE_FORMAT)
        groups: dict[str, dict[str, torch.Tensor]] = {}
        for key, tensor in tensors.items():
            group, _, name = key.partition("/")
            groups.setdefault(group, {})[name] = tensor

        def load_snapshot(name: str) -> Agent:
            network = copy.deepcopy(self.agent.network)
            network.load_state_dict(groups[name])
            return NetworkAgent(name, network, self.setup.game, self.config.curriculum.sample)

        self.agent.network.load_state_dict(groups["learner"])
        self.best.network.load_state_dict(groups["best"])
        moments = {int(name.split()[1]): state for name, state in groups.items() if name.startswith("adam ")}
        self._optimiser().load_state_dict(self._optimiser().state_dict() | {"state": moments})
        self.matchmaker.restore(header["matchmaker"], load_snapshot)
        if self.stand_in:
            self.stand_in.restore(groups, header["stand_in"])
        self.steps = header["steps"]
        self.env.deals = header["deals"]
        self.env.games_without_a_move = header["games_without_a_move"]
        self.curve = [CurvePoint(**point) for point in header["curve"]]
        self.resumed_at = [*header["resumed_at"], self.steps]
        self.imitation = header["imitation"]
        self.start_clock(header["seconds"], header.get("core_seconds", header["seconds"]))

    def _optimiser(self) -> torch.optim.Optimizer:
        return self.learner.policy.optimizer

    def _learning_rate(self) -> float:
        left = 1 - self.steps / max(self.budget, 1) if self.config.lr_schedule == "linear" else 1
        return self.config.learning_rate * left

    def _seed_libraries(self) -> None:
        """stable-baselines3 draws from the global generators. Seeding each update leaves no state to save."""
        for_torch, for_numpy = np.random.SeedSequence([self.config.seed, self.steps]).generate_state(2).tolist()
        torch.manual_seed(for_torch)
        np.random.seed(for_numpy)
