"""Lloyd's, MacQueen's and Hartigan and Wong's algorithms, with R's arithmetic to the last bit.

The last bit decides ties, so the order and the brackets of every formula here are binding.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from mixreg import lanes
from mixreg.arrays import Floats
from mixreg.errors import InputError
from mixreg_kmeans import classic_kernels as kernels
from mixreg_kmeans.classic_kernels import CLOCK, QUIET_OPTIMAL, QUIET_QUICK
from mixreg_kmeans.rows import nearest_centres
from mixreg_kmeans.runs import Partition, Run, spans

Algorithm: TypeAlias = Callable[[Floats, Floats, int, bool], Partition]
"""A function of the rows, the starting centres, ``max_iter`` and ``r_compat``."""

_MOST_QUICK_SWEEPS = 50


def lloyd(values: Floats, start: Floats, max_iter: int, r_compat: bool) -> Partition:
    """Assign every row, then move every centre. A cluster that empties stays empty."""
    centres, labels, n_iter = start, np.full(len(values), -1), 1
    while n_iter <= max_iter:
        nearest = nearest_centres(values, centres, as_in_r=True)
        if np.array_equal(nearest, labels):
            break
        labels = nearest
        centres, _ = kernels.means(values, labels, len(start))
        n_iter += 1
    withinss = kernels.squares_by_row(values, labels, centres)
    return Partition(Run(start, centres, withinss, n_iter, n_iter <= max_iter), labels)


def macqueen(values: Floats, start: Floats, max_iter: int, r_compat: bool) -> Partition:
    """Move each row to its nearest centre, and the two centres with it, at once."""
    labels = nearest_centres(values, start, as_in_r=True)
    centres, sizes = kernels.means(values, labels, len(start))
    if not r_compat:
        _refuse_empty_clusters(sizes)
    columns, n_iter = _by_column(centres), 1
    while n_iter <= max_iter:
        n_moves = 0
        for first, last in spans(len(values), columns.size):
            n_moves += kernels.macqueen_pass(values, first, last, labels, columns, sizes)
        if n_moves == 0:
            break
        n_iter += 1
    centres = columns.T[: len(start)].copy()
    withinss = kernels.squares_by_row(values, labels, centres)
    return Partition(Run(start, centres, withinss, n_iter, n_iter <= max_iter), labels)


def hartigan_wong(values: Floats, start: Floats, max_iter: int, r_compat: bool) -> Partition:
    """Algorithm AS 136: passes that try every cluster, and quick stages that try one."""
    (n, d), k = values.shape, len(start)
    homes, rivals = np.empty(n, np.int64), np.empty(n, np.int64)
    columns = _by_column(start)
    for first, last in spans(n, columns.size):
        kernels.two_nearest(values, first, last, columns, k, homes, rivals)
    centres, sizes = kernels.means(values, homes, k)
    _refuse_empty_clusters(sizes)
    changed_at, live_until = np.full(k, -n), np.full(k, n)
    counters = np.zeros(3, np.int64)
    state = values, homes, rivals, centres, sizes, changed_at, counters

    def optimal_pass(visits_before: int) -> bool:
        columns = _by_column(centres)
        for first, last in spans(n, columns.size):
            kernels.optimal_pass(*state, first, last, columns, live_until, visits_before)
        return bool(counters[QUIET_OPTIMAL] == n)

    def quick_stage(visits_before: int) -> bool:
        began, counters[QUIET_QUICK] = counters[CLOCK], 0
        for first, last in spans(_MOST_QUICK_SWEEPS * n - 1, d + 4):
            kernels.quick_stage(*state, first, last)
            if counters[QUIET_QUICK] == n:
                break
        live_until[changed_at > began] = visits_before + n
        return bool(counters[QUIET_QUICK] == n)

    def partition() -> tuple[Floats, Floats]:
        means, _ = kernels.means(values, homes, k)
        return means, kernels.squares_by_column(values, homes, means)

    n_iter, converged, withinss = 1, False, np.full(k, np.inf)
    while n_iter <= max_iter:
        if converged := optimal_pass((n_iter - 1) * n):
            break
        finished = quick_stage(n_iter * n)
        converged = finished and k == 2
        if not (r_compat or converged):
            # Rounding can send a tied row back and forth for ever, which R reports as a failure.
            before, (_, withinss) = withinss, partition()
            converged = bool((before - withinss).sum() <= 0)
        if converged or (r_compat and not finished):
            break
        n_iter += 1
    return Partition(Run(start, *partition(), n_iter, converged), homes)


ALGORITHMS: dict[str, Algorithm] = {
    "Hartigan-Wong": hartigan_wong,
    "Lloyd": lloyd,
    "Forgy": lloyd,
    "MacQueen": macqueen,
}


def _by_column(centres: Floats) -> Floats:
    """The centres as d lines of whole lanes, so that a row meets 32 of them at once."""
    k, d = centres.shape
    columns = np.zeros((d, -(-k // lanes.WIDTH) * lanes.WIDTH))
    columns[:, :k] = centres.T
    return columns


def _refuse_empty_clusters(sizes: Floats) -> None:
    if not sizes.all():
        raise InputError(
            f"No row is nearest to starting centre {sizes.argmin() + 1}, so its cluster is empty. "
            "Give centres among the data, or use the default algorithm, which refills a cluster."
        )
