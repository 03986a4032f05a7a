"""The metrics from one row to 32 rows at once, for rows without gaps.

``sweep(x, strips, first, last, out)`` writes the distance from ``x`` to row r at ``out[r]``, for
the rows in ``strips[first:last]`` (see `lanes.to_strips`). All but `correlation` round
exactly as their namesakes in `metrics` do.
"""

import math

from mixreg.arrays import Floats
from mixreg.compute import lanes
from mixreg.compute.compiled import kernel
from mixreg.compute.lanes import Lanes


@kernel(inline="always")
def _squared_gaps(x: Floats, strips: Floats, s: int) -> Lanes:
    """Σ (x − y)² for each row y of strip ``s``."""
    total = lanes.full(0.0)
    for j in range(len(x)):
        gap = lanes.load(strips, s, j) - x[j]
        total += gap * gap
    return total


def euclidean(x: Floats, strips: Floats, first: int, last: int, out: Floats) -> None:
    for s in range(first, last):
        lanes.store(lanes.sqrt(_squared_gaps(x, strips, s)), out, s * lanes.WIDTH)


def sqeuclidean(x: Floats, strips: Floats, first: int, last: int, out: Floats) -> None:
    for s in range(first, last):
        distance = lanes.sqrt(_squared_gaps(x, strips, s))
        lanes.store(distance * distance, out, s * lanes.WIDTH)


def correlation(x: Floats, strips: Floats, first: int, last: int, out: Floats) -> None:
    """For rows of length 1, 1 − x·y is half the squared distance. If they are centred, x·y is r."""
    for s in range(first, last):
        lanes.store(_squared_gaps(x, strips, s) * 0.5, out, s * lanes.WIDTH)


def manhattan(x: Floats, strips: Floats, first: int, last: int, out: Floats) -> None:
    for s in range(first, last):
        total = lanes.full(0.0)
        for j in range(len(x)):
            total += lanes.absolute(lanes.load(strips, s, j) - x[j])
        lanes.store(total, out, s * lanes.WIDTH)


def maximum(x: Floats, strips: Floats, first: int, last: int, out: Floats) -> None:
    for s in range(first, last):
        largest = lanes.full(0.0)
        for j in range(len(x)):
            largest = lanes.maximum(lanes.absolute(lanes.load(strips, s, j) - x[j]), largest)
        lanes.store(largest, out, s * lanes.WIDTH)


def canberra(x: Floats, strips: Floats, first: int, last: int, out: Floats) -> None:
    for s in range(first, last):
        total = count = lanes.full(0.0)
        for j in range(len(x)):
            y = lanes.load(strips, s, j)
            size = lanes.absolute(y) + abs(x[j])
            total += lanes.maximum(lanes.absolute(y - x[j]) / size, 0.0)
            count += lanes.if_less(0.0, size, 1.0, 0.0)
        lanes.store(total / (count / len(x)), out, s * lanes.WIDTH)


def binary(x: Floats, strips: Floats, first: int, last: int, out: Floats) -> None:
    for s in range(first, last):
        either = only_one = lanes.full(0.0)
        for j in range(len(x)):
            x_on = 1.0 if x[j] else 0.0
            y_on = lanes.if_less(0.0, lanes.absolute(lanes.load(strips, s, j)), 1.0, 0.0)
            either += lanes.maximum(y_on, x_on)
            only_one += lanes.absolute(y_on - x_on)
        lanes.store(only_one / lanes.maximum(either, 1.0), out, s * lanes.WIDTH)


@kernel(inline="always")
def _bray_curtis(x: Floats, strips: Floats, s: int) -> Lanes:
    apart = total = lanes.full(0.0)
    for j in range(len(x)):
        y = lanes.load(strips, s, j)
        apart += lanes.absolute(y - x[j])
        total += y + x[j]
    return apart / total


def bray(x: Floats, strips: Floats, first: int, last: int, out: Floats) -> None:
    for s in range(first, last):
        lanes.store(_bray_curtis(x, strips, s), out, s * lanes.WIDTH)


def ruzicka(x: Floats, strips: Floats, first: int, last: int, out: Floats) -> None:
    for s in range(first, last):
        b = _bray_curtis(x, strips, s)
        lanes.store(2.0 * b / (1.0 + b), out, s * lanes.WIDTH)


def gower(x: Floats, strips: Floats, first: int, last: int, out: Floats) -> None:
    for s in range(first, last):
        total = count = lanes.full(0.0)
        for j in range(len(x)):
            gap = lanes.absolute(lanes.load(strips, s, j) - x[j])
            total += lanes.minimum(lanes.maximum(gap, 0.0), 1.0)
            count += lanes.if_less(-math.inf, gap, 1.0, 0.0)
        lanes.store(total / count, out, s * lanes.WIDTH)
