"""`coev report RUN`: the page of one run."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from sweep_tools import read

from coev import CoevConfig, train
from coev.sweep.report.charts import chart

STORED = Path(__file__).parents[1] / "stored/version-1"
HOSTILE = "<img src=x onerror=alert(1)>"


def config(folder, **changes):
    stages = [{"name": "easy", "until": 0.5, "opponents": {"random": 1}}, {"name": HOSTILE, "opponents": {"self": 1}}]
    sizes = {"total_steps": 128, "n_envs": 4, "n_steps": 8, "curve_points": 4, "selection_games": 8, "eval_games": 20}
    network = {"kind": "mlp", "hidden": [8]}
    return CoevConfig(
        game="tictactoe", network=network, curriculum={"stages": stages}, out_dir=folder, **sizes | changes
    )


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    return train(config(tmp_path_factory.mktemp("runs") / "first"), progress=False).out_dir


@pytest.fixture
def run(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "first")


def page_of(coev, folder, *flags):
    done = coev("report", folder, *flags)
    assert done.returncode == 0, done.stderr
    return (folder / "report.html").read_text()


def lines(page):
    """The places across of each panel's points, by its name."""
    found = {}
    for panel in page.split("<figure")[1:]:
        points = re.search(r'<polyline points="(.*?)"', panel)
        places = [float(point.split(",")[0]) for point in points[1].split()] if points else []
        found[re.search("<h3>(.*?)</h3>", panel)[1]] = places
    return found


def test_page_has_every_metric_the_curve_the_stages_and_the_grades(coev, run, tmp_path):
    page = page_of(coev, run, "--export", tmp_path / "results")
    logged = json.loads((run / "metrics.jsonl").read_text().splitlines()[0])
    drawn = lines(page)
    assert {name.removeprefix("curve_") for name in logged} - {"format", "steps", "stage"} == set(drawn)
    assert drawn["entropy"] == drawn["win_rate"] == [25, 50, 75, 100]
    assert "Logged by the algorithm" not in page  # Each of coev's own has a meaning.
    assert "<b>easy</b> from step 0" in page and "</b> from step 64" in page and "left: 50.0%; width: 50.0%" in page
    assert f"wins {read(run / 'result.json')['eval']['random']['win_rate']:.1%} of 20 games against random" in page
    assert "first," in (run / "report.csv").read_text() and "first," in (run / "report-runs.csv").read_text()
    assert [file.name for file in (tmp_path / "results").iterdir()] == ["first_s0.json"]


def test_run_in_progress_is_drawn_as_far_as_it_has_come(coev, tmp_path):
    pages = []

    def look(update):
        if update.steps == 96:
            pages.append(page_of(coev, tmp_path / "run"))

    for seconds in (0, 1e6):  # With a checkpoint that lags by one update, and with none.
        train(config(tmp_path / "run", checkpoint_seconds=seconds), progress=False, callbacks=[look], overwrite=True)
    for page in pages:
        assert "96 of 128 steps so far" in page and "Final grades" not in page and "</b> from step 64" in page
        assert lines(page)["entropy"] == lines(page)["win_rate"] == [33.33, 66.67, 100]
    assert ["<polygon" in page for page in pages] == [True, False]


@pytest.mark.parametrize(("name", "points"), [("sweep/lines_s0", 1), ("unfinished", 0)])
def test_run_of_the_first_release_has_its_curve_and_says_what_it_lacks(coev, tmp_path, name, points):
    page = page_of(coev, shutil.copytree(STORED / name, tmp_path / "old"))
    assert "has no metrics.jsonl" in page and "Left out" not in page and "<b>random</b> from step 0" in page
    assert len(lines(page).get("win_rate", [])) == points and ("Final grades" in page) == bool(points)


