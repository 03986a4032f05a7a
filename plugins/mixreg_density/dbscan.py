"""DBSCAN on scikit-learn's search for neighbours, with the labels that scikit-learn gives.

Its own ``fit`` searches for all rows in one call, which Ctrl-C cannot stop.
"""

from functools import partial
from itertools import count
from typing import Any

import numpy as np
from sklearn.neighbors import KDTree, NearestNeighbors

from mixreg.arrays import Floats, Ints
from mixreg.compute.parallel import map_threads
from mixreg.limits import require_memory
from mixreg_density.subprocesses import safe_in_a_pool

_WIDEST_FOR_TREE = 15  # As in scikit-learn.
_ROWS_A_STEP = 256
_STEPS_A_PRODUCT = 2**32
_FEW_ROWS = 2500  # Even if all are neighbours, their lists take 50 MB.


def dbscan_labels(points: Floats, copies: Ints, radius: float, least: int, n_jobs: int) -> Ints:
    """The cluster of each point, or -1. A point counts as often as ``copies`` says."""
    n, d = points.shape
    if d <= _WIDEST_FOR_TREE:
        tree = KDTree(points)
        search, step = partial(tree.query_radius, r=radius), _ROWS_A_STEP
        order = tree.get_arrays()[1]  # Rows of one leaf search the same part of memory.
    else:  # Matrix products, on OpenMP's threads.
        every_pair = NearestNeighbors(radius=radius, algorithm="brute").fit(points)
        search = partial(every_pair.radius_neighbors, return_distance=False)
        step, order, n_jobs = 1 + _STEPS_A_PRODUCT // points.size, np.arange(n), 1

    def neighbours_of(rows: Floats) -> Any:
        parts = [rows[first : first + step] for first in range(0, len(rows), step)]
        with safe_in_a_pool():
            return np.concatenate(map_threads(search, parts, n_jobs))

    if n > _FEW_ROWS:
        usual = np.mean([len(each) for each in neighbours_of(points[:: n // 100])])
        require_memory(16 * n * usual, "DBSCAN with this eps", "Lower eps.")
    neighbours, labels = np.empty(n, object), np.full(n, -1)
    neighbours[order] = neighbours_of(points[order])
    is_core = np.array([len(each) >= least or copies[each].sum() >= least for each in neighbours])
    clusters = count()
    for seed in np.flatnonzero(is_core).tolist():
        if labels[seed] < 0:  # A breadth-first search. A border point stays where it first fell.
            cluster, frontier = next(clusters), np.array([seed])
            while len(frontier):
                reached = np.concatenate(neighbours[frontier[:_ROWS_A_STEP]])
                new = np.unique(reached[labels[reached] < 0])
                labels[new] = cluster
                frontier = np.append(frontier[_ROWS_A_STEP:], new[is_core[new]])
    return labels
