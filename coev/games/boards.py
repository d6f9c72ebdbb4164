"""The geometry of boards on which pieces line up."""

from itertools import product


def straight_runs(height: int, width: int, length: int) -> list[list[int]]:
    """The cells of every run of `length` along a row, a column or a diagonal."""
    return [
        [(row + step * down) * width + column + step * across for step in range(length)]
        for row, column, (down, across) in product(range(height), range(width), ((0, 1), (1, 0), (1, 1), (1, -1)))
        if row + (length - 1) * down < height and 0 <= column + (length - 1) * across < width
    ]
