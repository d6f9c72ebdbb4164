"""The committed results, as scores with intervals. Asking for one that is not there raises `Missing`."""

import json
import tomllib
from collections import defaultdict
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from coev import Coevolution, Evaluation
from coev.bench import read_measurement, run_command
from coev.results import Results, Run, compare, mean_curve, read_results
from coev.stats import mean, mean_grade

PAPER = Path(__file__).parent
GRIDS = PAPER.parent / "sweep"
RESULTS = GRIDS / "results"
LADDER = PAPER.parent / "coev/web/static/strengths.json"
PUBLISHED = tomllib.loads((PAPER / "published.toml").read_text("utf-8"))
EXPERIMENTS = ("reproduction", "balance", "curriculum", "stacked", "bribe", "path", "networks", "negatives", "levers")
CONFIRMATORY = ("confirmatory", "confirmatory_warm", "confirmatory_full", "confirmatory_second")
BASELINE = "curriculum/baseline"


class Missing(Exception):
    def __str__(self) -> str:
        return f"no result for {self.args[0]}"


class Score(NamedTuple):
    value: float
    low: float
    high: float
    basis: str  # What it rests on.
    steps: int | None = None  # Of each run, if it comes from training.
    style: str = "rate"  # Or "points", for a difference of rates, or "number".

    def show(self, value: float) -> str:
        text = {"rate": f"{value:.1%}", "points": f"{100 * value:+z.1f}", "number": f"{value:+z.3f}"}[self.style]
        return text.replace("-", "\N{MINUS SIGN}")

    @property
    def figure(self) -> str:
        return self.show(self.value) + " points" * (self.style == "points")

    def __str__(self) -> str:
        return f"{self.figure} ({self.show(self.low)} to {self.show(self.high)})"


def millions(steps: float) -> str:
    return f"{steps / 1e6:.1f}M"


def of_grade(grade: Evaluation, metric: str = "win_rate") -> Score:
    basis = f"{grade.games:,} {'matches' if 'match_to' in grade.rules else 'hands' if 'gin' in grade.game else 'games'}"
    style = "rate" if metric.endswith("_rate") else "number"
    return Score(getattr(grade, metric), *grade.intervals[metric], basis, style=style)


def read_cards() -> dict[str, dict[str, Any]]:
    """The shipped agents' cards, by game and name."""
    with redirect_stdout(StringIO()) as printed:
        run_command("agents", "--json")
    return json.loads(printed.getvalue())["games"]


