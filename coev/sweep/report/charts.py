"""A series against the steps, as shapes in a square of 100 by 100 that the page stretches to fit."""

import math
from dataclasses import dataclass

import numpy as np

from coev.support.arrays import Floats
from coev.sweep.report.formats import show_number

MOST_POINTS = 250


@dataclass(frozen=True)
class Chart:
    line: str
    """As SVG's `points`, as is `band`."""
    band: str
    dots: list[tuple[float, float]]
    """The points themselves, where they are few."""
    levels: list[tuple[float, str]]
    """Each grid line's place from the top, and its label."""


def chart(points: Floats, last_step: int, as_percent: bool = False) -> Chart:
    """`points` is (rows, 4), in order: the steps, the value, and the low and high ends of its band."""
    steps, values, lows, highs = _thinned(points).T
    levels = ticks(lows.min(), highs.max())
    if as_percent and lows.min() >= 0 and highs.max() <= 1 < levels[-1]:  # A rate that never left 100%.
        levels = ticks(0, 1)

    def down(value: Floats) -> Floats:
        return (100 * (levels[-1] - value) / (levels[-1] - levels[0])).round(2)

    across = place(steps, last_step)
    line = list(zip(across.tolist(), down(values).tolist(), strict=True))
    band = zip([*across, *across[::-1]], [*down(lows), *down(highs)[::-1]], strict=True)
    digits = 1 + math.ceil(math.log10(max(map(abs, levels)) / (levels[1] - levels[0])))
    labels = [f"{100 * level:.6g}%" if as_percent else show_number(level, digits) for level in levels]
    return Chart(
        line=" ".join(f"{x:g},{y:g}" for x, y in line),
        band=" ".join(f"{x:g},{y:g}" for x, y in band) if (lows < highs).any() else "",
        dots=line if len(line) <= 25 else [],
        levels=list(zip(down(np.array(levels)).tolist(), labels, strict=True)),
    )


def place(steps: Floats | float, last_step: int) -> Floats:
    """From the left."""
    return np.round(100 * np.asarray(steps) / max(last_step, 1), 2)


def ticks(low: float, high: float, count: int = 4) -> list[float]:
    """Round values that span `low` to `high` in about `count` steps."""
    size = max(abs(low), abs(high))
    rough = (high - low if high - low > max(1e-9 * size, 1e-300) else size if size > 1e-300 else 1) / count
    unit = 10.0 ** math.floor(math.log10(rough))
    step = unit * next(multiple for multiple in (1, 2, 5, 10, 20) if multiple * unit >= rough)
    first = math.floor(low / step + 1e-9)
    return [index * step for index in range(first, max(math.ceil(high / step - 1e-9), first + 1) + 1)]


def _thinned(points: Floats) -> Floats:
    """Neighbours are averaged, and their band keeps their extremes, so a spike in one update still shows."""
    starts = np.unique(np.linspace(0, len(points), MOST_POINTS, endpoint=False).astype(int))
    means = np.add.reduceat(points[:, :2], starts) / np.diff([*starts, len(points)])[:, None]
    return np.column_stack(
        [means, np.minimum.reduceat(points[:, 2], starts), np.maximum.reduceat(points[:, 3], starts)]
    )
