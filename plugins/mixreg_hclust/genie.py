"""Genie: single linkage that keeps the clusters' sizes from growing too unequal."""

from collections.abc import Sequence
from numbers import Real

import numpy as np

from mixreg import InputError
from mixreg.arrays import Ints
from mixreg.compute.compiled import kernel
from mixreg.distances.clusterer import MetricSetting
from mixreg.distances.condensed import Distances
from mixreg.neighbours.kdtree import root_of
from mixreg.neighbours.spanning import spanning_tree
from mixreg.summary import Summary
from mixreg_hclust import wording
from mixreg_hclust.hierarchy import Hierarchy
from mixreg_hclust.tree.coding import Merges


class Genie(Hierarchy):
    """Clusters of any shape from the spanning tree, which outliers do not take up.

    It merges as single linkage does, except that while the Gini index of the clusters' sizes is
    above a threshold, a smallest cluster must merge (Gagolewski, Bartoszuk and Cena 2016).

    Parameters
    ----------
    n_clusters : int or sequence of int, default=2
        The number of clusters, or several numbers.
    gini_threshold : float, default=0.3
        From 0 to 1. Lower values give more equal sizes, and 1 gives single linkage.
    metric : str or callable, default="euclidean"
        Any metric of HClust, such as euclidean, manhattan, gower or precomputed.
    p : float, default=2.0
        The power of the minkowski metric.
    standardize : bool, default=False
        Turn each column into z-scores first.
    n_jobs : int, optional
        The number of threads; all cores by default.

    Attributes
    ----------
    height_ : ndarray of shape (n - 1,)
        The length of the link that makes each merge. These need not rise, so the tree is cut by k.
        `Hierarchy` lists the other attributes.

    Examples
    --------
    >>> Genie(2, gini_threshold=0.2).fit([[0], [1], [2], [3], [7], [8], [9], [10], [20]]).labels_
    array([0, 0, 0, 0, 1, 1, 1, 1, 1])
    """

    height = None

    def __init__(
        self,
        n_clusters: int | Sequence[int] = 2,
        *,
        gini_threshold: float = 0.3,
        metric: MetricSetting = "euclidean",
        p: float = 2.0,
        standardize: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters, self.gini_threshold = n_clusters, gini_threshold
        self.metric, self.p = metric, p
        self.standardize, self.n_jobs = standardize, n_jobs

    def grow(self, source: Distances) -> Merges:
        if not (isinstance(self.gini_threshold, Real) and 0 <= float(self.gini_threshold) <= 1):
            raise InputError(f"gini_threshold must be from 0 to 1, not {self.gini_threshold!r}.")
        tree = spanning_tree(source, n_jobs=self.n_jobs)
        order = _merging_order(tree.ends.astype(np.int64), float(self.gini_threshold))
        return Merges(tree.ends[order], tree.lengths[order])

    def summary(self) -> Summary:
        return wording.genie(self, super().summary())


@kernel()
def _merging_order(ends: Ints, threshold: float) -> Ints:
    """The order in which to use a spanning tree's links, which are given shortest first.

    The Gini index of k sizes c is the sum over pairs of |cᵢ − cⱼ|, over (k − 1) n.
    """
    n = len(ends) + 1
    parent, sizes, order = np.arange(n), np.ones(n, np.int64), np.empty(n - 1, np.int64)
    following = np.arange(1, n + 1) % n  # A ring of the unused links, which starts at n − 1.
    counts, distinct = np.zeros(n + 1, np.int64), np.ones(n, np.int64)  # The clusters by size.
    counts[1], n_distinct, differences, smallest, passed = n, 1, 0, 1, n - 1
    for step in range(n - 1):
        forced = differences > threshold * (n - step - 1) * n
        # Links up to `passed` are known to touch no cluster of the smallest size.
        before = passed if forced else n - 1
        while True:
            link = following[before]
            a, b = root_of(parent, ends[link, 0]), root_of(parent, ends[link, 1])
            if not forced or min(sizes[a], sizes[b]) == smallest:
                break
            before = link
        if forced or link == passed:
            passed = before
        order[step], following[before] = link, following[link]

        for size, change in ((sizes[a], -1), (sizes[b], -1), (sizes[a] + sizes[b], 1)):
            for other in distinct[:n_distinct]:
                differences += change * counts[other] * abs(size - other)
            counts[size] += change
            if counts[size] == 0:
                n_distinct -= 1
                distinct[(distinct[: n_distinct + 1] == size).argmax()] = distinct[n_distinct]
            elif counts[size] == change:
                distinct[n_distinct] = size
                n_distinct += 1
        parent[b] = a
        sizes[a] += sizes[b]
        while counts[smallest] == 0:
            smallest, passed = smallest + 1, n - 1
    return order
