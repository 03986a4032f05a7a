"""Several methods over a range of k, in one table, with a recommendation."""

import warnings
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from mixreg import registry
from mixreg.arrays import Ints
from mixreg.assessment import citations
from mixreg.assessment.choosing_k import least_cluster
from mixreg.assessment.contenders import contenders
from mixreg.assessment.contest import Contest
from mixreg.assessment.estimators import copy_of
from mixreg.assessment.indices import adjusted_rand_of_numbers
from mixreg.assessment.recommendation import ranked, recommend
from mixreg.assessment.resampling import bootstrap_samples
from mixreg.assessment.separation import DEEP
from mixreg.assessment.space import space_of, table_and_metric
from mixreg.assessment.structure import CONVINCING
from mixreg.compute.parallel import one_blas_thread
from mixreg.data.inputs import describe_row
from mixreg.data.sampling import sample_rows
from mixreg.data.units import dominant_column
from mixreg.distances.clusterer import PRECOMPUTED
from mixreg.errors import InputError
from mixreg.references import resolve
from mixreg.rrandom import Seed, random_stream
from mixreg.settings import whole_number, whole_numbers
from mixreg.summary import Summarised, Summary
from mixreg.words import listed

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

LEAST_ROWS = 8
_CLEAN_CUT = 0.6
_LEAST_CELLS_FOR_THREADS = 5000
_KEY = (
    "In the table, smallest is the rows in the smallest cluster; groups is the clusters that "
    f"valleys of density part, and valley the shallowest ({DEEP:g} or more counts); kept is the "
    "share of near neighbours that stay together; agreement is the adjusted Rand index with the "
    "nearest other method; excess is how far the clusters beat slices of structureless data "
    f"({CONVINCING:g} or more counts); and stability is that of the weakest cluster."
)


@dataclass(repr=False)
class Comparison(Summarised):
    """What `compare` returns."""

    table: pd.DataFrame
    """A row for each method and k."""
    clusters: pd.DataFrame
    """The clusters of the compared rows, with a column for each row of `table`."""
    method: str | None
    """The recommended method, or None if no clusters were found."""
    k: int
    """The recommended number of clusters: 1 if none were found."""
    reason: str
    estimator: Any
    """The recommendation as an unfitted estimator, or None."""
    n_resamples: int
    notes: list[str]
    rows: Ints
    """The positions of the compared rows."""
    outliers: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    """The positions of any rows that must be left out for the recommendation to hold."""
    standardized: bool = False
    """Whether the methods were compared on z-scores."""

    def agreement(self, k: int | None = None) -> pd.DataFrame:
        """The adjusted Rand index of each pair of methods, by default at the recommended k."""
        ks = self.table.index.unique("k")
        k = max(self.k, ks.min()) if k is None else k
        if k not in ks:
            raise InputError(f"k = {k} was not compared. Choose from: {', '.join(map(str, ks))}.")
        return _agreement(self.clusters.xs(k, axis=1, level="k"))  # type: ignore[arg-type]

    def summary(self) -> Summary:
        # The leading rows are those that were resampled.
        shown = ranked(self.table[self.table["samples"] > 0])
        shown = shown.sort_values("samples", ascending=False, kind="stable")
        shown = shown.drop(columns=["outliers", "calinski_harabasz", "bic", "samples"])
        shown = shown.drop(columns=[name for name in ("model", "noise") if not any(shown[name])])
        ks, methods = self.table.index.unique("k"), ", ".join(self.table.index.unique("method"))
        k = max(self.k, ks.min())
        return Summary(
            "Comparison of methods",
            self.reason,
            tables={
                "The leading clusterings": shown.dropna(axis=1, how="all").round(2),
                f"Agreement at k = {k} (adjusted Rand)": self.agreement().round(2),
            },
            notes=[*self.notes, _KEY],
            methods=f"Clusterings by {methods} were compared at numbers of clusters from "
            f"{ks.min()} to {ks.max()}, by the number of clusters that valleys of density of at "
            f"least {DEEP:g} standard errors part. Failing any, the highest mean silhouette width "
            "(Rousseeuw 1987) was held against k-means on structureless data of the same shape. "
            "Agreement is the adjusted Rand index (Hubert and Arabie 1985), and stability the "
            f"Jaccard similarity in up to {self.n_resamples} bootstrap samples (Hennig 2007).",
            references=[citations.SILHOUETTE, citations.ADJUSTED_RAND, citations.STABILITY],
        )

    def plot(self, *, ax: "Axes | None" = None, figure: "Figure | None" = None) -> Any:
        """Draw groups and silhouettes over k on ``ax``, ``figure`` or a new figure."""
        from mixreg.plots.assessment import draw_comparison
        from mixreg.plots.style import drawn

        return drawn(lambda figure: draw_comparison(self.table, figure), figure, ax)


