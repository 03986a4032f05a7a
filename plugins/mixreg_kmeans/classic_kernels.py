"""The inner loops of `mixreg_kmeans.classic`. ``columns`` holds the centres transposed."""

import numpy as np

from mixreg import lanes
from mixreg.arrays import Floats, Ints
from mixreg.compiled import kernel

CLOCK, QUIET_OPTIMAL, QUIET_QUICK = range(3)
"""Hartigan-Wong's counters: all visits, and those of each stage since the last transfer."""
_BATCH = 512


@kernel()
def means(values: Floats, labels: Ints, k: int) -> tuple[Floats, Floats]:
    """The mean and size of each cluster. An empty one has the mean NaN."""
    n, d = values.shape
    centres, sizes = np.zeros((k, d)), np.zeros(k)
    for i in range(n):
        c = labels[i]
        sizes[c] += 1
        for j in range(d):
            centres[c, j] += values[i, j]
    for c in range(k):
        for j in range(d):
            centres[c, j] /= sizes[c]
    return centres, sizes


@kernel()
def squares_by_row(values: Floats, labels: Ints, centres: Floats) -> Floats:
    """Each cluster's sum of squares, in the order of R's Lloyd and MacQueen."""
    withinss = np.zeros(len(centres))
    for i in range(len(values)):
        for j in range(values.shape[1]):
            withinss[labels[i]] += _square(values[i, j] - centres[labels[i], j])
    return withinss


@kernel()
def squares_by_column(values: Floats, labels: Ints, centres: Floats) -> Floats:
    """Each cluster's sum of squares, in the order of R's Hartigan-Wong."""
    withinss = np.zeros(len(centres))
    for j in range(values.shape[1]):
        for i in range(len(values)):
            withinss[labels[i]] += _square(values[i, j] - centres[labels[i], j])
    return withinss


@kernel(inline="always")
def _square(x: float) -> float:
    return x * x


@kernel(inline="always")
def _measure(values: Floats, i: int, columns: Floats, distances: Floats) -> None:
    """The squared distances from row i to every centre."""
    for c in range(0, len(distances), lanes.WIDTH):
        squares = lanes.full(0.0)
        for j in range(values.shape[1]):
            difference = values[i, j] - lanes.load(columns, j, c)
            squares += difference * difference
        lanes.store(squares, distances, c)


@kernel(inline="always")
def _least(distances: Floats, k: int) -> int:
    least, nearest = np.inf, 0
    for c in range(k):
        if distances[c] < least:
            least, nearest = distances[c], c
    return nearest


@kernel()
def macqueen_pass(
    values: Floats, first: int, last: int, labels: Ints, columns: Floats, sizes: Floats
) -> int:
    """Visit rows ``first`` to ``last``, and return how many moved."""
    distances, n_moves = np.empty(columns.shape[1]), 0
    for i in range(first, last):
        _measure(values, i, columns, distances)
        old, new = labels[i], _least(distances, len(sizes))
        if new != old:
            labels[i] = new
            sizes[old] -= 1
            sizes[new] += 1
            for j in range(values.shape[1]):
                columns[j, old] += (columns[j, old] - values[i, j]) / sizes[old]
                columns[j, new] += (values[i, j] - columns[j, new]) / sizes[new]
            n_moves += 1
    return n_moves


@kernel()
def two_nearest(
    values: Floats, first: int, last: int, columns: Floats, k: int, homes: Ints, rivals: Ints
) -> None:
    """Each row's nearest and second nearest centre."""
    distances = np.empty(columns.shape[1])
    for i in range(first, last):
        _measure(values, i, columns, distances)
        homes[i] = _least(distances, k)
        distances[homes[i]] = np.inf
        rivals[i] = _least(distances, k)


@kernel(inline="always")
def _transfer(values: Floats, i: int, old: int, new: int, centres: Floats, sizes: Floats) -> None:
    for j in range(values.shape[1]):
        centres[old, j] = (centres[old, j] * sizes[old] - values[i, j]) / (sizes[old] - 1)
        centres[new, j] = (centres[new, j] * sizes[new] + values[i, j]) / (sizes[new] + 1)
    sizes[old] -= 1
    sizes[new] += 1


