"""The report: its figures, what it leaves out, and its page in a real browser."""

import csv
import json
import re
import shutil
import subprocess
import sys

import pytest
from scipy import stats
from sweep_tools import freeze, land, read, statuses

from coev.sweep.report.collection import collect
from coev.sweep.report.latex import render_tables
from coev.sweep.report.ranking import rank

SCORES = {
    "baseline": [0.30, 0.34, 0.38],
    "better": [0.40, 0.445, 0.478],
    "level": [0.33, 0.31, 0.39],
    "worse": [0.101, 0.14, 0.178],
}


def sweep_with(tmp_path, scores, extra=""):
    seeds = list(range(max(map(len, scores.values()))))
    sweep = freeze(tmp_path, f"seeds = {seeds}", "".join(f"[cells.{json.dumps(name)}]\n" for name in scores) + extra)
    for run in sweep.runs:
        if run.seed < len(scores[run.cell]):
            land(run, scores[run.cell][run.seed])
    return sweep


def rows_of(coev, folder, *flags, file="report.csv"):
    done = coev("report", folder, *flags)
    assert done.returncode == 0, done.stderr
    with (folder / file).open(newline="", encoding="utf-8") as text:
        return {row["cell"]: row for row in csv.DictReader(text) if row["opponent"] == "gold"}


def test_cells_are_ranked_and_paired_with_the_baseline_by_seed(coev, tmp_path):
    rows = rows_of(coev, sweep_with(tmp_path, SCORES).path)
    assert [(cell, row["rank"], row["verdict"]) for cell, row in rows.items()] == [
        ("better", "1", "higher"),
        ("level", "2", "no difference shown"),
        ("baseline", "3", "baseline"),
        ("worse", "4", "lower"),
    ]
    for column, test in (
        ("mean", stats.ttest_1samp(SCORES["better"], 0)),
        ("difference", stats.ttest_rel(SCORES["better"], SCORES["baseline"])),
    ):
        found = [float(rows["better"][f"{column}_{end}"]) for end in ("low", "high")]
        assert found == pytest.approx(test.confidence_interval(), abs=1e-6)
    assert (rows["better"]["seeds"], rows["better"]["games"]) == ("3", "60")


def test_difference_that_could_be_luck_among_many_is_not_called(coev, tmp_path):
    scores = {"baseline": [0.3, 0.3, 0.3], "lucky": [0.32, 0.33, 0.34]}  # p is 0.035.
    assert rows_of(coev, sweep_with(tmp_path, scores).path)["lucky"]["verdict"] == "higher"
    sweep = sweep_with(tmp_path, scores | {"other": [0.29, 0.3, 0.31], "single": [0.99]})
    assert {row["verdict"] for row in rows_of(coev, sweep.path).values()} == {"baseline", "no difference shown"}
    assert "0 higher, 0 lower, and 3 still open" in (sweep.path / "report.html").read_text()


def test_other_deals_are_not_paired_and_other_games_are_not_ranked_together(coev, tmp_path):
    sweep = sweep_with(tmp_path, {"baseline": [0.1, 0.11], "elsewhere": [], "dealt": [0.9, 0.91]}, "eval_seed = 1")
    for run in sweep.runs:
        if run.cell == "elsewhere":
            land(run, 0.05, game="chess", rules={})
    rows = rows_of(coev, sweep.path)
    assert (rows["dealt"]["verdict"], rows["dealt"]["difference"]) == ("not compared", "")
    assert [rows["elsewhere"][column] for column in ("game", "rank", "verdict")] == ["chess", "1", "not compared"]


def test_metric_and_baseline_can_be_chosen(coev, tmp_path):
    sweep = sweep_with(tmp_path, SCORES)
    assert rows_of(coev, sweep.path, "--baseline", "better")["baseline"]["verdict"] == "lower"
    length = read(sweep.runs[0].folder.result)["eval"]["gold"]["mean_length"]
    assert float(rows_of(coev, sweep.path, "--metric", "mean_length")["worse"]["mean"]) == pytest.approx(length)
    assert 'did you mean "win_rate"' in coev("report", sweep.path, "--metric", "winrate").stderr
    assert "unknown baseline" in coev("report", sweep.path, "--baseline", "nobody").stderr


