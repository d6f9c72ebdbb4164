"""The public modules, and the bench's promise to use nothing else."""

import ast
import inspect
import json
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

from coev import CoevError, evaluate
from coev.bench import read_measurement, run_command, save_measurement, write_file
from coev.results import compare, mean_curve, read_results
from coev.stats import mean, mean_grade, rate, ratings

ROOT = Path(__file__).parents[2]
BENCH = ("agents", "curriculum", "envs", "game", "league", "llm", "paper", "slurm", "sweep")
MODULES = ("coev", "coev.bench", "coev.envs.gin_rummy", "coev.results", "coev.stats")
PUBLIC = {*MODULES, *(f"{module}.{name}" for module in MODULES for name in import_module(module).__all__)}
LEVERS = ROOT / "sweep/results/levers"


def private_imports(source):
    names = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            home = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            names += [home + alias.name for alias in node.names]
    return [name for name in names if name.partition(".")[0] == "coev" and name not in PUBLIC]


def test_the_check_tells_private_imports_from_public_ones():
    source = "import coev.cli, coeval\nfrom coev.envs import gin_rummy\ndef f():\n    from coev import train, web"
    assert private_imports(source) == ["coev.cli", "coev.web"]
    assert private_imports("from coev.stats import mean, mean_interval") == ["coev.stats.mean_interval"]


@pytest.mark.parametrize("folder", BENCH)
def test_a_bench_folder_imports_public_names_only_and_has_a_readme(folder):
    found = {script.name: private_imports(script.read_text()) for script in (ROOT / folder).rglob("*.py")}
    assert {script: names for script, names in found.items() if names} == {}
    assert (ROOT / folder / "README.md").is_file()


@pytest.mark.parametrize("module", ["coev.bench", "coev.results", "coev.stats"])
def test_a_public_module_lists_all_that_it_defines(module):
    members = inspect.getmembers(import_module(module), lambda one: getattr(one, "__module__", None) == module)
    assert [name for name, _ in members if not name.startswith("_")] == sorted(import_module(module).__all__)


def test_a_script_starts_without_the_heavy_packages():
    code = "import sys, coev.bench; print(*{'numba', 'numpy', 'torch'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""


def test_a_measurement_reads_back_with_its_command_and_other_files_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["mine.py", "two words"])
    save_measurement(f"{tmp_path}/new/speed.json", {"speed": 3})
    measured = read_measurement(tmp_path / "new/speed.json")
    assert (measured["speed"], measured["command"]) == (3, "python mine.py 'two words'")
    write_file(tmp_path / "other/file.json", "{}")
    with pytest.raises(CoevError, match="not a coev-measurement file"):
        read_measurement(tmp_path / "other/file.json")
    with pytest.raises(CoevError, match="cannot be made"):
        save_measurement(tmp_path / "other/file.json/speed.json", {})


def test_a_command_returns_if_it_succeeds_and_exits_if_not(capsys):
    run_command("eval", "random", "random", "--game", "tictactoe", "--games", 4, "--json")
    assert json.loads(capsys.readouterr().out)["games"] == 4
    with pytest.raises(SystemExit, match="2"):
        run_command("eval", "nobody", "random", "--game", "tictactoe")


def test_means_and_rates_match_the_tables():
    assert mean([1, 2, 3]) == pytest.approx((2, 2 - 4.3027 / 3**0.5, 2 + 4.3027 / 3**0.5), abs=1e-4)  # t(2) = 4.3027
    assert mean([6], [4]) == (1.5, None, None)
    assert rate([0] * 10, [1] * 10) == pytest.approx((0, 0, 0.2775), abs=1e-4)  # Wilson's, for none of ten.


@pytest.mark.parametrize(
    ("events", "trials", "cause"), [([], [], "one sample or more"), ([1, 0], [1], "shapes"), ([2], [1], "from 0 to")]
)
def test_samples_that_give_no_rate_are_refused(events, trials, cause):
    with pytest.raises(CoevError, match=cause):
        rate(events, trials)


def test_ratings_need_every_agent_linked_to_the_anchor():
    grade = evaluate("random", "random", "tictactoe", 2)
    rates = {"games": 99_999, "win_rate": 10 / 11, "draw_rate": 0}  # Odds of ten to one are 400 points.
    ab, bc, cd = (grade.model_copy(update={"agent": a, "opponent": b} | rates) for a, b in ("ab", "bc", "cd"))
    found = {name: round(rating.value) for name, rating in ratings([ab, bc, cd], "d").items()}
    assert found == {"a": 1200, "b": 800, "c": 400, "d": 0}
    with pytest.raises(CoevError, match="links a to d"):
        ratings([ab, cd], "d")
    with pytest.raises(CoevError, match="unknown anchor"):
        ratings([ab], "d")


def test_a_sweeps_results_give_the_means_and_differences_of_its_files():
    def stored(cell):
        return [json.loads((LEVERS / f"{cell}_s{seed}.json").read_text()) for seed in range(3)]

    def average(cell, opponent):
        return sum(result["eval"][opponent]["win_rate"] for result in stored(cell)) / 3

    cells = read_results(str(LEVERS)).cells
    assert [run.name for run in cells["belief"]] == ["belief_s0", "belief_s1", "belief_s2"]
    grades = [run.benchmark_grade for run in cells["belief"]]
    assert mean_grade(grades).value == pytest.approx(average("belief", "gold"))
    for against in (None, "random"):
        [(name, difference)] = compare({"a": cells["belief"], "b": cells["baseline"]}, "b", against=against).items()
        expected = average("belief", against or "gold") - average("baseline", against or "gold")
        assert (name, difference.pairs, difference.estimate.value) == ("a", 3, pytest.approx(expected))
    ends = [result["curve"][-1] for result in stored("belief")]
    assert mean_curve(cells["belief"])[ends[0]["steps"]].value == pytest.approx(sum(p["win_rate"] for p in ends) / 3)
    for mistake in ({"baseline": "base"}, {"metric": "wins"}, {"against": "ace"}):
        with pytest.raises(CoevError, match="unknown"):
            compare(cells, **{"baseline": "baseline"} | mistake)
