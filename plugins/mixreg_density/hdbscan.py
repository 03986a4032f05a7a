"""HDBSCAN as published, and with the splits that chance explains left out."""

import numpy as np

from mixreg.arrays import Floats, Ints
from mixreg.data.distinct import distinct_rows
from mixreg.neighbours.kdtree import kd_tree
from mixreg.neighbours.nearest import core_squares
from mixreg.neighbours.spanning import spanning_tree, tree_helps
from mixreg.neighbours.valleys import clearances
from mixreg_density.condensing import condensed, lasting_clusters
from mixreg_density.probes import probes

_MOST_FOR_PRIM = 200_000
_FEWEST_ON_A_SCALE = 5  # Fewer distinct points are categories, not rounded measurements.


def hdbscan(points: Floats, size: int, k: int, n_jobs: int | None) -> tuple[Ints, Floats]:
    """Each point's cluster or -1, and its strength of membership."""
    tree = spanning_tree(points, k, n_jobs)
    # Where many links tie, as in ratings, their order decides the result. Prim's is scikit-learn's.
    tied = np.isclose(tree.lengths, np.median(tree.lengths), 1e-9, 0).mean() > 0.1
    if tied and tree_helps(*points.shape) and len(points) <= _MOST_FOR_PRIM:
        tree = spanning_tree(points, k, n_jobs, by_prim=True)
    return lasting_clusters(condensed(tree, size, np.full(len(points), -np.inf)), size)


def real_clusters(points: Floats, k: int, n_jobs: int | None) -> tuple[Ints, Floats]:
    """`hdbscan` with clusters of k points or more, split only at real valleys, if at all.

    Where k points coincide, density has no bound, so they are first spread out. Copies then all get
    the result of the strongest.
    """
    firsts, places = distinct_rows(points)
    size = max(k, 2)
    if heaped := np.bincount(places).max() >= size:
        points = _unrounded(points, points[firsts], size)
    tree = spanning_tree(points, k, n_jobs)
    cores = tree.cores if k > 1 else np.sqrt(core_squares(kd_tree(points), size, None, n_jobs))
    nodes = condensed(tree, size, clearances(points, cores, size, n_jobs))
    nodes.chosen[-1] = not nodes.splits.any()
    labels, strengths = lasting_clusters(nodes, size)
    if heaped:
        order = np.lexsort((-strengths, places))
        strongest = order[places[order].searchsorted(places)]
        return labels[strongest], strengths[strongest]
    return labels, strengths


def _unrounded(points: Floats, distinct: Floats, k: int) -> Floats:
    """Each value moves at random within its column's least step.

    A step that is wider than the usual neighbourhood of k distinct points is a gap, and stays one.
    """
    steps = np.array([np.diff(np.unique(column)).min(initial=np.inf) for column in distinct.T])
    usual = 0.0
    if len(distinct) >= _FEWEST_ON_A_SCALE:
        squares = core_squares(kd_tree(distinct), min(k, len(distinct)), probes(distinct))
        usual = np.sqrt(np.median(squares))
    widths = np.where(steps <= usual * (1 + 1e-9), steps, 0).clip(min=1e-9)
    return np.asarray(points + widths * np.random.default_rng(0).uniform(-0.5, 0.5, points.shape))