@kernel()
def optimal_pass(
    values: Floats,
    homes: Ints,
    rivals: Ints,
    centres: Floats,
    sizes: Floats,
    changed_at: Ints,
    counters: Ints,
    first: int,
    last: int,
    columns: Floats,
    live_until: Ints,
    visits_before: int,
) -> None:
    """Offer rows ``first`` to ``last`` to every live cluster: one that changed lately.

    ``live_until`` and ``visits_before`` count the visits of optimal passes only.
    """
    (n, d), k = values.shape, len(sizes)
    distances, growth = np.empty(columns.shape[1]), np.empty(k)
    for c in range(k):
        growth[c] = sizes[c] / (sizes[c] + 1)
    for i in range(first, last):
        if counters[QUIET_OPTIMAL] == n:
            return
        counters[CLOCK] += 1
        counters[QUIET_OPTIMAL] += 1
        home, rival, visit = homes[i], rivals[i], visits_before + i
        if sizes[home] == 1:
            continue
        _measure(values, i, columns, distances)
        target, cost = rival, distances[rival] * growth[rival]
        distances[rival] = np.inf
        saving = distances[home] * (sizes[home] / (sizes[home] - 1))
        distances[home] = np.inf
        for c in range(k):
            if distances[c] < cost / growth[c] and visit < max(live_until[home], live_until[c]):
                target, cost = c, distances[c] * growth[c]
        rivals[i] = target
        if cost < saving:
            _transfer(values, i, home, target, centres, sizes)
            homes[i], rivals[i] = target, home
            counters[QUIET_OPTIMAL] = 0
            for c in (home, target):
                changed_at[c], live_until[c] = counters[CLOCK], visit + n
                growth[c] = sizes[c] / (sizes[c] + 1)
                for j in range(d):
                    columns[j, c] = centres[c, j]


@kernel()
def quick_stage(
    values: Floats,
    homes: Ints,
    rivals: Ints,
    centres: Floats,
    sizes: Floats,
    changed_at: Ints,
    counters: Ints,
    first: int,
    last: int,
) -> None:
    """Visits ``first`` to ``last`` of a cycle through the rows, offering each to its rival."""
    (n, d), k = values.shape, len(sizes)
    clock, quiet, visit = counters[CLOCK], counters[QUIET_QUICK], first
    growth, shrinkage, due = np.empty(k), np.empty(k), np.empty(_BATCH, np.uint64)
    for c in range(k):
        growth[c], shrinkage[c] = sizes[c] / (sizes[c] + 1), sizes[c] / (sizes[c] - 1)
    while visit < last and quiet < n:
        # List the rows with a cluster that changed lately, without a hard-to-predict branch.
        row = visit % n
        length, n_due = min(_BATCH, last - visit, n - row, n - quiet), 0
        for i in range(np.uint64(row), np.uint64(row + length)):
            due[np.uint64(n_due)] = i
            latest = max(changed_at[np.uint64(homes[i])], changed_at[np.uint64(rivals[i])])
            n_due += clock - latest < n
        for place in range(n_due):
            i = due[place]
            home, rival = np.uint64(homes[i]), np.uint64(rivals[i])
            to_home = to_rival = 0.0
            for j in range(d):
                to_home += _square(values[i, j] - centres[home, j])
                to_rival += _square(values[i, j] - centres[rival, j])
            if to_rival < to_home * shrinkage[home] / growth[rival] and sizes[home] > 1:
                n_visits = np.int64(i) - row + 1
                if clock + n_visits - max(changed_at[home], changed_at[rival]) >= n:
                    continue
                wakes = clock - min(changed_at[home], changed_at[rival]) >= n
                _transfer(values, i, homes[i], rivals[i], centres, sizes)
                homes[i], rivals[i] = rival, home
                for c in (homes[i], rivals[i]):
                    changed_at[c] = clock + n_visits
                    growth[c], shrinkage[c] = sizes[c] / (sizes[c] + 1), sizes[c] / (sizes[c] - 1)
                quiet, counters[QUIET_OPTIMAL] = -n_visits, 0
                if wakes:  # The list lacks the rows of a cluster that was at rest.
                    length = n_visits
                    break
        clock, quiet, visit = clock + length, quiet + length, visit + length
    counters[CLOCK], counters[QUIET_QUICK] = clock, quiet
