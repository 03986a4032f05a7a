"""DBSCAN in linear memory, and its default radius."""

import numpy as np

from mixreg.arrays import Bools, Floats, Ints
from mixreg.compute.parallel import map_threads, one_blas_thread
from mixreg.neighbours.balls import counts_within, least_within
from mixreg.neighbours.boruvka import connected_groups
from mixreg.neighbours.kdtree import kd_tree
from mixreg.neighbours.spanning import spanning_tree
from mixreg.neighbours.valleys import clearances
from mixreg_density.condensing import condensed
from mixreg_density.probes import probes, sorted_distinct

_WIDE = 16
_PAIRS_AT_ONCE = 2**23


def dbscan_labels(points: Floats, radius: float, least: int, n_jobs: int | None) -> Ints:
    """The cluster of each point, or -1, as scikit-learn would give them for the sorted points.

    Clusters are in the order of their least core points, and a border point takes the first.
    """
    radius = min(radius, 1e9)  # The points are of about unit size, and its square must be finite.
    tree, labels = kd_tree(points, n_jobs), np.full(len(points), -1)
    ordered = points.take(tree.order, axis=0)
    is_core = _may_be_core(ordered, radius, least, n_jobs)
    is_core[is_core] = counts_within(tree, radius, ordered[is_core], least, n_jobs) >= least
    inner, outer = tree.order[is_core], tree.order[~is_core]
    if len(inner):
        cores = points.take(inner, axis=0)
        tree = kd_tree(cores, n_jobs)
        labels[inner] = _numbered(connected_groups(tree, radius, n_jobs), cores)
    if len(inner) and len(outer):
        labels[outer] = least_within(tree, radius, points[outer], labels[inner], n_jobs)
    return labels


def usual_radius(points: Floats, least: int, n_jobs: int | None) -> float:
    """The radius that parts the most real valleys, and then leaves the fewest other clusters.

    Of such radii it is the nearest to that at which all but outlying points are cores, and half of
    the points are always cores.
    """
    distinct = sorted_distinct(points)
    k = min(max(least, 2), len(distinct))
    tree = spanning_tree(distinct, k, n_jobs)
    low, middle, high = np.quantile(probes(tree.cores), [0.25, 0.5, 0.75])
    # The margins keep neighbours on a grid from being parted or joined by rounding.
    usual = (high + 1.5 * (high - low)) * (1 + 1e-6)
    radii = np.append(usual, tree.lengths * np.where(tree.lengths < usual, 1 - 1e-6, 1 + 1e-6))
    # Only along a line do chance gaps outgrow the usual radius.
    radii = radii[(radii >= middle) & ((radii <= usual) | (points.shape[1] == 1))]

    def n_up_to(lengths: Floats) -> Ints:
        return np.searchsorted(np.sort(lengths), np.asarray(radii), "right")

    nodes = condensed(tree, k, clearances(distinct, tree.cores, k, n_jobs))
    # A valley parts two clusters from when both have a core point, until its link joins them.
    opening = nodes.peaks[nodes.parts[nodes.splits]].max(axis=1)
    n_valleys = n_up_to(opening) - n_up_to(tree.lengths[nodes.splits[len(distinct) :]])
    n_clusters = n_up_to(tree.cores) - n_up_to(tree.lengths)
    return float(radii[np.lexsort((np.abs(radii - usual), n_clusters, -n_valleys))[0]])


@one_blas_thread()
def _may_be_core(points: Floats, radius: float, least: int, n_jobs: int | None) -> Bools:
    """In many columns the tree rules out few pairs, and a product of matrices is quicker.

    Two points are in reach if x·y + (r² − x·x − y·y) / 2 ≥ 0. The slack covers single precision.
    """
    n, d = points.shape
    if d < _WIDE:
        return np.ones(n, bool)
    slack = 3e-7 * (d + 4)
    own = (radius**2 * (1 + slack) / 2 - np.vecdot(points, points) * (1 - slack)) / 2
    left = np.column_stack([points, own + 1e-30, np.ones(n)]).astype(np.float32)
    right = left[:, [*range(d), d + 1, d]].T
    blocks = np.array_split(left, min(n, 1 + n * n // _PAIRS_AT_ONCE))
    counts = map_threads(lambda rows: (rows @ right >= 0).sum(1, np.int32), blocks, n_jobs)
    return np.concatenate(counts) >= least


def _numbered(groups: Ints, points: Floats) -> Ints:
    """Number the groups from 0, by their least points."""
    lows = np.full(len(points), np.inf)
    np.minimum.at(lows, groups, points[:, 0])
    rivals = np.flatnonzero(points[:, 0] == lows[groups])
    names, firsts = np.unique(groups[rivals[np.lexsort(points[rivals].T[::-1])]], return_index=True)
    numbers = np.empty(len(points), np.int64)
    numbers[names[firsts.argsort()]] = np.arange(len(names))
    return numbers[groups]
