"""Several methods over a range of k, in one table, with a recommendation."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist, squareform

from mixreg import registry
from mixreg.arrays import Bools, Floats, Ints
from mixreg.assessment import citations, structure
from mixreg.assessment.choosing_k import least_cluster
from mixreg.assessment.clouds import are_shares, clouds
from mixreg.assessment.contenders import Contender, contenders
from mixreg.assessment.estimators import copy_of, standardized
from mixreg.assessment.indices import (
    adjusted_rand_of_numbers,
    silhouette_widths,
    variance_ratio,
)
from mixreg.assessment.recommendation import Choice, finalists, recommend
from mixreg.assessment.resampling import best_jaccard, bootstrap_samples
from mixreg.base import ALL_CONSTANT, STANDARDISED, constant_note
from mixreg.compute.parallel import map_threads, one_blas_thread
from mixreg.data.inputs import as_frame, describe_row, numeric_values
from mixreg.data.missing_codes import codes_in_frame, refuse_codes
from mixreg.data.sampling import sample_rows
from mixreg.data.units import dominant_column
from mixreg.distances.matrices import refuse_distances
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
FIRST_SAMPLES = 5
_CLEAN_CUT = 0.6
_LEAST_CELLS_FOR_THREADS = 5000
_KEY = (
    "In the table, smallest is the rows in the smallest cluster; CH is Calinski-Harabasz; "
    "agreement is the adjusted Rand index with the nearest other method; excess is how far the "
    f"data beat structureless data ({structure.CONVINCING:g} or more counts); and stability is "
    "that of the weakest cluster, in so many bootstrap samples."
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
        shown = self.table.drop(columns="outliers").dropna(axis=1, how="all")
        shown = shown.drop(columns=[name for name in ("model", "noise") if not any(shown[name])])
        shown = shown.round(2).rename(columns={"calinski_harabasz": "CH"})
        k = max(self.k, self.table.index.unique("k").min())
        ks, methods = self.table.index.unique("k"), ", ".join(self.table.index.unique("method"))
        return Summary(
            "Comparison of methods",
            self.reason,
            tables={
                "Methods and numbers of clusters (higher is better, for BIC too)": shown,
                f"Agreement at k = {k} (adjusted Rand)": self.agreement().round(2),
            },
            notes=[*self.notes, _KEY],
            methods=f"Clusterings by {methods} were compared for k = {ks.min()} to {ks.max()}, by "
            "mean silhouette width (Rousseeuw 1987), by their agreement (adjusted Rand index; "
            f"Hubert and Arabie 1985), and by Jaccard stability in up to {self.n_resamples} "
            "bootstrap samples (Hennig 2007). The presence of clusters was judged against normal "
            "data of the same covariance (for light-tailed data and for shares, also uniform "
            "data), a normal copula with unimodal margins, and sums of independent unimodal "
            "components.",
            references=[citations.SILHOUETTE, citations.ADJUSTED_RAND, citations.STABILITY],
        )

    def plot(self, *, ax: "Axes | None" = None, figure: "Figure | None" = None) -> Any:
        """Draw silhouette and stability over k on ``ax``, ``figure`` or a new figure."""
        from mixreg.plots.assessment import draw_comparison
        from mixreg.plots.style import drawn

        return drawn(lambda figure: draw_comparison(self.table, figure), figure, ax)


def compare(
    X: Any,
    k: Any = range(2, 7),
    *,
    methods: Any = None,
    standardize: bool | None = None,
    n_resamples: int = 20,
    max_rows: int = 2000,
    random_state: Seed = 1,
    n_jobs: int | None = None,
) -> Comparison:
    """Try linkages, k-means and mixtures for each ``k``, and recommend one or none.

    ``methods`` names the registered clusterers to try; one that finds its own number of clusters
    is listed at that number. Of more than ``max_rows`` rows, a fixed random sample is compared.
    By default the columns are standardised if the units of one would decide the distances.
    """
    frame = refuse_distances(as_frame(X))
    refuse_codes(codes_in_frame(frame))
    column = None if standardize else dominant_column(frame)
    scaled = column is not None if standardize is None else standardize
    result = _with_or_without_outliers(
        frame, k, methods, scaled, n_resamples, max_rows, random_state, n_jobs
    )
    result.standardized = scaled
    if column is not None:
        result.notes.insert(0, column.note() if scaled else column.caution())
    return result


def _with_or_without_outliers(frame: pd.DataFrame, *settings: Any) -> Comparison:
    result = _compared(frame, *settings)
    if result.method is not None or not len(far := _far_outliers(result)):
        return result
    # A few far rows take up a cluster of every method, and can so hide the real ones.
    second = _compared(frame.iloc[np.delete(np.arange(len(frame)), far)], *settings)
    if second.method is None:
        return result
    second.rows = np.delete(np.arange(len(frame)), far)[second.rows]
    second.outliers = far
    named = listed(describe_row(frame.index, row) for row in far)
    second.reason += f" This is after leaving out far outliers, which hide the clusters: {named}."
    return second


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
    standardize: bool,
    n_resamples: int,
    max_rows: int,
    random_state: Seed,
    n_jobs: int | None,
) -> Comparison:
    values = numeric_values(frame)
    of_shares = are_shares(values)
    values, notes = _comparable(values, frame.columns, standardize)
    rows = sample_rows(len(values), whole_number("max_rows", max_rows, LEAST_ROWS))
    if len(rows) < len(values):
        notes.append(
            f"The methods were compared on a random {len(rows):,} of {len(values):,} rows."
        )
        values = values[rows]
    most = min(len(values) // 3, len(np.unique(values, axis=0)))
    ks = [count for count in whole_numbers("k", k) if 2 <= count <= most]
    if not ks:
        raise InputError(f"Give a k from 2 to {most}, the most that this table's rows allow.")
    stream = random_stream(random_state)
    settings = {"random_state": stream.seed, "n_jobs": n_jobs}
    if values.size < _LEAST_CELLS_FOR_THREADS:
        n_jobs = 1  # Fits so small are mostly Python, and threads would wait for each other.
    samples = bootstrap_samples(len(values), n_resamples, stream)

    # The matrices are small, and BLAS's own threads would only compete with ours.
    with warnings.catch_warnings(action="ignore"), one_blas_thread():
        data = pd.DataFrame(values, copy=False)
        tried = list(contenders(methods, **settings))
        for contender in tried:
            contender.fit(data, ks, most, n_jobs)
            notes += contender.notes
        fitted = {contender.name: contender for contender in tried if contender.numbers}
        if not fitted:
            raise InputError(" ".join(["No method gave clusters to compare.", *notes]))
        clusters = pd.DataFrame(
            {(name, k): each.numbers[k] for name, each in fitted.items() for k in each.numbers},
            frame.index[rows],
        ).rename_axis(columns=["method", "k"])
        table = _scores(values, clusters, fitted)
        k_means = resolve(registry.methods["KMeans"].estimator)(n_init=2, **settings)
        ks = sorted(table.index.unique("k"))
        excess = structure.excess_tightness(
            k_means, values, ks, clouds(values, of_shares), stream.generator(), n_jobs
        )
        table["excess"] = excess[table.index.get_level_values("k")].to_numpy()
        _add_stability(table, values, fitted, samples, n_jobs)

    choice, reason = recommend(table, fitted, len(values))
    name, count = choice or (None, 1)
    estimator = None
    if name is not None:
        estimator = copy_of(fitted[name].estimators[count], standardize=standardize)
    return Comparison(table, clusters, name, count, reason, estimator, n_resamples, notes, rows)


def _comparable(values: Floats, names: pd.Index, standardize: bool) -> tuple[Floats, list[str]]:
    notes = []
    if len(values) < LEAST_ROWS:
        raise InputError(f"A comparison needs {LEAST_ROWS} rows, and the table has {len(values)}.")
    varies = np.ptp(values, axis=0) > 0
    if not varies.any():
        raise InputError(ALL_CONSTANT)
    if not varies.all():
        notes.append(constant_note(names[~varies]))
        values = np.ascontiguousarray(values[:, varies])
    if standardize:
        return standardized(values), [*notes, STANDARDISED]
    return values, notes


def _scores(values: Floats, clusters: pd.DataFrame, fitted: dict[str, Contender]) -> pd.DataFrame:
    distances = squareform(pdist(values))
    rows = []
    for name, k in [(name, k) for name, each in fitted.items() for k in each.numbers]:
        numbers, contender = fitted[name].numbers[k], fitted[name]
        sizes = np.bincount(numbers, minlength=k + 1)[1:]
        kept = np.flatnonzero(numbers)
        others = [
            each.numbers[k]
            for each in fitted.values()
            if each is not contender and k in each.numbers
        ]
        silhouette = ratio = np.nan
        if np.count_nonzero(sizes) > 1:
            among = distances[np.ix_(kept, kept)] if len(kept) < len(values) else distances
            # Noise counts as 0, or a method would gain by leaving out every doubtful row.
            silhouette = silhouette_widths(among, numbers[kept], "precomputed").sum() / len(values)
            ratio = variance_ratio(values[kept], numbers[kept])
        rows.append(
            {
                "model": contender.estimators[k].models if contender.bic else "",
                "smallest": sizes.min(),
                "outliers": sizes.min() < least_cluster(len(values)),
                "noise": len(values) - len(kept),
                "silhouette": silhouette,
                "calinski_harabasz": ratio,
                "bic": contender.bic.get(k, np.nan),
                "agreement": max(
                    (adjusted_rand_of_numbers(numbers, other) for other in others), default=np.nan
                ),
            }
        )
    return pd.DataFrame(rows, clusters.columns)


def _agreement(clusters: pd.DataFrame) -> pd.DataFrame:
    numbers, square = clusters.to_numpy().T, np.eye(clusters.shape[1])
    for i, j in combinations(range(len(square)), 2):
        square[i, j] = square[j, i] = adjusted_rand_of_numbers(numbers[i], numbers[j])
    return pd.DataFrame(square, clusters.columns, clusters.columns).rename_axis(columns=None)


def _add_stability(
    table: pd.DataFrame,
    values: Floats,
    fitted: dict[str, Contender],
    samples: Sequence[Bools],
    n_jobs: int | None,
) -> None:
    """Add the mean Jaccard similarity of each clustering's weakest cluster to ``table``.

    Every clustering gets the first few samples. The rest go to those that may be recommended.
    """
    found: dict[Choice, list[Floats]] = {key: [] for key in table.index}

    def similarities(task: tuple[Contender, list[int], Bools]) -> dict[Choice, Floats]:
        each, ks, rows = task
        try:
            again = each.refit(pd.DataFrame(values[rows], copy=False), ks)
        except ValueError:  # The sample's rows may all be alike.
            return {}
        return {(each.name, k): best_jaccard(each.numbers[k], rows, again[k]) for k in again}

    def resample(keys: Sequence[Choice], batch: Sequence[Bools]) -> None:
        # Mixtures come last in the table and take longest, so they start first.
        tasks = [
            (fitted[name], ks, rows)
            for name in reversed(fitted)
            if (ks := [k for method, k in keys if method == name])
            for rows in batch
        ]
        for sample in map_threads(similarities, tasks, n_jobs, "Bootstrap"):
            for key, scores in sample.items():
                found[key].append(scores)
        table["stability"] = [
            np.nanmin(np.nanmean(scores, axis=0)) if scores else np.nan for scores in found.values()
        ]
        table["samples"] = [len(scores) for scores in found.values()]

    resample(list(found), samples[:FIRST_SAMPLES])
    finished: set[Choice] = set()
    while keys := [key for key in finalists(table, fitted) if key not in finished]:
        resample(keys, samples[FIRST_SAMPLES:])
        finished.update(keys)
