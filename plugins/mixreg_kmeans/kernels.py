"""Passes over rows laid out in strips (`mixreg.lanes.to_strips`), 32 rows at a time.

``weights`` has one line for each strip, and 0 for the padding of the last.
"""

import numpy as np

from mixreg import lanes
from mixreg.arrays import Floats, Ints
from mixreg.compiled import kernel
from mixreg.lanes import WIDTH, Lanes

_GRADES = 256


@kernel(inline="always")
def _distances(strips: Floats, s: int, centres: Floats, c: int) -> Lanes:
    """Squared distances to centre c, rounded as R rounds them, since that decides its ties."""
    squares = lanes.full(0.0)
    for j in range(strips.shape[1]):
        difference = lanes.load(strips, s, j) - centres[c, j]
        squares += difference * difference
    return squares


@kernel()
def assign(strips: Floats, centres: Floats, labels: Ints) -> None:
    """The nearest centre to each row: the first on ties, and never one that is NaN."""
    found = np.empty(WIDTH)
    for s in range(len(strips)):
        least, nearest = lanes.full(np.inf), lanes.full(0.0)
        for c in range(len(centres)):
            distance = _distances(strips, s, centres, c)
            nearest = lanes.if_less(distance, least, c, nearest)
            least = lanes.minimum(distance, least)
        lanes.store(nearest, found, 0)
        for lane in range(min(WIDTH, len(labels) - s * WIDTH)):
            labels[s * WIDTH + lane] = int(found[lane])


@kernel()
def survey(
    strips: Floats, weights: Floats, centres: Floats, sizes: Floats, n_frontier: int
) -> tuple[Floats, Floats, Floats, Ints]:
    """Assign each row to its nearest centre, and return the fields of `rows.Survey`.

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
        for c in range(k):
            distance = _distances(strips, s, centres, c)
            lanes.store(distance * sizes[c] / (weight + sizes[c]), costs, c)
            nearest = lanes.if_less(distance, least, c, nearest)
            least = lanes.minimum(distance, least)
        lanes.store(nearest, homes, s)
        lanes.store(least, squares, 0)

        for lane in range(WIDTH):
            home, w = np.uint64(homes[s, lane]), weights[s, lane]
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
        grade = lanes.sqrt(lanes.minimum(lanes.maximum(margin, 0.0), 1.0)) * _GRADES
        lanes.store(lanes.if_less(0.0, weight, grade, _GRADES), grades, s)

    counts = np.zeros(_GRADES + 1, np.int64)
    for s in range(n_strips):
        for lane in range(WIDTH):
            counts[np.uint64(grades[s, lane])] += 1
    limit = n_chosen = 0
    while n_chosen < n_frontier and limit < _GRADES:
        n_chosen += counts[limit]
        limit += 1

    frontier, pairs = np.empty((n_chosen, d + 1)), np.empty((n_chosen, 2), np.int64)
    i = 0
    for s in range(n_strips):
        for lane in range(WIDTH):
            if grades[s, lane] < limit:
                for j in range(d):
                    frontier[i, j] = strips[s, j, lane]
                frontier[i, d] = weights[s, lane]
                pairs[i, 0], pairs[i, 1] = int(homes[s, lane]), int(rivals[s, lane])
                i += 1
    return tally, farthest, frontier, pairs


@kernel()
def seed(
    strips: Floats,
    weights: Floats,
    uniforms: Floats,
    first: int,
    last: int,
    centres: Floats,
    gaps: Floats,
    potential: Floats,
) -> None:
    """Choose centres ``first`` to ``last`` by greedy k-means++, one candidate for each uniform.

    ``gaps`` holds each row's squared distance to the nearest centre, lagging one centre behind so
    that a round reads the rows once. ``potential`` is the running total of weight × gap by strip.
    """
    n_strips, d, n_trials = len(strips), strips.shape[1], uniforms.shape[1]
    candidates, totals = np.empty((n_trials, d)), np.zeros((n_trials, n_strips + 1))
    chances = np.empty(WIDTH)
    for c in range(first, last):
        n_candidates = n_trials if c else 1
        for trial in range(n_candidates):
            point = uniforms[c, trial] * potential[n_strips]
            s, above = 0, n_strips
            while above - s > 1:
                middle = (s + above) // 2
                s, above = (middle, above) if potential[middle] <= point else (s, middle)
            chance = lanes.load(weights, s)
            if c:
                chance *= lanes.minimum(_distances(strips, s, centres, c - 1), lanes.load(gaps, s))
            lanes.store(chance, chances, 0)
            point -= potential[s]
            drawn = 0
            for lane in range(WIDTH):
                if point >= 0 and chances[lane] > 0:
                    drawn = lane
                point -= chances[lane]
            for j in range(d):
                candidates[trial, j] = strips[s, j, drawn]

        for s in range(n_strips):
            if c:
                gap = lanes.minimum(_distances(strips, s, centres, c - 1), lanes.load(gaps, s))
                lanes.store(gap, gaps, s)
            for trial in range(n_candidates):
                gap = lanes.minimum(_distances(strips, s, candidates, trial), lanes.load(gaps, s))
                totals[trial, s + 1] = totals[trial, s] + lanes.total(gap * lanes.load(weights, s))

        best = 0
        for trial in range(n_candidates):
            if totals[trial, n_strips] < totals[best, n_strips]:
                best = trial
        for j in range(d):
            centres[c, j] = candidates[best, j]
        for s in range(n_strips + 1):
            potential[s] = totals[best, s]
