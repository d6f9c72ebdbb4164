"""Runs a schedule: picks the opponent of each new game, hears the outcome, and moves through the stages."""

from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np

from coev.agents.base import Agent, Usage, total_usage
from coev.agents.neural import NetworkAgent
from coev.curriculum.pool import Opponent, Pool, Sampler
from coev.curriculum.schedule import POOL, SELF, Schedule, Stage
from coev.games.base import LOSS, WIN
from coev.support.arrays import Ints
from coev.support.processes import ALONE, Processes

_Name = tuple[str, str]  # An opponent's label and its agent's name, which are the same in every process.


class Matchmaker:
    """`learner` shares the weights being trained, which is how `self` follows them."""

    def __init__(
        self,
        schedule: Schedule,
        sampler: Sampler,
        learner: NetworkAgent,
        named: dict[str, Agent],
        seed_models: list[Agent],
        seed: int,
        processes: Processes = ALONE,
    ) -> None:
        self._schedule = schedule
        self.learner = learner
        self._fixed = {
            name: Opponent(agent.fork(), agent.name if agent.sees_everything else name)
            for name, agent in {**named, SELF: learner}.items()
        }
        self.itself = self._fixed[SELF]
        self.pool = Pool(
            schedule.pool, sampler, [Opponent(agent.fork(), f"{POOL}:{agent.name}") for agent in seed_models]
        )
        self._processes = processes
        self._random = np.random.default_rng(seed)
        self._snapshots_due = 0
        self._active: list[Opponent] = []
        self._recent_wins: deque[bool] = deque()
        self.history: list[dict[str, Any]] = []  # For each stage reached: when it began, and who was played.
        self._earlier_usage: dict[str, Usage] = {}  # Before a resume.
        self._others_usage: list[dict[str, Usage]] = []
        self._unshared: dict[_Name, Ints] = {}
        self._unshared_wins: list[bool] = []
        self._enter_next_stage(0)

    @property
    def stage(self) -> Stage:
        return self._schedule.stages[len(self.history) - 1]

    def begin_rollout(self, steps: int, budget: int) -> None:
        """Move on a stage if one is due, take a snapshot if one is due, and draw from the pool."""
        while self._stage_is_over(steps / budget):
            self._enter_next_stage(steps)
        due = int(round(steps / budget / self._schedule.pool.snapshot_every, 9)) + 1
        if due > self._snapshots_due:
            self._snapshots_due = due
            self.pool.add(Opponent(self.learner.frozen(f"snapshot at {steps}"), POOL, steps))
        self._active = self.pool.draw(self._random)

    def pick(self, games: int) -> tuple[list[Opponent], Ints]:
        """Some opponents, and which of them each game gets."""
        choices: list[Opponent] = []
        weights: list[float] = []
        for name, weight in self.stage.opponents.items():
            group = self._active if name == POOL else [self._fixed[name]]
            choices += group
            weights += [weight / len(group)] * len(group)
        return choices, self._random.choice(len(choices), games, p=np.array(weights) / sum(weights))

    def hear(self, opponent: Opponent, outcomes: Ints) -> None:
        """`outcomes` are the learner's. They count toward the stage in which the games end."""
        counts = len(outcomes), int((outcomes == WIN).sum()), int((outcomes == LOSS).sum())
        if alone := self._processes.count == 1:
            self._count(opponent.label, opponent, *counts)
        else:
            key = opponent.label, opponent.agent.name
            self._unshared[key] = np.add(self._unshared.get(key, 0), counts)
        # Games left over from an easier stage must not end this one.
        name = next((name for name, fixed in self._fixed.items() if fixed is opponent), POOL)
        if self.stage.win_rate and self.stage.opponents.get(name):
            (self._recent_wins if alone else self._unshared_wins).extend((outcomes == WIN).tolist())

    def share_outcomes(self) -> None:
        """Every process counts all outcomes in the same order, so they keep one pool and one stage."""
        everyone = self._processes.gather(
            (self._unshared, self._unshared_wins[-self.stage.window :], self._own_usage())
        )
        self._unshared, self._unshared_wins = {}, []
        known = {(one.label, one.agent.name): one for one in (*self._fixed.values(), *self.pool.members())}
        for counts, wins, _ in everyone:
            for key, its_counts in counts.items():
                self._count(key[0], known.get(key), *its_counts.tolist())
            self._recent_wins.extend(wins)
        self._others_usage = [usage for _, _, usage in everyone[1:]]

    def played(self) -> dict[str, dict[str, int]]:
        """Games, wins and losses against each opponent, over all stages."""
        totals: dict[str, dict[str, int]] = {}
        for stage in self.history:
            for label, record in stage["opponents"].items():
                before = totals.get(label, {})
                totals[label] = {name: count + before.get(name, 0) for name, count in record.items()}
        return totals

    def usage(self) -> dict[str, Usage]:
        """What each opponent that is a language model has been asked."""
        parts = self._earlier_usage, (own := self._own_usage()), *self._others_usage
        return {label: total_usage(part.get(label, {}) for part in parts) for label in own}

    def state(self) -> dict[str, Any]:
        """All but the snapshots' weights, as JSON."""
        return {
            "history": self.history,
            "recent_wins": list(self._recent_wins),
            "snapshots_due": self._snapshots_due,
            "snapshots": [snapshot.agent.name for snapshot in self.pool.snapshots],
            "records": [[member.points, member.games] for member in self.pool.members()],
            "random": self._random.bit_generator.state,
            "llm": self.usage(),
        }

    def restore(self, state: dict[str, Any], load_snapshot: Callable[[str], Agent]) -> None:
        self.history = state["history"]
        self._recent_wins = deque(state["recent_wins"], self.stage.window)
        self._snapshots_due = state["snapshots_due"]
        self.pool.snapshots = [
            Opponent(load_snapshot(name), POOL, int(name.split()[-1])) for name in state["snapshots"]
        ]
        for member, record in zip(self.pool.members(), state["records"], strict=True):
            member.points, member.games = record
        self._random.bit_generator.state = state["random"]
        if not self._processes.leads:
            self._random = np.random.default_rng([int(self._random.integers(2**63)), self._processes.rank])
        self._earlier_usage = state.get("llm", {})

    def _own_usage(self) -> dict[str, Usage]:
        opponents = *self._fixed.values(), *self.pool.seed_models
        return {opponent.label: used for opponent in opponents if (used := opponent.agent.usage())}

    def _count(self, label: str, opponent: Opponent | None, games: int, wins: int, losses: int) -> None:
        if opponent:
            opponent.record((games + wins - losses) / 2, games)
        record = self.history[-1]["opponents"].setdefault(label, {"games": 0, "wins": 0, "losses": 0})
        record["games"] += games
        record["wins"] += wins
        record["losses"] += losses

    def _stage_is_over(self, share: float) -> bool:
        stage, recent = self.stage, self._recent_wins
        if len(self.history) == len(self._schedule.stages):
            return False
        if stage.until is not None and share >= stage.until:
            return True
        return stage.win_rate is not None and len(recent) == stage.window and np.mean(recent).item() >= stage.win_rate

    def _enter_next_stage(self, steps: int) -> None:
        stage = self._schedule.stages[len(self.history)]
        name = stage.name or f"stage {len(self.history) + 1}"
        self.history.append({"name": name, "start_step": steps, "opponents": {}})
        self._recent_wins = deque(maxlen=stage.window)