def test_long_run_with_odd_metrics_makes_a_small_page_that_keeps_a_spike(coev, run):
    with (run / "metrics.jsonl").open("w") as file:
        for update in range(1, 100_001):
            own = {"spiky": 700 if update == 31_337 else 1, "gappy": None if update % 2 else 0.5, "never": None}
            file.write(json.dumps({"format": "coev-metrics/1", "steps": update} | own) + "\n")
        odd = {"spiky": float("nan"), "huge": 10**400, "words": "none", "table": {"a": 1}}
        file.write(json.dumps({"format": "coev-metrics/1", "steps": 100_001} | odd) + '\n{"format": "coev-m')
    page = page_of(coev, run)
    assert list(lines(page))[2:] == ["spiky", "gappy", "never", "huge"] and len(page) < 40_000
    assert "<i>800</i>" in page and "No value in 50,000 of the updates" in page and "nan" not in page


@pytest.mark.parametrize("value", [0, 1, -3e-320, 5e99, 0.1 + 0.2])
def test_metric_that_never_moves_has_an_axis(value):
    drawn = chart(np.array([[1, value, value, value], [2, value, value, value]]), 2)
    assert all(0 <= down <= 100 for _, down in drawn.dots) and len({label for _, label in drawn.levels}) > 1


def test_chart_puts_a_value_and_its_interval_where_its_axis_says():
    drawn = chart(np.array([[50, 0.2, 0.1, 0.3], [200, 0.4, 0.3, 0.5]]), 200, as_percent=True)
    assert drawn.levels == [(100, "10%"), (75, "20%"), (50, "30%"), (25, "40%"), (0, "50%")]
    assert (drawn.line, drawn.band) == ("25,75 100,25", "25,100 100,50 100,0 25,50")


@pytest.mark.parametrize(
    ("file", "content", "complaint", "graded"),
    [
        ("metrics.jsonl", "{\n", "metrics.jsonl, line 1: not valid JSON", True),
        ("metrics.jsonl", '{"format": "coev-metrics/1"}\n', "a line has no count of steps", True),
        ("state.safetensors", "junk", "state.safetensors: cannot be read", True),
        ("model.safetensors", "junk", "not the one that was graded", False),
        ("result.json", "{", "result.json: not valid JSON", False),
    ],
)
def test_damaged_file_is_named_and_the_rest_is_drawn(coev, run, file, content, complaint, graded):
    (run / file).write_text(content)
    page = page_of(coev, run)
    assert complaint in page and lines(page) and ("Final grades" in page) == graded and str(run) not in page


def test_report_runs_none_of_the_code_that_a_folder_names(run):
    (run / "theirs.py").write_text("open('ran', 'w')")
    for file in (run / "run.json", run / "result.json"):
        named = ("game", "algo", "extra_loss", "benchmark_agent")
        stored = read(file)
        stored["config"] |= dict.fromkeys(named, "theirs.py:Name") | {"network": {"kind": "theirs.py:Name"}}
        file.write_text(json.dumps(stored).replace('"tictactoe"', '"theirs.py:Name"'))
    script = "import sys, coev.cli as c; c.app(['report', '.'], standalone_mode=False); print('torch' in sys.modules)"
    done = subprocess.run([sys.executable, "-c", script], cwd=run, capture_output=True, text=True)
    assert done.stdout.endswith("False\n") and not (run / "ran").exists()
    assert "Final grades" in (run / "report.html").read_text()


@pytest.mark.slow
def test_page_stands_alone_fits_a_phone_and_shows_names_as_text(coev, chromium, run):
    metrics = run / "metrics.jsonl"
    metrics.write_text(metrics.read_text().replace('"entropy"', json.dumps(HOSTILE + "_" * 80)))
    page_of(coev, run)
    page, events = chromium.new_page(viewport={"width": 360, "height": 700}), []
    for kind in ("pageerror", "dialog"):
        page.on(kind, lambda event: events.append(event))
    page.on("request", lambda request: events.append(request.url))
    page.goto(address := (run / "report.html").as_uri())
    assert page.locator("h3").last.text_content().startswith(HOSTILE)
    assert page.locator(".stage").last.text_content() == HOSTILE
    assert page.evaluate("document.documentElement.scrollWidth") <= 360 and events == [address]
