"""Adding seeds to the cells that are still open, and what that does to the error rate."""

import numpy as np
import pytest
from sweep_tools import TINY, freeze, land, read, write_grid

from coev.results import compare, read_results
from coev.sweep.grid import read_grid
from coev.sweep.looks import plan_looks, write_looks
from coev.sweep.report.collection import collect, export
from coev.sweep.report.statistics import holm, mean_over_seeds, over_looks, seeds_needed
from coev.sweep.report.writing import write_report
from coev.sweep.settling import next_runs, with_seeds

LOOKS = (3, 6, 12, 24)
CELLS = "[cells.plain]\n[cells.far]\nent_coef = 0.1\n[cells.near]\nent_coef = 0.2\n[cells.same]\nent_coef = 0.3"


def simulate(random, effects, test):
    """Which cells get a verdict, when each gets seeds until it has one. All share the baseline's runs."""
    gaps = random.normal(np.array(effects)[:, None], 1, (len(effects), LOOKS[-1])) - random.normal(0, 1, LOOKS[-1])
    seeds, stands = np.zeros(len(effects), int), np.zeros(len(effects), bool)
    for look in LOOKS:
        seeds[~stands] = look
        stands |= holm(np.array([test(gap[:count]) for gap, count in zip(gaps, seeds, strict=True)]))
    return stands


def with_looks(gaps):
    return over_looks(gaps, np.zeros_like(gaps), LOOKS)[1]


def test_the_rule_keeps_its_error_rate_where_testing_again_and_again_does_not():
    def false_verdicts(effects, test):
        random = np.random.default_rng(0)
        return np.mean([simulate(random, effects, test)[np.array(effects) == 0].any() for _ in range(1500)])

    assert false_verdicts([0], lambda gaps: mean_over_seeds(gaps).p_value) > 0.12
    for effects in ([0], [0, 0, 0], [0, 5, 5]):
        assert 0.02 < false_verdicts(effects, with_looks) < 0.05 + 2 * np.sqrt(0.05 * 0.95 / 1500)
    assert np.mean([simulate(np.random.default_rng(seed), [1.5], with_looks) for seed in range(100)]) > 0.9


def test_the_seeds_that_are_said_to_be_needed_show_such_a_difference_four_times_in_five():
    needed = seeds_needed(np.array([-0.3, 0.7, 1.7]), np.zeros(3), tests=4)
    draws = np.random.default_rng(0).normal(0.7, 1, (2000, needed))
    assert np.mean([mean_over_seeds(scores).p_value < 0.05 / 4 for scores in draws]) == pytest.approx(0.81, abs=0.04)
    assert seeds_needed(np.array([-1.0, 0, 1]), np.zeros(3), tests=1) is None


def test_only_open_cells_and_the_baseline_get_seeds_and_an_export_keeps_the_looks(tmp_path):
    sweep, random = freeze(tmp_path, "seeds = [0, 1, 2]", CELLS), np.random.default_rng(1)
    grid, effects = read_grid(tmp_path / "grid.toml"), {"plain": 0, "far": 0.5, "near": 0.03, "same": 0}
    assert plan_looks(3, 24) == LOOKS and plan_looks(1, 10) == (3, 6, 10)
    write_looks(sweep.path, LOOKS)
    while True:
        for run in (run for run in sweep.runs if not run.folder.result.exists()):
            land(run, 0.3 + effects[run.cell] + random.normal(0, 0.015))
        if not (added := next_runs(sweep, grid)):
            break
        sweep = sweep.freeze(sweep.path, grid := with_seeds(grid, added))
    seeds = {cell: len(runs) for cell, runs in read_results(sweep.path).cells.items()}
    assert (seeds["plain"], seeds["same"], seeds["far"]) == (24, 24, 3) and seeds["near"] in (6, 12)

    export(collect(sweep.path), tmp_path / "exported")
    found = compare((exported := read_results(tmp_path / "exported")).cells, "plain")
    assert {cell: gap.significant for cell, gap in found.items()} == {"far": True, "near": True, "same": False}
    assert not exported.left_out
    assert "tested only at 3, 6, 12, 24 seeds" in write_report(tmp_path / "exported").page.read_text()


def test_the_headline_names_the_leader_the_seeds_that_it_needs_and_why_the_baseline_was_chosen(tmp_path):
    sweep = freeze(tmp_path, "seeds = [0, 1, 2]", "[cells.mlp]\n[cells.window]\nent_coef = 0.1")
    for run in sweep.runs:
        land(run, {"mlp": [0.2, 0.2, 0.2], "window": [0.3, 0.6, 0.78]}[run.cell][run.seed])
    page = " ".join(write_report(sweep.path).page.read_text().split())
    more = seeds_needed(np.array([0.1, 0.4, 0.58]), np.zeros(3), 1) - 3
    assert "<b>window</b> leads with 56.0%, against the baseline's 20.0%. That is not yet proven: " in page
    assert f"about {more} more seeds would settle it" in page
    assert "<b>mlp</b>, because none was named and it comes first in the grid." in page


@pytest.mark.parametrize(
    ("top", "cells", "most", "cause"),
    [
        ("seeds = [0, 1, 2]", CELLS, 3, "give more than the grid's 3"),
        ("seeds = [0]", "", 6, "needs a cell to compare"),
        ("seeds = [0]", CELLS, 5000, "past 10,000 runs"),
    ],
)
def test_a_limit_that_makes_no_sense_is_refused(coev, tmp_path, top, cells, most, cause):
    done = coev("sweep", "run", write_grid(tmp_path, top, cells), "--dry-run", "--settle", most)
    assert done.returncode == 2 and cause in done.stderr


@pytest.mark.slow
@pytest.mark.long
def test_the_flag_trains_to_its_limit_which_cannot_then_be_raised(coev, tmp_path):
    grid = tmp_path / "grid.toml"
    grid.write_text(f'seeds = [0, 1]{TINY}game = "tictactoe"\n[cells.one]\n[cells.twin]\n')
    command = "sweep", "run", grid, "--out", tmp_path / "out", "--settle"
    done = coev(*command, 3)
    assert done.returncode == 0 and "Adding 2 runs to one, twin." in done.stdout
    assert sorted(read(tmp_path / "out/sweep.json")["runs"]) == [
        [cell, n] for cell in ("one", "twin") for n in range(3)
    ]
    assert "was begun with --settle 3" in coev(*command, 6).stderr
