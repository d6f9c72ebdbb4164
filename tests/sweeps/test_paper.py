"""The paper, built as users build it, from the committed results and from fewer."""

import json
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from coev.sweep.grid import read_grid
from coev.sweep.results import mismatch, read_result
from coev.training.config import essentials

pytest.importorskip("matplotlib")
pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[2]
RESULTS = ROOT / "sweep" / "results"


@pytest.fixture
def make(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "paper")

    def run(script, *words):
        monkeypatch.setattr(sys, "argv", [script, *map(str, words)])
        with pytest.raises(SystemExit, match="0"):
            runpy.run_path(str(ROOT / "paper" / script), run_name="__main__")

    return run


def without_pictures(page):
    return re.sub(r'src(set)?="data:[^"]*"', "", page.read_text())


def test_the_committed_page_is_that_of_the_committed_results_and_works_offline(make, chromium, tmp_path):
    make("make_report_html.py", "--out", tmp_path / "report.html")
    assert without_pictures(tmp_path / "report.html") == without_pictures(ROOT / "paper" / "report.html")

    page, events = chromium.new_page(viewport={"width": 380, "height": 700}), []
    page.on("request", lambda request: events.append(request.url))
    page.on("pageerror", lambda error: events.append(error.message))
    page.goto((tmp_path / "report.html").as_uri())
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert page.evaluate("document.documentElement.scrollWidth") <= 380
    right = "all => Math.max(...all.map(one => one.getBoundingClientRect().right))"
    assert page.locator("figure img, #claims td").evaluate_all(right) <= 380
    assert page.evaluate("[...document.images].every(image => image.currentSrc !== image.src)")  # Drawn for a phone.
    assert page.locator(".verdict").count() == page.locator(".verdict small", has_text="Test: ").count() > 20
    for words, row in (("hunter", "shipped/hunter_s"), ("dagger_s0", "mlp, daggerimitation alone")):
        page.get_by_label("Search", exact=True).fill(words)
        assert row in page.locator("#runs tbody").text_content()
    page.get_by_label("Experiment").select_option("levers")
    page.get_by_label("Search", exact=True).fill("BELIEF")
    assert page.locator("#runs tbody tr").count() == 3
    page.get_by_role("button", name="levers/belief_s1").click()
    result = json.loads((RESULTS / "levers" / "belief_s1.json").read_text())
    assert f"{result['eval']['gold']['win_rate']:.1%}" in page.locator(".chosen").text_content()
    assert page.locator("#curve circle").count() == len(result["curve"])
    assert events == [(tmp_path / "report.html").as_uri()]


@pytest.mark.long
def test_the_pdf_has_the_claims_and_the_figures(make, tmp_path):
    if not (shutil.which("chromium") and shutil.which("pdftotext")):
        pytest.skip("needs chromium and pdftotext on PATH")
    make("make_report_pdf.py", "--out", tmp_path / "report.pdf")
    made, committed = (
        subprocess.check_output(["pdftotext", path / "report.pdf", "-"], text=True)
        for path in (tmp_path, ROOT / "paper")
    )
    assert "Test: above" in made
    assert sorted(re.findall(r"[\d.]+%", made)) == sorted(re.findall(r"[\d.]+%", committed))


def test_missing_and_damaged_results_are_named(make, tmp_path, capsys):
    shutil.copytree(RESULTS / "levers", tmp_path / "results" / "levers")
    (tmp_path / "results" / "levers" / "pfsp_s0.json").write_text("{")
    make("make_figures.py", "--results", tmp_path / "results", "--out", tmp_path / "figures")
    assert "levers/pfsp_s0.json: not valid JSON" in capsys.readouterr().out
    assert sorted(path.name for path in (tmp_path / "figures").iterdir()) == sorted(
        path.name for path in (ROOT / "paper" / "figures").iterdir()
    )
    make("make_report_html.py", "--results", tmp_path / "results", "--out", tmp_path / "report.html")
    text = without_pictures(tmp_path / "report.html")
    assert re.search(r"TRPO beats PPO.*\n<td data-label=\"Ours\">no result for confirmatory/trpo.*\n.*undecided", text)
    assert "[no result for search/ismcts.json]" in text


