"""What agglomerative and divisive trees share: reading the data, cuts, and what a tree tells."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from mixreg import InputError, Metric, Schema, registry
from mixreg.arrays import Floats, Ints
from mixreg.base import Clusterer, cluster_numbers
from mixreg.inputs import numeric_values
from mixreg.lanes import WIDTH
from mixreg.limits import require_memory
from mixreg.parallel import thread_count
from mixreg.references import Reference, resolve
from mixreg.row_names import shown_names
from mixreg.settings import one_or_several, whole_numbers
from mixreg_hclust import tree
from mixreg_hclust.cophenetic import Cophenetic, correlation
from mixreg_hclust.distances import Distances, Rows, condensed, matrix_bytes
from mixreg_hclust.precomputed import read_distances, table_of_observations

PRECOMPUTED = "precomputed"


class Hierarchy(Clusterer):
    """A tree over the rows of a table, or over its columns.

    Attributes
    ----------
    merge_ : the n − 1 merges in R's coding: −j is object j, and +s the cluster made in row s.
    height_ : the height of each merge.
    order_ : the objects from left to right, counting from 0.
    gap_merges_ : the row of `merge_` (from 0) that joins each two neighbours in `order_`.
    linkage_matrix_ : the same tree for `scipy.cluster.hierarchy`.
    memberships_ : one column of cluster numbers for each cut that was asked for.
    n_clusters_ : the number of clusters in `clusters_`, which is the cut with the fewest.
    cut_height_ : the height of that cut, if it was made by height.
    n_tied_ : the number of steps at which a tie decided what was joined or split.
    """

    schema = Schema(
        parameters="of_variables_ metric_ _settings _names _counts _given_correlation",
        results="merge_ height_ order_ gap_merges_ linkage_matrix_ coefficient_ n_clusters_ "
        "cut_height_ n_tied_",
    )
    plots: ClassVar[Mapping[str, Reference]] = {
        "dendrogram": "mixreg_hclust.dendrogram:draw",
        "heatmap": "mixreg_hclust.heatmap:draw",
        "heights": "mixreg_hclust.dendrogram:draw_heights",
    }
    keeps_sides: ClassVar[bool] = False
    """Whether the two parts of a merge stay in the order in which `grow` gives them."""

    n_clusters: Any
    height: Any
    metric: str
    standardize: bool
    variables: bool
    n_jobs: int | None

    @property
    def distance_based(self) -> bool:
        # Other metrics, such as Canberra's, have their own scaling, or need the data's zero.
        on_rows = not self.variables and str(self.metric) in registry.metrics
        return on_rows and registry.metrics[self.metric].ignores_constants

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        name = str(self.metric).casefold()
        tags.input_tags.pairwise = name == PRECOMPUTED
        tags.input_tags.allow_nan = True
        tags.input_tags.string = name in registry.metrics and registry.metrics[name].mixed
        return tags

    def fit(self, X: Any, y: Any = None) -> Self:
        """Build the tree from a table, or from distances if ``metric="precomputed"``."""
        thread_count(self.n_jobs)
        source = self._read(X)
        if self.height is None:
            _checked_counts("n_clusters", self.n_clusters, len(source.names))
        else:
            _checked_heights(self.height)
        self._keep(self.grow(source), source.names, self.keeps_sides)
        # Given distances are not kept, so this is the last chance to compare the tree with them.
        self._given_correlation = None if isinstance(source, Rows) else self._correlation(source)
        return self

    def adopt(self, merges: tree.Merges, names: pd.Index) -> None:
        """In place of ``fit``: take a tree that was grown elsewhere, from unknown distances."""
        self._remember_objects(names)
        self._keep(merges, names, keep_sides=True)
        self.of_variables_, self._given_correlation = False, math.nan

    def _keep(self, merges: tree.Merges, names: pd.Index, keep_sides: bool) -> None:
        self.merge_, sizes = tree.r_coding(merges.pairs, keep_sides)
        self.height_, self.n_tied_ = merges.heights, merges.n_tied
        self.linkage_matrix_ = tree.scipy_coding(self.merge_, self.height_, sizes)
        self.order_, self.gap_merges_ = tree.layout(self.merge_, sizes)
        self._names = names
        self.coefficient_ = tree.structure_coefficient(self.merge_, self.height_)

        self._counts = self._cuts(self.n_clusters, self.height)
        self.n_clusters_ = min(self._counts.values())
        self.cut_height_ = None if self.height is None else max(self._counts)
        labels = tree.cut_labels(self.order_, self.gap_merges_, self.n_clusters_)
        self.set_labels(labels, self.n_clusters_, self._names)

    def grow(self, source: Distances) -> tree.Merges:
        """For ``fit``: the merges that make the tree."""
        raise NotImplementedError

    @property
    def memberships_(self) -> pd.DataFrame:
        return self._membership_table(self._counts, "k" if self.cut_height_ is None else "height")

    def cut(self, k: Any = None, height: Any = None) -> Any:
        """The clusters for ``k`` groups, or below ``height``, numbered as `clusters_` is.

        One value gives a Series, and several give a table with a column for each.
        """
        check_is_fitted(self)
        if (k is None) == (height is None):
            raise InputError("Give either k or height.")
        counts = self._cuts(k, height)
        if isinstance(height if k is None else k, Real):
            return self._numbers(*counts.values())
        return self._membership_table(counts, "height" if k is None else "k")

    def schedule(self) -> pd.DataFrame:
        """The agglomeration schedule. A cluster goes by its first member's name, or number."""
        check_is_fitted(self)
        n = len(self.order_)
        firsts = list(range(n))
        nodes = self.linkage_matrix_[:, :2].astype(np.int64)
        for left, right in nodes.tolist():
            firsts.append(min(firsts[left], firsts[right]))
        members = np.array(firsts)[nodes]
        sides = members.argsort(axis=1)
        members = np.take_along_axis(members, sides, axis=1)
        made_at = np.take_along_axis(self.merge_, sides, axis=1).clip(min=0)
        next_stage = np.zeros(n, np.int64)
        next_stage[made_at] = np.arange(1, n)[:, None]
        names = self.object_names()
        columns = {
            "cluster 1": names[members[:, 0]],
            "cluster 2": names[members[:, 1]],
            "height": self.height_,
            "size": self.linkage_matrix_[:, 3].astype(np.int64),
            "1 made at": made_at[:, 0],
            "2 made at": made_at[:, 1],
            "next stage": next_stage[1:],
            "clusters left": np.arange(n - 1, 0, -1),
        }
        return pd.DataFrame(columns, pd.RangeIndex(1, n, name="stage"))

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
        return self._correlation(self._rows())

    def dissimilarities(self, rows: Any = None) -> Floats:
        """The square matrix of distances between the objects at positions ``rows``, or all."""
        from scipy.spatial.distance import squareform  # Slow to import.

        check_is_fitted(self)
        if self.metric_ == PRECOMPUTED:
            raise InputError("A fit does not keep precomputed distances. Use your own matrix.")
        source = self._rows() if rows is None else self._rows().take(np.asarray(rows))
        require_memory(3 * matrix_bytes(len(source.names)), "The matrix", "Ask for fewer rows.")
        return np.asarray(squareform(condensed(source, self.n_jobs)[:-WIDTH]))

    def object_names(self) -> pd.Index:
        """The names of the objects; their numbers from 1 if they have none."""
        return shown_names(self._names)

    def row_results(self) -> pd.DataFrame:
        results = super().row_results()
        if len(self._counts) > 1:
            cuts = self.memberships_
            for value, numbers in cuts.items():
                results[f"cluster_{cuts.columns.name}_{value}"] = numbers.array
        return results

    def plot_kinds(self) -> list[str]:
        return [kind for kind in self.plots if kind != "heatmap" or self.metric_ != PRECOMPUTED]

    def model_table(self) -> pd.DataFrame:
        """The columns in use as the metric saw them: standardised if that was asked for."""
        if self.chosen_metric().mixed:
            return self.data_
        values = self.to_model_units(numeric_values(self.data_, allow_gaps=True))
        return pd.DataFrame(values, self.data_.index, self.data_.columns, copy=False)

    def chosen_metric(self) -> Metric:
        return registry.metrics[self.metric_]

    def _read(self, X: Any) -> Distances:
        self.of_variables_ = bool(self.variables)
        if str(self.metric).casefold() == PRECOMPUTED:
            if self.standardize or self.variables:
                raise InputError("standardize and variables need a table, not given distances.")
            given = read_distances(X)
            self._remember_objects(given.names)
            return given
        try:
            metric = registry.metrics[self.metric]
        except InputError as error:
            raise InputError(f"{str(error).rstrip('.')}, {PRECOMPUTED}.") from None
        self.metric_ = metric.name
        frame = table_of_observations(X)
        if metric.mixed:
            if self.variables:
                raise InputError(f"The {metric.name} metric compares rows, not variables.")
            self._refuse_codes(frame)
            self.remember_columns(X, frame, np.arange(frame.shape[1]))
            table = self.data_
        else:
            # R counts a constant column, and so must we wherever that changes a distance.
            has_gaps = np.isnan(numeric_values(frame, allow_gaps=True)).any()
            idle = metric.ignores_constants and not self.variables and not has_gaps
            values = self.read_training(
                X, standardize=self.standardize, allow_gaps=True, keep_constant=not idle
            )
            table = pd.DataFrame(values, self.data_.index, self.data_.columns, copy=False)
        self._settings = self.get_params()
        rows = self._rows(table)
        if len(rows.names) < 2:
            raise InputError(f"A tree needs at least 2 {'columns' if self.variables else 'rows'}.")
        if metric.ignores_constants:
            _refuse_underflow(table, self._settings["p"] if metric.name == "minkowski" else 2)
        return rows

    def _remember_objects(self, names: pd.Index) -> None:
        self.metric_ = PRECOMPUTED
        self.remember_columns(None, pd.DataFrame(index=names), np.arange(0))
        self.n_features_in_ = len(names)

    def _rows(self, table: pd.DataFrame | None = None) -> Rows:
        metric = self.chosen_metric()
        table = self.model_table() if table is None else table
        if self.of_variables_:
            table = table.T
        elif self._settings["r_compat"] and self.scale_ is not None and self.constant_columns_:
            # R's scale turns a constant column into gaps, for which dist then scales up.
            table = table.assign(**dict.fromkeys(self.constant_columns_, np.nan))
        values = table if metric.prepare is None else resolve(metric.prepare)(table, self._settings)
        return Rows(np.require(np.asarray(values), np.float64, ["C", "W"]), table.index, metric)

    def _as_distances(self) -> Cophenetic:
        return Cophenetic(self.order_, self.gap_merges_, self.height_, self._names)

    def _correlation(self, source: Distances) -> float:
        return correlation(source, self._as_distances(), self.n_jobs)

    def _cuts(self, k: Any, height: Any) -> dict[Any, int]:
        """The number of clusters for each value of ``k``, or else of ``height``."""
        n = len(self.order_)
        if height is None:
            return {count: count for count in _checked_counts("k", k, n)}
        if tree.n_inversions(self.height_):
            raise InputError(
                "This tree has inversions (a merge lower than the one before), so a height does "
                "not define a cut. Give the number of clusters instead."
            )
        rising = np.maximum.accumulate(self.height_)
        return {h: n - int(rising.searchsorted(h, "right")) for h in _checked_heights(height)}

    def _numbers(self, k: int) -> pd.Series:
        labels: Ints = tree.cut_labels(self.order_, self.gap_merges_, k)
        return cluster_numbers(labels, self._names, k)

    def _membership_table(self, counts: dict[Any, int], heading: str) -> pd.DataFrame:
        columns = {value: self._numbers(k).array for value, k in counts.items()}
        return pd.DataFrame(columns, self._names).rename_axis(columns=heading)


def _refuse_underflow(table: pd.DataFrame, power: float) -> None:
    """Powers of tiny differences round to 0, and the tree would be the order of the rows."""
    values, least = table.to_numpy(), 10 ** (-290 / power)
    if (np.abs(values[0] - values[-1]) >= least).any():
        return
    if 0 < (spread := np.fmax.reduce(np.fmax.reduce(values) - np.fmin.reduce(values))) < least:
        raise InputError(
            f"The values differ by at most {spread:.3g}, which is too little to raise to the "
            f"power {power:g}. Multiply the columns by a large number."
        )


def _checked_counts(name: str, value: Any, n: int) -> list[int]:
    counts = whole_numbers(name, value)
    if counts[-1] > n:
        raise InputError(f"{name} is {counts[-1]}, but there are only {n} objects to cluster.")
    return counts


def _checked_heights(value: Any) -> list[float]:
    heights = one_or_several("height", value)
    for height in heights:
        if isinstance(height, bool) or not isinstance(height, Real) or math.isnan(height):
            raise InputError(f"height must be a number, not {height!r}.")
    return sorted({float(height) for height in heights})