def compare(
    X: Any,
    k: Any = None,
    *,
    methods: Any = None,
    metric: Any = None,
    standardize: bool | None = None,
    n_resamples: int = 20,
    max_rows: int = 5000,
    random_state: Seed = 1,
    n_jobs: int | None = None,
) -> Comparison:
    """Try mixtures, k-means, trees and densities, and recommend one clustering or none.

    Parameters
    ----------
    X : DataFrame or array-like of shape (n_rows, n_columns)
        The table, which may have gaps and text. With ``metric="precomputed"``, its distances.
    k : int or iterable of int, optional
        The numbers of clusters to try; by default any. A method that takes no k is listed at the
        number that it finds.
    methods : str or iterable of str, optional
        The registered clusterers to try; by default the usual ones that can take the table.
    metric : str or callable, optional
        Any metric of `HClust`. By default "euclidean", or "gower" if a column holds text.
    standardize : bool, optional
        Compare z-scores; by default, if the units of one column would decide the distances.
    n_resamples : int, default=20
        The bootstrap samples for the stability of the best clustering.
    max_rows : int, default=5000
        Of more rows, a fixed random sample is compared.
    random_state : int, RandomState or RRandom, default=1
        The seed of the starts, the samples and the structureless references.
    n_jobs : int, optional
        The number of threads; by default all cores.

    Returns
    -------
    Comparison
    """
    frame, metric, notes, has_units = table_and_metric(X, metric)
    column = dominant_column(frame) if has_units and not standardize else None
    scaled = column is not None if standardize is None else standardize
    if column is not None:
        notes.append(column.note() if scaled else column.caution())
    compared = partial(
        _compared, frame, k, methods, metric, scaled, n_resamples, max_rows, random_state, n_jobs
    )
    wanted = np.flatnonzero(has_data := frame.notna().any(axis=1))
    if not has_data.all():
        named = listed(describe_row(frame.index, row) for row in np.flatnonzero(~has_data).tolist())
        notes.append(f"Left out, as they have no data: {named}.")
    result = compared(wanted)
    # A few far rows take up a cluster of every method, and can so hide the real ones.
    far = _far_outliers(result) if result.method is None else wanted[:0]
    if len(far) and (second := compared(np.setdiff1d(wanted, far))).method is not None:
        named = listed(describe_row(frame.index, row) for row in far)
        reason = f" This is after leaving out far outliers, which hide the clusters: {named}."
        result, wanted = replace(second, reason=second.reason + reason), np.setdiff1d(wanted, far)
    outliers = np.delete(np.arange(len(frame)), wanted)
    return replace(result, outliers=outliers, standardized=scaled, notes=notes + result.notes)


def _far_outliers(result: Comparison) -> Ints:
    """The positions of the few rows that some method cuts off cleanly from all the rest."""
    table, n = result.table, len(result.rows)
    far = np.zeros(n, bool)
    for key in table.index[table["outliers"] & (table["silhouette"] >= _CLEAN_CUT)]:
        numbers = result.clusters[key].to_numpy()
        small = np.bincount(numbers)[numbers] < least_cluster(n)
        if (far | small).sum() <= min(n / 10, n - LEAST_ROWS):
            far |= small
    return result.rows[far]


def _compared(
    frame: pd.DataFrame,
    k: Any,
    methods: Any,
    metric: Any,
    standardize: bool,
    n_resamples: int,
    max_rows: int,
    random_state: Seed,
    n_jobs: int | None,
    wanted: Ints,
) -> Comparison:
    if len(wanted) < LEAST_ROWS:
        raise InputError(f"A comparison needs {LEAST_ROWS} rows, and the table has {len(wanted)}.")
    sample = sample_rows(len(wanted), whole_number("max_rows", max_rows, LEAST_ROWS))
    rows, stream = wanted[sample], random_stream(random_state)
    samples = bootstrap_samples(len(rows), n_resamples, stream)
    if len(wanted) < len(frame):
        frame = frame.iloc[wanted, wanted] if metric == PRECOMPUTED else frame.iloc[wanted]
    space = space_of(frame, sample, metric, standardize)
    notes = list(space.notes)
    if len(rows) < len(wanted):
        notes.append(
            f"The methods were compared on a random {len(rows):,} of {len(wanted):,} rows."
        )
    most = min(len(rows) // 3, len(np.unique(space.values, axis=0)))
    ks = None if k is None else [count for count in whole_numbers("k", k) if 2 <= count <= most]
    if ks == []:
        raise InputError(f"Give a k from 2 to {most}, the most that this table's rows allow.")
    settings = {"random_state": stream.seed, "n_jobs": n_jobs}
    if space.values.size < _LEAST_CELLS_FOR_THREADS:
        n_jobs = 1  # Fits so small are mostly Python, and threads would wait for each other.

    # The matrices are small, and BLAS's own threads would only compete with ours.
    with warnings.catch_warnings(action="ignore"), one_blas_thread():
        entrants = list(contenders(methods, space, notes, **settings))
        contest = Contest(space, entrants, stream.generator(), n_jobs)
        if ks is None:
            contest.explore(most)
        else:
            contest.fit(ks)
        notes += [note for each in entrants for note in each.notes()]
        if not contest.found:
            raise InputError(" ".join(["No method gave clusters to compare.", *notes]))
        k_means = resolve(registry.methods["KMeans"].estimator)(n_init=2, **settings)
        table, best = contest.scores(k_means, samples)

    numbers = np.column_stack([contest.numbers(key) for key in table.index])
    clusters = pd.DataFrame(numbers, frame.index[sample], table.index)
    choice, reason = recommend(table, best, len(rows))
    name, count = choice or (None, 1)
    estimator = None
    if name is not None:
        own = {"metric": metric} if space.of_distances else {}
        estimator = copy_of(
            contest.entrants[name].estimators[count], standardize=standardize, **own
        )
    return Comparison(table, clusters, name, count, reason, estimator, n_resamples, notes, rows)


def _agreement(clusters: pd.DataFrame) -> pd.DataFrame:
    numbers, square = clusters.to_numpy().T, np.eye(clusters.shape[1])
    for i, j in combinations(range(len(square)), 2):
        square[i, j] = square[j, i] = adjusted_rand_of_numbers(numbers[i], numbers[j])
    return pd.DataFrame(square, clusters.columns, clusters.columns).rename_axis(columns=None)