def test_verdicts_read_the_interval_and_respect_the_budget(make):
    from evidence import Score
    from verdicts import CONTRADICTED, REPRODUCED, UNDECIDED, above, at_budget, better, even, near, worse

    def score(low, high):
        return Score((low + high) / 2, low, high, "", steps=100)

    assert [above().judge(score(*ends)) for ends in ((0.1, 2), (-0.1, 2), (-2, -0.1))] == [
        REPRODUCED,
        UNDECIDED,
        CONTRADICTED,
    ]
    close = [near(0.3).judge(score(*ends)) for ends in ((0.29, 0.33), (0.1, 0.5), (0.33, 0.35))]
    assert close == [REPRODUCED, UNDECIDED, CONTRADICTED]
    assert near(0.3, 0.34).judge(score(0.33, 0.35)) == REPRODUCED
    level = [even().judge(score(*ends)) for ends in ((-0.01, 0.01), (-0.05, 0.05), (0.03, 0.05))]
    assert level == [REPRODUCED, UNDECIDED, CONTRADICTED]
    for test, sign in ((better(), 1), (worse(), -1)):
        ends = ((0.001, 0.01), (-0.01, 0.03), (-0.01, 0.019))
        sized = [test.judge(score(*sorted((sign * low, sign * high)))) for low, high in ends]
        assert sized == [REPRODUCED, UNDECIDED, CONTRADICTED]
    assert [at_budget(CONTRADICTED, score(0, 1), theirs) for theirs in (100, 101)] == [CONTRADICTED, UNDECIDED]


def dense_rewards(results):
    from claims import findings
    from evidence import Evidence

    rows = findings(Evidence(results))["What helps"]
    return next(row for row in rows if row.claim.text.startswith("Dense"))


def land_seed(grid, seed, baseline, dense):
    """Two committed results, as those of the cells `baseline` and `dense-rewards`."""
    grid.mkdir(exist_ok=True)
    for cell, source in (("baseline", baseline), ("dense-rewards", dense)):
        result = json.loads((RESULTS / f"{source}.json").read_text())
        result["config"]["seed"] = seed
        (grid / f"{cell}_s{seed}.json").write_text(json.dumps(result))


def test_a_confirmatory_claim_is_judged_only_when_all_its_seeds_are_in(make, tmp_path):
    for seed in range(100, 112):
        if seed == 111:
            early = dense_rewards(tmp_path)
            assert (early.verdict[:9], early.ours[:9]) == ("undecided", "no result")
        sources = (f"{cell}_s{seed % 3}" for cell in ("negatives/dense-rewards", "curriculum/baseline"))
        land_seed(tmp_path / "confirmatory", seed, *sources)
    row = dense_rewards(tmp_path)
    assert (row.verdict, row.basis[:8]) == ("reproduced", "12 seeds")


def test_a_second_plan_decides_alone_when_it_is_whole_and_the_row_keeps_the_first_figure(make, tmp_path):
    shutil.copytree(RESULTS / "confirmatory", tmp_path / "confirmatory")
    first = dense_rewards(tmp_path)
    for seed in range(200, 230):
        if seed == 229:
            assert dense_rewards(tmp_path)[1:] == first[1:] and first.verdict.startswith("undecided")
        sources = (f"confirmatory/{cell}_s{100 + seed % 12}" for cell in ("dense-rewards", "baseline"))
        land_seed(tmp_path / "confirmatory_second", seed, *sources)
    second = dense_rewards(tmp_path)
    assert (second.verdict, second.basis[:8]) == ("reproduced", "30 seeds") and second.basis.endswith(first.ours)


@pytest.mark.parametrize("grid", sorted(path.stem for path in (ROOT / "sweep").glob("*.toml")))
def test_committed_results_are_those_of_their_grid(grid):
    planned = read_grid(ROOT / "sweep" / f"{grid}.toml", {})
    cells = {cell.name: cell.config for cell in planned.cells}
    files = {file.stem: file for file in (RESULTS / grid).glob("*.json")}
    runs = {f"{cell}_s{seed}": (cell, seed) for cell, seed in planned.runs()}
    assert files.keys() == runs.keys()
    for name, file in files.items():
        cell, seed = runs[name]
        expected = essentials(cells[cell])
        del expected["seed"]
        assert mismatch(expected, read_result(file, cell, seed).config) is None