def edited(change):
    def damage(text):
        result = json.loads(text)
        change(result)
        return json.dumps(result)

    return damage


@pytest.mark.parametrize(
    ("damage", "complaint"),
    [
        (lambda text: text[:500], "not valid JSON"),
        (lambda text: "[" * 100_000, "not valid JSON"),
        (lambda text: '{"accuracy": 0.9}', "not a coev-result file"),
        (lambda text: text.replace("coev-result/1", "coev-result/2"), "upgrade coev"),
        (edited(lambda result: result.pop("eval")), "eval: this field is required"),
        (edited(lambda result: result["eval"].pop("gold")), "no grade against gold"),
        (edited(lambda result: result["eval"]["gold"].update(win_rate=float("nan"))), "nan cannot be a win_rate"),
        (edited(lambda result: result["eval"]["gold"].update(win_rate=34)), "34.0 cannot be a win_rate"),
        (edited(lambda result: result["config"].update(seed=0)), "its seed is 0, not 2"),
        (edited(lambda result: result["config"].update(gamma=0.5)), "gamma is 0.5, not 1.0"),
        (edited(lambda result: result["config"]["curriculum"]["stages"][0]["opponents"].update(gold=1)), "stages"),
    ],
)
@pytest.mark.parametrize("frozen", [True, False])
def test_corrupt_or_foreign_result_is_named_and_left_out(coev, tmp_path, damage, complaint, frozen):
    sweep = sweep_with(tmp_path, {"a": [0.2, 0.4, 0.9]})
    file = sweep.runs[2].folder.result
    file.write_text(damage(file.read_text()))
    if frozen:
        status = statuses(coev, sweep.path)["a_s2"]
        assert status["state"] == "invalid" and complaint in status["detail"]
    else:
        (sweep.path / "sweep.json").unlink()
    row = rows_of(coev, sweep.path)["a"]
    assert (row["seeds"], row["mean"]) == ("2", "0.3")
    for text in (coev("report", sweep.path).stderr, (sweep.path / "report.html").read_text()):
        assert "a_s2/result.json" in text and complaint in text and str(tmp_path) not in text


def test_missing_and_stray_runs_are_named_and_a_later_releases_fields_are_welcome(coev, tmp_path):
    sweep = sweep_with(tmp_path, {"a": [0.2, 0.4], "empty": []})
    shutil.copytree(sweep.path / "a_s0", sweep.path / "a_s7")
    file = sweep.runs[0].folder.result
    file.write_text(
        file.read_text().replace('"window"', '"novelty": 1, "window"').replace('"algo"', '"new": 1, "algo"')
    )
    assert {cell: row["seeds"] for cell, row in rows_of(coev, sweep.path).items()} == {"a": "2"}
    page = (sweep.path / "report.html").read_text()
    assert "2 runs missing" in page and "empty_s1" in page and "a_s7/result.json: not a run of this sweep" in page


def test_sweep_with_no_results_has_a_report_and_an_empty_folder_has_none(coev, tmp_path):
    sweep = freeze(tmp_path, "", "[cells.a]")
    assert rows_of(coev, sweep.path) == {} and "No results yet" in (sweep.path / "report.html").read_text()
    for folder, complaint in ((tmp_path, "holds no sweep"), (tmp_path / "absent", "no such folder")):
        done = coev("report", folder)
        assert done.returncode == 2 and complaint in done.stderr
    assert "not the folder of a sweep" in coev("sweep", "status", tmp_path).stderr


def test_exported_results_hold_no_absolute_path_and_give_the_same_report(coev, tmp_path):
    sweep = sweep_with(tmp_path, SCORES, f'init_model = "{tmp_path}/models/warm"')
    rows = rows_of(coev, sweep.path, "--export", tmp_path / "results")
    texts = [file.read_text() for file in (tmp_path / "results").iterdir()]
    assert len(texts) == 12 and not any(str(tmp_path) in text for text in texts)
    assert read(tmp_path / "results/worse_s0.json")["config"]["init_model"] == ".../models/warm"
    assert rows_of(coev, tmp_path / "results") == rows


