"""A run's grades against its benchmark agent: the curve, the best weights so far, and the final grade."""

from collections.abc import Callable

from coev.agents.base import Agent
from coev.agents.neural import NetworkAgent
from coev.agents.uniform import RandomAgent
from coev.arena.contest import ContestSettings, contest
from coev.arena.evaluation import Evaluation
from coev.arena.exact import exploitability
from coev.support.processes import Processes
from coev.support.seeds import Stream
from coev.training.result import CurvePoint
from coev.training.settings import GradingSettings


class Curve:
    def __init__(
        self, settings: GradingSettings, learner: NetworkAgent, benchmark: Agent, threads: int, processes: Processes
    ) -> None:
        self.points: list[CurvePoint] = []
        self.best = learner.frozen(learner.name)
        self.notes: list[str] = []  # Of all its grades so far.
        self._settings = settings
        self._learner = learner
        self._benchmark = benchmark
        self._threads = threads
        self._processes = processes

    def is_due(self, before: int, steps: int, budget: int) -> bool:
        return steps * self._settings.curve_points // budget > before * self._settings.curve_points // budget

    def add(self, steps: int, seconds: Callable[[], float], stage: str) -> CurvePoint:
        grade = self._grade(self._learner, self._benchmark, self._settings.selection_games, Stream.SELECTION)
        scores = grade.model_dump(include=CurvePoint.model_fields.keys() - {"seconds"})
        if self._settings.select_by == "exploitability" and grade.exploitability is None:  # Not a small game.
            scores["exploitability"] = exploitability(self._learner.game, self._learner)
        point = CurvePoint(steps=steps, seconds=seconds(), stage=stage, **scores)
        if self._kept([*self.points, point]) is point:
            self.best = self._learner.frozen(self._learner.name)
        self.points.append(point)
        return point

    @property
    def kept_steps(self) -> int:
        return self._kept(self.points).steps

    def final_grades(self) -> dict[str, Evaluation]:
        opponents = {agent.name: agent for agent in (self._benchmark, RandomAgent())}
        games = self._settings.eval_games
        return {name: self._grade(self.best, agent, games, Stream.GRADING) for name, agent in opponents.items()}

    def _kept(self, points: list[CurvePoint]) -> CurvePoint:
        if not self._settings.keep_best:
            return points[-1]
        sign = -1 if self._settings.select_by == "exploitability" else 1
        return max(points, key=lambda point: (sign * getattr(point, self._settings.select_by), point.steps))

    def _grade(self, agent: Agent, opponent: Agent, games: int, stream: Stream) -> Evaluation:
        seed, openings = self._settings.eval_seed, self._settings.eval_openings
        settings = ContestSettings(games=games, seed=seed, threads=self._threads, openings=openings)
        grade = contest(self._learner.game, agent, opponent, settings, stream, processes=self._processes)
        self.notes += [note for note in grade.notes if note not in self.notes]
        return grade
