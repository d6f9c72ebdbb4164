"""Adds seeds to the cells whose comparison with the baseline is still open, one look at a time."""

from collections import defaultdict
from dataclasses import replace
from itertools import count, islice

from coev.support.errors import CoevError
from coev.sweep.frozen import Sweep
from coev.sweep.grid import MAX_RUNS, Grid
from coev.sweep.looks import plan_looks, read_looks
from coev.sweep.report.collection import collect
from coev.sweep.report.ranking import NO_DIFFERENCE, Row, rank


def looks_for(sweep: Sweep, grid: Grid, most: int, has_folder: bool) -> tuple[int, ...]:
    """A sweep that has looks keeps them: one more, chosen after the results, would spoil their error rate."""
    first = min(len(cell.seeds) for cell in grid.cells)
    looks = (has_folder and read_looks(sweep.path)) or plan_looks(first, most)
    if looks[-1] != most:
        raise CoevError(f"{sweep.path} was begun with --settle {looks[-1]}, and another limit would spoil its tests")
    if len(grid.cells) < 2:
        raise CoevError("--settle needs a cell to compare with the baseline")
    if most <= first:
        raise CoevError(f"--settle is the most seeds that a cell may reach, so give more than the grid's {first}")
    if most * len(grid.cells) > MAX_RUNS:
        raise CoevError(f"--settle {most} could take the grid past {MAX_RUNS:,} runs")
    return looks


def with_seeds(grid: Grid, runs: list[tuple[str, int]]) -> Grid:
    seeds = defaultdict(list)
    for cell, seed in runs:
        seeds[cell].append(seed)
    cells = [replace(cell, seeds=tuple(dict.fromkeys([*cell.seeds, *seeds[cell.name]]))) for cell in grid.cells]
    return replace(grid, cells=cells)


def next_runs(sweep: Sweep, grid: Grid) -> list[tuple[str, int]]:
    """What takes each open cell, and the baseline with it, to its next look against the benchmark agent."""
    collection = collect(sweep.path)
    baseline, _ = collection.choose_baseline()
    seeds = {cell.name: cell.seeds for cell in grid.cells}
    if baseline not in seeds:
        raise CoevError(f'the baseline "{baseline}" is no longer in the grid, so it cannot get more seeds')
    runs: list[tuple[str, int]] = []
    for board in rank(collection.results, None, baseline):
        for row in board.rows:
            if row.cell in seeds and row.entries[0].run.benchmark == board.terms.opponent:
                # Later than any that it has, so that the seeds of an earlier look stay its first.
                for seed in islice(count(max(seeds[row.cell]) + 1), _seeds_to_next_look(row)):
                    runs += [(name, seed) for name in (baseline, row.cell) if seed not in seeds[name]]
    return list(dict.fromkeys(runs))


def _seeds_to_next_look(row: Row) -> int:
    later = [look for look in row.entries[0].run.looks if look > row.pairs]
    return later[0] - row.pairs if later and row.verdict == NO_DIFFERENCE else 0
