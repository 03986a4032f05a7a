"""mclust's model-based agglomeration (Fraley 1998), merge for merge, in linear time per merge.

A cluster of m rows in p columns, with scatter matrix T and trace t, scores

    m log(δ + (t + α) / m),    δ = det(T / m) if m > p, else 0,

and the pair whose union raises the total least is merged. Setting δ = 0 bounds a pair's cost from
below, for 32 pairs at once, so the exact cost is needed only for the few pairs that might win.

As in R, the older cluster of a pair does not contribute its own T, but
T̃ᵣₛ = min(r, s, m − 1) uᵣ uₛ, where u is the first row of T's triangular factor.
So does a parent that the last merge did not make.
Clusters stand at positions 0..K−1. Of equal costs, the pair i < j with the largest j, then the
largest i, wins; the union takes position i, and the last cluster moves to j.
"""

import math
from typing import NamedTuple

import numpy as np

from mixreg.arrays import Floats, Ints
from mixreg.compute import lanes
from mixreg.compute.compiled import kernel
from mixreg.compute.lanes import WIDTH, fma, load, store
from mixreg.compute.parallel import stop_if_cancelled
from mixreg.limits import require_memory
from mixreg_gmm.kernels.matrices import ROUNDING
from mixreg_gmm.state import EPSILON

# Rows of Clusters.numbers, which go on with the p means; and rows of Clusters.links.
SIZE, TRACE, SCORE, COST, BOUND, MEANS = range(6)
NAME, BORN, SLOT, PARTNER = range(4)
_STALE = -1  # As a partner: COST is only a lower bound, to be mended if it comes to the top.

_helper = kernel(allocates=False, no_cfunc_wrapper=True, no_cpython_wrapper=True)


class Clusters(NamedTuple):
    """The live clusters, by position."""

    numbers: Floats
    """COST is that of the best merge with an earlier position, which PARTNER holds."""
    links: Ints
    """NAME is the first row, BORN the merge that made it (-1 for one row), SLOT its scatter's."""
    scatters: Floats
    """Each slot holds the lower triangle of T, then u. The last slot is workspace."""
    alpha: float
    ward: bool
    """Whether the cost is instead the rise in the trace."""