class Evidence:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.cards = read_cards()
        self.cells: dict[str, list[Run]] = {}  # By "experiment/cell".
        self.absent: list[str] = []  # Runs that a grid plans, and files that were refused.
        self._unfinished: set[str] = set()
        for experiment in (*EXPERIMENTS, *CONFIRMATORY):
            self._gather(experiment)

    def _results(self, experiment: str) -> Results:
        folder = self.folder / experiment
        return read_results(folder) if any(folder.glob("*.json")) else Results({}, {}, [])

    def _gather(self, experiment: str) -> None:
        found = self._results(experiment)
        self.absent += [f"{experiment}/{complaint}" for complaint in found.left_out]
        grid = tomllib.loads((GRIDS / f"{experiment}.toml").read_text("utf-8"))
        for cell in grid["cells"]:
            name = f"{experiment}/{cell}"
            self.cells[name] = runs = found.cells.get(cell, [])
            seeds = {run.seed for run in runs}
            self.absent += [f"{name}_s{seed}" for seed in grid["seeds"] if seed not in seeds]
            if experiment in CONFIRMATORY and seeds != set(grid["seeds"]):  # An early look would spoil the error rate.
                self._unfinished.add(name)

    def runs(self, cell: str) -> list[Run]:
        if cell in self._unfinished or len(self.cells[cell]) < 2:  # One seed gives no interval.
            raise Missing(cell)
        return self.cells[cell]

    def _basis(self, cell: str, against: str) -> tuple[str, int]:
        run, *_ = runs = self.runs(cell)
        budget = f"{millions(run.steps)} steps" if run.steps else "imitation alone"
        return f"{len(runs)} seeds, {budget}, {run.grades[against].games:,} hands each", run.steps

    def score(self, cell: str, metric: str = "win_rate", against: str = "gold") -> Score:
        return Score(*mean_grade([run.grades[against] for run in self.runs(cell)], metric), *self._basis(cell, against))

    def gain(self, cell: str, over: str = BASELINE, metric: str = "win_rate", against: str = "gold") -> Score:
        """The difference, paired by seed."""
        difference = compare({name: self.runs(name) for name in (cell, over)}, over, metric, against).get(cell)
        if not difference or difference.pairs < 2:
            raise Missing(f"{cell} on the seeds of {over}")
        basis, steps = self._basis(cell, against)
        return Score(*difference.estimate, basis, steps or self.runs(over)[0].steps, "points")

    def standing(self, cells: list[str], over: str) -> list[str]:
        """Those of `cells` whose difference stands after Holm's correction for their number."""
        differences = compare({cell: self.cells[cell] for cell in (*cells, over)}, over) if self.cells[over] else {}
        return [cell for cell, difference in differences.items() if difference.significant]

    def curve(self, cell: str) -> np.ndarray:
        """(points, 4): the steps, and the win rate with its interval, on the selection deals."""
        points = mean_curve(self.runs(cell))
        return np.array([(steps, *estimate) for steps, estimate in points.items() if estimate.low is not None])

    def _file(self, name: str) -> Path:
        if not (path := self.folder / f"{name}.json").exists():
            raise Missing(f"{name}.json")
        return path

    def measured(self, name: str) -> dict[str, Any]:
        return read_measurement(self._file(name))

    def grades(self, name: str) -> list[Evaluation]:
        return [Evaluation.model_validate(grade) for grade in self.measured(name)["evaluations"]]

    def duel(self, name: str, agent: str, opponent: str = "gold", metric: str = "win_rate", game: str = "gin") -> Score:
        """From the file `name`. An agent is known by its spec, without any label."""
        for grade in self.grades(name):
            if (grade.game, grade.agent.split(" ")[0], grade.opponent.split(" ")[0]) == (game, agent, opponent):
                return of_grade(grade, metric)
        raise Missing(f"{agent} against {opponent} in {name}.json")

    def card(self, agent: str, opponent: str = "gold", metric: str = "win_rate", game: str = "gin") -> Score:
        """A shipped agent's result in the benchmark."""
        grades = self._card(agent, game)["grades"].values()
        return of_grade(next(Evaluation(**grade) for grade in grades if grade["opponent"] == opponent), metric)

    def core_minutes(self, agent: str, game: str = "gin") -> str:
        return f"{self._card(agent, game)['training']['core_minutes']:.1f}"

    def _card(self, agent: str, game: str) -> dict[str, Any]:
        if agent not in self.cards[game]:
            raise Missing(f"the card of {agent}")
        return self.cards[game][agent]

    def budget(self, cell: str) -> str:
        return millions(self.runs(cell)[0].steps)

    def exploiter(self, target: str) -> Score:
        if not (runs := self._results("exploiters").cells.get(target)):
            raise Missing(f"exploiters/{target}")
        return of_grade(runs[0].benchmark_grade)

    def response(self) -> Score:
        """What a learner that starts as the ace for matches wins from it, by training against it alone."""
        found = json.loads(self._file("agents/ace-exploiter").read_bytes())
        score = of_grade(Evaluation(**found["eval"]["ace"]))
        return score._replace(basis=f"{score.basis}, after {millions(found['steps'])} steps")

    def poker(self, game: str, method: str) -> str:
        """The exact exploitability at the end of a run, as the median of its seeds."""
        ends = [curve[-1]["exploitability"] for curve in self.measured(f"equilibria/{game}_{method}")["curves"]]
        return f"{np.median(ends):.3f}"

    def shipped_runs(self) -> list[Run]:
        """Those of the shipped agents for `gin`."""
        return [run for runs in self._results("agents/gin").cells.values() for run in runs]

    def scaling(self) -> dict[int, list[tuple[int, float, Score]]]:
        """By width: each run's steps, its core-minutes, and the matches that it won against the earlier ace."""
        by_width = defaultdict(list)
        for (run,) in self._results("scaling").cells.values():
            point = run.steps, json.loads(run.file.read_bytes())["core_seconds"] / 60, of_grade(run.benchmark_grade)
            by_width[run.config["network"]["hidden"][0]].append(point)
        return {width: sorted(points) for width, points in sorted(by_width.items())}

    def scaled_up(self) -> tuple[int, float, Score]:
        """The same, of the shipped ace for matches."""
        run = json.loads(self._file("agents/gin-standard/ace").read_bytes())
        return run["steps"], run["core_seconds"] / 60, of_grade(self.grades("agents/earlier-ace")[0])

    def keep_best_gain(self, experiment: str) -> Score:
        runs = [run for run in self.measured("keep_best")["runs"] if run["run"].startswith(f"{experiment}/")]
        by_seed = defaultdict(list)  # Runs that share a seed are not independent.
        for run in runs:
            by_seed[run["run"].rpartition("_s")[2]].append(run["kept"] - run["last"])
        if len(by_seed) < 2:
            raise Missing(f"keep-best in {experiment}")
        estimate = mean([np.mean(gains) for gains in by_seed.values()])
        steps = min(run["steps"] for run in runs)
        basis = f"{len(by_seed)} seeds, {len(runs)} runs of {millions(steps)} steps"
        return Score(*estimate, basis, steps, "points")

    def leduc(self, method: str, agent: str, metric: str = "return_against_cfr") -> Score:
        measured = self.measured(f"games/leduc_{method}")
        grade = measured["grades"][agent][metric]
        hands = f", {measured['episodes']:,} hands" if "episodes" in measured else ""
        basis = f"{len(grade['by_seed'])} seeds{hands}, graded exactly" if grade["ci95"] else "exact"
        return Score(grade["mean"], *(grade["ci95"] or [grade["mean"]] * 2), basis, style="number")

    def board_game(self, game: str, opponent: str, metric: str = "win_rate") -> Score:
        runs = self.measured(f"games/{game}")["runs"]
        played = [grade for run in runs for grade in (*run["result"]["eval"].values(), *run["further"])]
        grades = [Evaluation(**grade) for grade in played if grade["opponent"] == opponent]
        return Score(*mean_grade(grades, metric), f"{len(grades)} seeds, {of_grade(grades[0]).basis} each")

    def coevolved(self, side: str, number: int = -1) -> Score:
        """The grade of the `llm` or the `network` in Gin Rummy after a round, by default the last."""
        run = Coevolution.model_validate_json(self._file("coevolution/gin").read_bytes())
        return of_grade(getattr(run.rounds[number], side))

    def rung(self, agent: str) -> Score:
        """An agent's grade for the web game's ladder."""
        return of_grade(Evaluation(**json.loads(LADDER.read_bytes())["games"]["gin"][agent]["evaluation"]))

    def third_stage(self, measure: str, arm: str | None = None, without: int | None = None) -> Score:
        """One arm's mean, or with no `arm` the model's less self-play's, paired by seed. `without` is a seed."""
        measured = self.measured("llm/third-stage")
        runs = {
            name: np.array([run[measure] for seed, run in enumerate(its) if seed != without])
            for name, its in measured["arms"].items()
            if arm in (None, name)
        }
        values = runs[arm] if arm else runs["llm"] - runs["self-play"]
        basis = f"{len(values)} seeds, {millions(measured['steps'])} steps, {measured['games']:,} hands each"
        return Score(*mean(values), basis, measured["steps"], "rate" if arm and "margin" not in measure else "points")

    def llm(self, measure: str) -> Score:
        found = self.measured("llm/smollm2-135m")["summary"][measure]
        unit, style = ("hands", "rate") if "rate" in measure else ("moves", "number")
        return Score(found["value"], *found["ci95"], f"{found['of']:,} {unit} of SmolLM2-135M", style=style)
