"""Passes over rows laid out in strips (`mixreg.compute.lanes.to_strips`), 32 rows at a time.

``weights`` has one line for each strip, and 0 for the padding of the last.
"""

import numpy as np

from mixreg.arrays import Floats, Ints
from mixreg.compute import lanes
from mixreg.compute.compiled import kernel
from mixreg.compute.lanes import WIDTH, Lanes

COLUMNS_IN_CACHE = 64
_GRADES = 256
_WIDEST_MARGIN = 0.5
"""A row with more is too safe in its cluster to join the frontier."""


@kernel(inline="always")
def distances(strips: Floats, s: int, centres: Floats, c: int) -> Lanes:
    """Squared distances to centre c."""
    squares = lanes.full(0.0)
    for j in range(strips.shape[1]):
        difference = centres[c, j] - lanes.load(strips, s, j)
        squares = lanes.fma(difference, difference, squares)
    return squares


@kernel()
def all_distances(strips: Floats, s: int, centres: Floats, out: Floats) -> None:
    """`distances` to each centre. All take their turn with a few columns that are in cache."""
    d = strips.shape[1]
    for first in range(0, d, COLUMNS_IN_CACHE):
        for c in range(len(centres)):
            squares = lanes.load(out, c) if first else lanes.full(0.0)
            for j in range(np.uint64(first), np.uint64(min(first + COLUMNS_IN_CACHE, d))):
                difference = centres[c, j] - lanes.load(strips, s, j)
                squares = lanes.fma(difference, difference, squares)
            lanes.store(squares, out, c)


@kernel(inline="always")
def _distances_as_in_r(strips: Floats, s: int, centres: Floats, c: int) -> Lanes:
    """The same with every product rounded, which decides R's ties."""
    squares = lanes.full(0.0)
    for j in range(strips.shape[1]):
        difference = centres[c, j] - lanes.load(strips, s, j)
        squares += difference * difference
    return squares


@kernel()
def assign(values: Floats, centres: Floats, as_in_r: bool, labels: Ints) -> float:
    """The nearest centre to each row: the first on ties, and never one that is NaN.

    ``values`` is a plain table. The result is about the sum of the squared distances: ∞ at a gap.
    """
    n, d = values.shape
    strip, found, total = np.zeros((1, d, WIDTH)), np.empty(WIDTH), 0.0
    for first in range(0, n, WIDTH):
        rows, out = values[first : first + WIDTH], labels[first : first + WIDTH]
        for lane in range(len(rows)):
            for j in range(d):
                strip[0, j, lane] = rows[lane, j]
        least, nearest = lanes.full(np.inf), lanes.full(0.0)
        for c in range(len(centres)):
            if as_in_r:
                distance = _distances_as_in_r(strip, 0, centres, c)
            else:
                distance = distances(strip, 0, centres, c)
            nearest = lanes.if_less(distance, least, c, nearest)
            least = lanes.minimum(distance, least)
        total += lanes.total(least)
        lanes.store(nearest, found, 0)
        for lane in range(len(out)):
            out[lane] = int(found[lane])
    return total


@kernel()
def pass_over_strips(
    strips: Floats, weights: Floats, plain: Floats, centres: Floats, sizes: Floats, n_frontier: int
) -> tuple[Floats, Floats, Floats, Ints]:
    """Assign each row to its nearest centre, and return the fields of `passes.LloydPass`.

    ``plain`` is empty, or holds the same rows as a table, from which wide ones are read faster.
    A row of weight w at squared distance δ from the mean of a cluster of size m adds
    w·δ·m/(m + w) to the sum of squares by joining it, and saves w·δ·m/(m − w) by leaving it.
    Its margin is 1 − saving / least cost: a move pays when that is negative.
    """
    n_strips, d, k = len(strips), strips.shape[1], len(centres)
    tally, farthest = np.zeros((k, d + 2)), np.zeros(d + 1)
    homes, rivals = np.empty((n_strips, WIDTH)), np.empty((n_strips, WIDTH))
    grades = np.empty((n_strips, WIDTH))
    costs, squares, home_sizes = np.empty((k, WIDTH)), np.empty(WIDTH), np.empty(WIDTH)
    for s in range(n_strips):
        weight = lanes.load(weights, s)
        least, nearest = lanes.full(np.inf), lanes.full(0.0)
        if d > COLUMNS_IN_CACHE:
            all_distances(strips, s, centres, costs)
        for c in range(k):
            distance = (
                lanes.load(costs, c) if d > COLUMNS_IN_CACHE else distances(strips, s, centres, c)
            )
            lanes.store(distance * (sizes[c] / (weight + sizes[c])), costs, c)
            nearest = lanes.if_less(distance, least, c, nearest)
            least = lanes.minimum(distance, least)
        lanes.store(nearest, homes, s)
        lanes.store(least, squares, 0)

        for lane in range(WIDTH):
            home, w = np.uint64(homes[s, lane]), weights[s, lane]
            if s * WIDTH + lane < len(plain):
                for j in range(d):
                    tally[home, j] += w * (plain[s * WIDTH + lane, j] - centres[home, j])
            else:
                for j in range(d):
                    tally[home, j] += w * (strips[s, j, lane] - centres[home, j])
            tally[home, d] += w
            tally[home, d + 1] += w * squares[lane]
            costs[home, lane], home_sizes[lane] = np.inf, sizes[home]
            if squares[lane] > farthest[d] and w > 0:
                for j in range(d):
                    farthest[j] = strips[s, j, lane]
                farthest[d] = squares[lane]

        cost, rival = lanes.full(np.inf), lanes.full(0.0)
        for c in range(k):
            rival = lanes.if_less(lanes.load(costs, c), cost, c, rival)
            cost = lanes.minimum(lanes.load(costs, c), cost)
        lanes.store(rival, rivals, s)
        size = lanes.load(home_sizes, 0)
        margin = 1.0 - lanes.load(squares, 0) / cost * (size / (size - weight))
        # The root gives the finest grades to the smallest margins.
        grade = (
            lanes.sqrt(lanes.minimum(lanes.maximum(margin / _WIDEST_MARGIN, 0.0), 1.0)) * _GRADES
        )
        lanes.store(lanes.if_less(0.0, weight, grade, _GRADES), grades, s)

    counts = np.zeros(_GRADES + 1, np.int64)
    for s in range(n_strips):
        for lane in range(WIDTH):
            counts[np.uint64(grades[s, lane])] += 1
    limit = n_chosen = 0
    while n_chosen < n_frontier and limit < _GRADES:
        n_chosen += counts[limit]
        limit += 1

    # Without a branch, which the processor would often guess wrongly.
    chosen, i = np.empty(n_chosen + 1, np.int64), 0
    for s in range(n_strips):
        for lane in range(WIDTH):
            chosen[np.uint64(i)] = s * WIDTH + lane
            i += grades[s, lane] < limit

    frontier, pairs = np.empty((n_chosen, d + 1)), np.empty((n_chosen, 2), np.int64)
    for i in range(n_chosen):
        strip, place = np.uint64(chosen[i] // WIDTH), np.uint64(chosen[i] % WIDTH)
        if len(plain):
            for j in range(d):
                frontier[i, j] = plain[chosen[i], j]
        else:
            for j in range(d):
                frontier[i, j] = strips[strip, j, place]
        frontier[i, d] = weights[strip, place]
        pairs[i, 0], pairs[i, 1] = int(homes[strip, place]), int(rivals[strip, place])
    return tally, farthest, frontier, pairs
