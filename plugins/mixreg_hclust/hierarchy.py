"""What agglomerative and divisive trees share: cuts, and what a tree tells."""

import math
from collections.abc import Mapping, Sequence
from copy import copy
from numbers import Real
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from mixreg import InputError, Schema
from mixreg.arrays import Floats, Ints
from mixreg.base import cluster_numbers
from mixreg.compute.lanes import WIDTH
from mixreg.compute.parallel import thread_count
from mixreg.data.row_names import shown_names
from mixreg.distances.clusterer import PRECOMPUTED, DistanceClusterer
from mixreg.distances.condensed import Distances, condensed, matrix_bytes
from mixreg.distances.precomputed import GivenDistances
from mixreg.limits import require_memory
from mixreg.references import Reference
from mixreg.rrandom import Seed
from mixreg_hclust.tree import coding, cuts
from mixreg_hclust.tree.cophenetic import Cophenetic, correlation
from mixreg_hclust.tree.schedule import schedule

if TYPE_CHECKING:
    from mixreg_hclust.support.result import Support


class Hierarchy(DistanceClusterer):
    """A tree over n objects: the rows of a table, or its columns.

    Attributes
    ----------
    merge_ : ndarray of shape (n - 1, 2)
        The merges in R's coding: −j is object j, and +s the cluster made in row s.
    height_ : ndarray of shape (n - 1,)
        The height of each merge.
    order_ : ndarray of shape (n,)
        The objects from left to right, counting from 0.
    gap_merges_ : ndarray of shape (n - 1,)
        The row of `merge_` (from 0) that joins each two neighbours in `order_`.
    linkage_matrix_ : ndarray of shape (n - 1, 4)
        The same tree for `scipy.cluster.hierarchy`.
    memberships_ : DataFrame
        One column of cluster numbers for each cut that was asked for.
    n_clusters_ : int
        The number of clusters in `clusters_`, which is the cut with the fewest.
    cut_height_ : float or None
        The height of that cut, if it was made by height.
    n_tied_ : int
        The number of steps at which a tie decided what was joined or split.
    """

    schema = Schema(
        parameters="_names _counts _given_correlation",
        results="merge_ height_ order_ gap_merges_ linkage_matrix_ coefficient_ n_clusters_ "
        "cut_height_ n_tied_",
    )
    plots: ClassVar[Mapping[str, Reference]] = {
        "dendrogram": "mixreg_hclust.plots.dendrogram:draw",
        "heatmap": "mixreg_hclust.plots.heatmap:draw",
        "heights": "mixreg_hclust.plots.dendrogram:draw_heights",
    }
    keeps_sides: ClassVar[bool] = False
    """Whether the two parts of a merge stay in the order in which `grow` gives them."""

    n_clusters: int | Sequence[int]
    height: float | Sequence[float] | None

    def fit(self, X: Any, y: Any = None) -> Self:
        """Build the tree, and cut it.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            The table. With ``metric="precomputed"``, a square or condensed matrix of distances.
        y : None
            Ignored.
        """
        thread_count(self.n_jobs)
        source = self.read_distances(X)
        if self.height is None:
            cuts.checked_counts("n_clusters", self.n_clusters, len(source.names))
        else:
            cuts.checked_heights(self.height)
        self._keep(self.grow(source), source.names, self.keeps_sides)
        self._given_correlation = None
        if self.metric_ == PRECOMPUTED:  # They are not kept, so this is the last chance.
            self._given_correlation = correlation(source, self._as_distances(), self.n_jobs)
        return self

    def adopt(self, merges: coding.Merges, names: pd.Index) -> None:
        """In place of ``fit``: take a tree that was grown elsewhere, from unknown distances."""
        self.remember_objects(names)
        self._keep(merges, names, keep_sides=True)
        self.of_variables_, self._given_correlation = False, math.nan

    def grow(self, source: Distances) -> coding.Merges:
        """For ``fit``: the merges that make the tree."""
        raise NotImplementedError

    def grow_each(self, distances: Floats) -> Ints:
        """For `bootstrap`: `Merges.pairs` of another tree for each row of condensed distances."""
        spare = copy(self)  # Growing leaves its marks.
        return np.array([spare.grow(GivenDistances(each, self._names)).pairs for each in distances])

    @property
    def memberships_(self) -> pd.DataFrame:
        return self._membership_table(self._counts, "k" if self.cut_height_ is None else "height")

    def cut(
        self, k: int | Sequence[int] | None = None, height: float | Sequence[float] | None = None
    ) -> Any:
        """Cut the tree again, as R's ``cutree``.

        Parameters
        ----------
        k : int or sequence of int, optional
            The number of clusters.
        height : float or sequence of float, optional
            The height to cut at, in place of ``k``.

        Returns
        -------
        Series or DataFrame
            The clusters, numbered as `clusters_` is. Several values give a column each.
        """
        check_is_fitted(self)
        if (k is None) == (height is None):
            raise InputError("Give either k or height.")
        counts = cuts.cluster_counts(self.height_, k, height)
        if isinstance(height if k is None else k, Real):
            return self._numbers(*counts.values())
        return self._membership_table(counts, "height" if k is None else "k")

    def schedule(self) -> pd.DataFrame:
        """The agglomeration schedule. A cluster goes by its first member's name, or number."""
        check_is_fitted(self)
        return schedule(self.merge_, self.linkage_matrix_, self.object_names())

    def cophenetic(self) -> Floats:
        """For each pair, the height that first joins it, condensed as by R's ``dist``."""
        check_is_fitted(self)
        remedy = "cophenetic_correlation() needs no such memory."
        require_memory(matrix_bytes(len(self.order_)), "The cophenetic matrix", remedy)
        return condensed(self._as_distances(), self.n_jobs)[:-WIDTH]

    def cophenetic_correlation(self) -> float:
        """Pearson's r between the distances and `cophenetic`: how faithful the tree is."""
        check_is_fitted(self)
        if self._given_correlation is not None:
            return self._given_correlation
        return correlation(self.training_distances(), self._as_distances(), self.n_jobs)

    def bootstrap(
        self,
        n_resamples: int = 1000,
        *,
        scales: Sequence[float] | None = None,
        random_state: Seed = 1,
    ) -> "Support":
        """Each branch's support by the multiscale bootstrap, as R's ``pvclust``.

        For a tree of variables the rows are resampled, and for a tree of rows the columns.

        Parameters
        ----------
        n_resamples : int, default=1000
            The number of trees at each scale.
        scales : sequence of float, optional
            The sizes of the samples, as multiples of the data's: by default 0.5, 0.6, ..., 1.4.
        random_state : int, RRandom, RandomState or None, default=1
            With the same seed, the samples are R's.

        Returns
        -------
        Support
        """
        from mixreg_hclust.support.resampling import multiscale_bootstrap

        check_is_fitted(self)
        return multiscale_bootstrap(self, n_resamples, scales, random_state)

    def object_names(self) -> pd.Index:
        """The names of the objects; their numbers from 1 if they have none."""
        return shown_names(self._names)

    def row_results(self) -> pd.DataFrame:
        results = super().row_results()
        if len(self._counts) > 1:
            table = self.memberships_
            for value, numbers in table.items():
                results[f"cluster_{table.columns.name}_{value}"] = numbers.array
        return results

    def plot_kinds(self) -> list[str]:
        return [kind for kind in self.plots if kind != "heatmap" or self.metric_ != PRECOMPUTED]

    def _keep(self, merges: coding.Merges, names: pd.Index, keep_sides: bool) -> None:
        self.merge_, sizes = coding.r_coding(merges.pairs, keep_sides)
        self.height_, self.n_tied_, self._names = merges.heights, merges.n_tied, names
        self.linkage_matrix_ = coding.scipy_coding(self.merge_, self.height_, sizes)
        self.order_, self.gap_merges_ = coding.layout(self.merge_, sizes)
        self.coefficient_ = coding.structure_coefficient(self.merge_, self.height_)
        self._counts = cuts.cluster_counts(self.height_, self.n_clusters, self.height)
        self.n_clusters_ = min(self._counts.values())
        self.cut_height_ = None if self.height is None else max(self._counts)
        labels = cuts.cut_labels(self.order_, self.gap_merges_, self.n_clusters_)
        self.set_labels(labels, self.n_clusters_, names)

    def _as_distances(self) -> Cophenetic:
        return Cophenetic(self.order_, self.gap_merges_, self.height_, self._names)

    def _numbers(self, k: int) -> pd.Series:
        return cluster_numbers(cuts.cut_labels(self.order_, self.gap_merges_, k), self._names, k)

    def _membership_table(self, counts: dict[Any, int], heading: str) -> pd.DataFrame:
        columns = {value: self._numbers(k).array for value, k in counts.items()}
        return pd.DataFrame(columns, self._names).rename_axis(columns=heading)