def agglomerate(z: Floats, ward: bool) -> Ints:
    """The n − 1 merges of the rows of ``z``, each as the first rows of the two clusters."""
    n, p = z.shape
    side = p if n > p and not ward else 0
    require_memory(
        4 * n * side**2, "The agglomerative start", 'Use fewer columns, or init="kmeans".'
    )
    alpha = max(EPSILON, float(np.square(z - z.mean(axis=0)).mean()))
    numbers = np.zeros((MEANS + p, n + WIDTH))
    numbers[SIZE], numbers[SCORE], numbers[MEANS:, :n] = 1.0, math.log(alpha), z.T
    numbers[COST], numbers[COST, 0] = -np.inf, np.inf
    links = np.full((4, n), -1)
    links[NAME] = np.arange(n)
    clusters = Clusters(numbers, links, np.empty((n // 2 + 1, side + 1, side)), alpha, ward)
    free_slots, merges = np.arange(n // 2 + 1), np.empty((n - 1, 2), np.int64)
    free_slots[-1] = n // 2  # The last entry counts the others.
    for first in range(0, n - 1, batch := 1 + 20_000 // (1 + p * p)):
        stop_if_cancelled()
        _merge_steps(clusters, free_slots, merges, first, min(first + batch, n - 1))
    return merges


def cut(merges: Ints, counts: list[int]) -> dict[int, Ints]:
    """The partition into each number of groups, numbered in order of their first rows."""
    n = len(merges) + 1
    rows, done = np.arange(n), n - max(counts)
    first_row = rows.copy()
    first_row[merges[:done, 1]] = merges[:done, 0]
    while (further := first_row[first_row]).sum() < first_row.sum():
        first_row = further
    partitions = {}
    for count in sorted(counts, reverse=True):
        for kept, absorbed in merges[done : n - count].tolist():
            first_row[first_row == absorbed] = kept
        partitions[count], done = (first_row == rows).cumsum()[first_row] - 1, n - count
    return partitions


@kernel(allocates=False)
def _merge_steps(clusters: Clusters, free: Ints, merges: Ints, first: int, end: int) -> None:
    numbers, links, scatters = clusters.numbers, clusters.links, clusters.scatters
    if first == 0:
        for j in range(1, len(merges) + 1):
            _find_partner(clusters, j)
    for step in range(first, end):
        count = len(merges) + 1 - step
        while True:
            j = _last_minimum(numbers, COST, count)
            if links[PARTNER, j] != _STALE:
                break
            _find_partner(clusters, j)
        i = links[PARTNER, j]
        merges[step, 0] = min(links[NAME, i], links[NAME, j])
        merges[step, 1] = max(links[NAME, i], links[NAME, j])

        _union_scatter(clusters, i, j, step - 1)
        p, inherited = scatters.shape[2], links[SLOT, j if links[SLOT, j] >= 0 else i]
        for a in range(p):
            # If the first column is constant, no rotation touches u: it stays v, or a parent's.
            if scatters[-1, 0, 0] > 0.0:
                scatters[-1, p, a] = scatters[-1, a, 0] / math.sqrt(scatters[-1, 0, 0])
            else:
                scatters[-1, p, a] = scatters[inherited, p, a]
        for parent in (i, j):
            if links[SLOT, parent] >= 0:
                free[free[-1]] = links[SLOT, parent]
                free[-1] += 1
        free[-1] -= 1
        slot = free[free[-1]]
        for a in range(p + 1):
            for b in range(p):
                scatters[slot, a, b] = scatters[-1, a, b]
        m_i, m_j = numbers[SIZE, i], numbers[SIZE, j]
        numbers[TRACE, i] = (numbers[TRACE, i] + numbers[TRACE, j]) + _rise(numbers, i, j)
        numbers[SCORE, i] = numbers[COST, j] + (numbers[SCORE, i] + numbers[SCORE, j])
        numbers[SIZE, i] = m_i + m_j
        for a in range(MEANS, len(numbers)):
            numbers[a, i] = m_i / (m_i + m_j) * numbers[a, i] + m_j / (m_i + m_j) * numbers[a, j]
        links[NAME, i], links[BORN, i], links[SLOT, i] = merges[step, 0], step, slot

        count -= 1
        for a in range(len(numbers)):
            numbers[a, j] = numbers[a, count]
        for a in range(len(links)):
            links[a, j] = links[a, count]
        for later in range(i + 1, count):
            if links[PARTNER, later] == i or links[PARTNER, later] == j:
                links[PARTNER, later] = _STALE
        _find_partner(clusters, i)
        _offer(clusters, i, count)
        if j < count:
            # The moved cluster has fewer earlier ones than before, so its cost is a lower bound.
            if not links[PARTNER, j] < j:
                links[PARTNER, j] = _STALE
            _offer(clusters, j, count)


@_helper
def _bound(clusters: Clusters, j: int, first: int, end: int) -> None:
    """Set BOUND, from ``first`` up to ``end``, to at most the cost of a merge with j."""
    numbers = clusters.numbers
    for start in range(first, end, WIDTH):
        squares = lanes.full(0.0)
        for a in range(MEANS, len(numbers)):
            gap = load(numbers, a, start) - numbers[a, j]
            squares = fma(gap, gap, squares)
        m = load(numbers, SIZE, start) + numbers[SIZE, j]
        share = 1.0 / m
        bound = squares * share * load(numbers, SIZE, start) * numbers[SIZE, j]
        if not clusters.ward:
            trace = bound + load(numbers, TRACE, start) + (numbers[TRACE, j] + clusters.alpha)
            bound = (
                m * lanes.log_below(trace * share) - load(numbers, SCORE, start) - numbers[SCORE, j]
            )
        # The margin covers what this arithmetic and the exact cost's round differently.
        store(bound - fma(lanes.absolute(bound), 1e-11, m * 1e-11), numbers, BOUND, start)


@_helper
def _find_partner(clusters: Clusters, j: int) -> None:
    numbers, links = clusters.numbers, clusters.links
    _bound(clusters, j, 0, j)
    best, partner = math.inf, _STALE
    if j:
        partner = _last_minimum(numbers, BOUND, j)
        best = _cost(clusters, partner, j)
        numbers[BOUND, partner] = math.inf
    for start in range(0, j, WIDTH):
        if not lanes.total(lanes.if_less(best, load(numbers, BOUND, start), 0.0, 1.0)):
            continue
        for i in range(start, min(start + WIDTH, j)):
            if numbers[BOUND, i] <= best:
                cost = _cost(clusters, i, j)
                if cost < best or (cost == best and i > partner):
                    best, partner = cost, i
    numbers[COST, j], links[PARTNER, j] = best, partner


@_helper
def _offer(clusters: Clusters, j: int, end: int) -> None:
    """Offer j as a partner to the positions after it."""
    numbers, links = clusters.numbers, clusters.links
    _bound(clusters, j, j + 1, end)
    for start in range(j + 1, end, WIDTH):
        costs, bounds = load(numbers, COST, start), load(numbers, BOUND, start)
        if not lanes.total(lanes.if_less(costs, bounds, 0.0, 1.0)):
            continue
        for later in range(start, min(start + WIDTH, end)):
            best, partner = numbers[COST, later], links[PARTNER, later]
            if numbers[BOUND, later] <= best:
                cost = _cost(clusters, j, later)
                if cost < best or (cost == best and _STALE != partner < j):
                    numbers[COST, later], links[PARTNER, later] = cost, j


@_helper
def _last_minimum(numbers: Floats, row: int, end: int) -> int:
    whole = end - end % WIDTH
    least, place = math.inf, 0
    for start in range(0, whole, WIDTH):
        low = lanes.smallest(lanes.minimum(load(numbers, row, start), math.inf))
        if low <= least:
            least, place = low, start + WIDTH - 1
    for each in range(whole, end):
        if numbers[row, each] <= least:
            least, place = numbers[row, each], each
    while place and numbers[row, place] != least:
        place -= 1
    return place


@_helper
def _rise(numbers: Floats, i: int, j: int) -> float:
    """‖v‖², where v = √(mᵢ mⱼ / (mᵢ + mⱼ)) (meanᵢ − meanⱼ) is what a union adds to the scatter."""
    m_i, m_j = numbers[SIZE, i], numbers[SIZE, j]
    factor, rise = math.sqrt(m_i * m_j / (m_i + m_j)), 0.0
    for a in range(MEANS, len(numbers)):
        v = factor * (numbers[a, i] - numbers[a, j])
        rise += v * v
    return rise


@_helper
def _cost(clusters: Clusters, i: int, j: int) -> float:
    numbers, links = clusters.numbers, clusters.links
    rise = _rise(numbers, i, j)
    if clusters.ward:
        return rise
    m, p = numbers[SIZE, i] + numbers[SIZE, j], len(numbers) - MEANS
    trace = (numbers[TRACE, i] + numbers[TRACE, j]) + rise
    log_size = math.log((trace + clusters.alpha) / m)
    # δ ≤ (tr(T / m) / p)ᵖ, and T̃ has at most p times the trace; often that is lost in rounding.
    if m > p and p * math.log(trace / m) > log_size - 40.0:
        _union_scatter(clusters, i, j, max(links[BORN, i], links[BORN, j]))
        log_delta = _log_determinant(clusters.scatters) - p * math.log(m)
        if log_delta > 700.0:
            log_size = log_delta
        else:
            log_size = math.log(math.exp(log_delta) + (trace + clusters.alpha) / m)
    return float(m * log_size - (numbers[SCORE, i] + numbers[SCORE, j]))


@_helper
def _union_scatter(clusters: Clusters, i: int, j: int, unreduced: int) -> None:
    """Put T of the union, and v, in the last slot. Only a cluster born at ``unreduced`` gives
    its own T."""
    numbers, links, scatters = clusters.numbers, clusters.links, clusters.scatters
    p = scatters.shape[2]
    m_i, m_j = numbers[SIZE, i], numbers[SIZE, j]
    factor = math.sqrt(m_i * m_j / (m_i + m_j))
    for a in range(p):
        scatters[-1, p, a] = v = factor * (numbers[MEANS + a, i] - numbers[MEANS + a, j])
        for b in range(a + 1):
            scatters[-1, a, b] = v * scatters[-1, p, b]
    for part in (i, j):
        slot = links[SLOT, part]
        for a in range(p if slot >= 0 else 0):
            for b in range(a + 1):
                if links[BORN, part] == unreduced:
                    scatters[-1, a, b] += scatters[slot, a, b]
                else:
                    repeats = min(b + 1.0, numbers[SIZE, part] - 1.0)
                    scatters[-1, a, b] += repeats * scatters[slot, p, a] * scatters[slot, p, b]


@_helper
def _log_determinant(scatters: Floats) -> float:
    """Of the last slot, by elimination in place; −inf if it is singular but for rounding.

    In large units, a pivot that is all rounding would make δ outweigh the trace.
    """
    p, log_det = scatters.shape[2], 0.0
    for a in range(p):
        scatters[-1, p, a] = ROUNDING * scatters[-1, a, a]
    for a in range(p - 1, -1, -1):
        pivot = scatters[-1, a, a]
        if not pivot > scatters[-1, p, a]:
            return -math.inf
        log_det += math.log(pivot)
        for b in range(a):
            factor = scatters[-1, a, b] / pivot
            for c in range(b + 1):
                scatters[-1, b, c] -= factor * scatters[-1, a, c]
    return log_det