def test_an_export_names_the_results_of_another_config_that_it_replaces(coev, tmp_path):
    sweeps = []
    for name, rate in (("first", 0.1), ("second", 0.2)):
        (tmp_path / name).mkdir()
        sweeps.append(sweep_with(tmp_path / name, {"same": [0.3], "changed": [0.3]}, f"learning_rate = {rate}").path)
    first, second = (coev("report", sweep, "--export", tmp_path / "results").stderr for sweep in sweeps)
    assert not first and second.count("replaced") == 1
    assert "changed_s0.json (learning_rate is 0.2, not 0.1)" in second


def test_cell_names_cannot_be_formulas(coev, tmp_path):
    sweep = sweep_with(tmp_path, {"=1+1": [0.2], '@a,"b"': [0.1]})
    for file in ("report.csv", "report-runs.csv"):
        assert list(rows_of(coev, sweep.path, file=file)) == ["'=1+1", '\'@a,"b"']


def test_status_and_report_do_without_torch(tmp_path):
    script = """
import sys
from coev.cli import app
for words in (["sweep", "status"], ["report"]):
    app([*words, sys.argv[1]], standalone_mode=False)
sys.exit("torch" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script, sweep_with(tmp_path, SCORES).path]).returncode == 0


@pytest.mark.slow
def test_page_stands_alone_shows_names_as_text_and_compares_picked_curves(coev, chromium, tmp_path):
    hostile = "<img src=x onerror=alert(1)> <!--<script> \"'&amp;"
    sweep = sweep_with(tmp_path, SCORES | {hostile: [0.05]})
    coev("report", sweep.path)
    address = (sweep.path / "report.html").as_uri()
    page = chromium.new_page(has_touch=True)
    events = []
    for kind in ("pageerror", "dialog"):
        page.on(kind, lambda event: events.append(event))
    page.on("request", lambda request: events.append(request.url))
    page.goto(address)
    assert page.locator(".board").first.locator(".cell").last.text_content() == hostile
    assert page.locator("polyline").count() == 3

    page.get_by_role("button", name="Clear").click()
    page.get_by_label("worse").check()
    page.get_by_label(hostile).check()
    assert page.locator("polyline").count() == 2
    worse, single = page.locator(".readout li").all_text_contents()
    assert worse.startswith("worse 14.0% (4.4% to 23.5%, 3 seeds)")
    assert single == f"{hostile} 5.0% (5.0% to 5.0%, one seed) at 256 steps"
    page.locator("svg").tap(position={"x": 100, "y": 50})
    assert page.locator(".readout li").first.text_content().endswith("at 128 steps")
    page.locator("select").select_option("mean_return")
    assert "%" not in page.locator(".readout").text_content()

    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert events == [address]


def test_game_with_stakes_is_ranked_by_its_return_beside_one_that_is_not(coev, tmp_path):
    sweep = freeze(tmp_path, "", "[cells.often]\n[cells.richly]\n[cells.plain]")
    stakes = {"game": "poker", "score": "mean_return", "notes": ["The deals were not mirrored."]}
    land(sweep.runs[0], 0.545, mean_return=-0.2, **stakes)
    land(sweep.runs[1], 0.4, mean_return=0.1, **stakes)
    land(sweep.runs[2], 0.3)
    assert [(cell, row["metric"], row["mean"]) for cell, row in rows_of(coev, sweep.path).items()] == [
        ("richly", "mean_return", "0.1"),
        ("often", "mean_return", "-0.2"),
        ("plain", "win_rate", "0.3"),
    ]
    assert statuses(coev, sweep.path)["often_s0"]["detail"].startswith("learner has a mean return of -0.200")
    assert coev("sweep", "status", sweep.path).stdout.count("The deals were not mirrored.") == 1
    for file in ("report.html", "report.tex", "report.csv"):
        assert "The deals were not mirrored." in (sweep.path / file).read_text()


def test_grades_of_other_teams_share_no_table(coev, tmp_path):
    sweep = sweep_with(tmp_path, {"alone": [0.25], "paired": []})
    land(sweep.runs[1], 0.5, teams=[[0, 2], [1, 3]])
    assert [row["rank"] for row in rows_of(coev, sweep.path).values()] == ["1", "1"]


def test_curve_of_a_cell_ends_with_the_first_run_that_a_callback_ended(tmp_path):
    sweep = sweep_with(tmp_path, {"a": [0.2, 0.8]})
    file = sweep.runs[0].folder.result
    file.write_text(json.dumps(read(file) | {"stopped_early": True, "curve": read(file)["curve"][:1]}))
    [(steps, estimate)] = rank(collect(sweep.path).results, None, None)[0].curves()["a"]["win_rate"]
    assert (steps, estimate.value) == (128, pytest.approx(0.25))


ODD_NAMES = ["a_b&c%d#e{f}g~h^i<j>k|l", "$x^2$ --y !`z", "[é]ü λ=1 中", "^^5cinput{secret}"]


def pdf_text(file):
    if not shutil.which("pdftotext"):
        pytest.skip("needs pdftotext on PATH")
    return subprocess.run(["pdftotext", "-layout", file, "-"], capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize("more_cells", [0, 70])
def test_tables_compile_fit_the_page_and_keep_names_as_text(coev, tmp_path, more_cells):
    if not shutil.which("pdflatex"):
        pytest.skip("needs pdflatex on PATH")
    others = {name: [0.05] for name in (*ODD_NAMES, *(f"cell{number}" for number in range(more_cells)))}
    sweep = sweep_with(tmp_path, SCORES | others)
    (sweep.path / "report.tex").write_text(
        tables := render_tables(rank(collect(sweep.path).results, None, "baseline"), "baseline", 0)
    )
    packages = re.search(r"\\usepackage\{.*\}", tables)[0]
    paper = rf"\documentclass{{article}}{packages}\begin{{document}}\input{{report.tex}}\end{{document}}"
    (sweep.path / "paper.tex").write_text(paper)
    done = subprocess.run(["pdflatex", "-halt-on-error", "paper"], cwd=sweep.path, capture_output=True, text=True)
    assert done.returncode == 0 and "Overfull" not in done.stdout and "too large" not in done.stdout, done.stdout
    text = pdf_text(sweep.path / "paper.pdf")
    assert re.search(r"4 +worse +3 +14.0% +\[4.4, 23.5\] +14.0% +\u221220.0 .* lower", text)
    assert all(part in text for part in ("b&c%d#e{f}", "2$ --y", "5cinput{secret}", "λ=1", "(U+4E2D)"))


def test_figures_hold_the_ranking_and_the_curves_with_names_as_text(coev, tmp_path):
    sweep = sweep_with(tmp_path, SCORES | {"$x^$ 中": [0.9], "_hidden": [0.8]})
    assert not coev("report", sweep.path).stderr
    ranking, curves, against_random, _ = pdf_text(sweep.path / "report.pdf").split("\f")
    assert re.search(r"\$x\^\$.*_hidden.*better \(higher\).*level.*baseline.*worse \(lower\)", ranking, re.DOTALL)
    assert "training steps" in curves and "_hidden" in curves and "Against random" in against_random


def test_without_matplotlib_the_rest_is_written_and_no_old_figure_stays(coev, tmp_path, monkeypatch):
    sweep = sweep_with(tmp_path, SCORES)
    (sweep.path / "report.pdf").write_text("of an earlier report")
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    done = coev("report", sweep.path)
    assert done.returncode == 0
    assert done.stderr == "coev: report.pdf needs the package matplotlib; pip install 'coev[all]' brings it\n"
    assert {file.suffix for file in sweep.path.glob("report*")} == {".html", ".csv", ".tex"}
