"""How many clusters: the elbow curve and the gap statistic."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mixreg.arrays import Floats
from mixreg.assessment.dispersion import dispersions
from mixreg.assessment.estimators import (
    Partitioner,
    copy_of,
    distances_like,
    groups_columns,
    model_values,
    settings_of,
    takes_distances,
)
from mixreg.assessment.indices import (
    SILHOUETTE_ROWS,
    silhouette_widths,
    variance_ratio,
    within_squares,
)
from mixreg.base import Estimator
from mixreg.compute.parallel import one_blas_thread
from mixreg.compute.progress import progress_bar
from mixreg.data.inputs import as_frame
from mixreg.data.sampling import sample_rows
from mixreg.distances.clusterer import (
    DistanceClusterer,
    MetricSetting,
    Source,
    metric_of,
)
from mixreg.distances.condensed import square
from mixreg.distances.matrices import principal_coordinates
from mixreg.errors import InputError
from mixreg.rrandom import Seed, random_stream
from mixreg.settings import positive_number, repeats, whole_number, whole_numbers
from mixreg.summary import Summarised, Summary
from mixreg.words import counted

GAP_ROWS = 2000
_MOST_AXES = 10


def elbow(estimator: Any, X: Any, k: Any = range(1, 9)) -> pd.DataFrame:
    """For each k: the sum of squares within clusters, the share of the total that the clusters
    explain, the mean silhouette and Calinski-Harabasz. Text, gaps and given distances have no sums
    of squares, so they get only the silhouette."""
    source, values = _own_source(estimator, X), None
    if source is None or _is_numeric(estimator, X):
        values = model_values(estimator, X)
    n = len(X if source is None else source.names)
    counts, partition = whole_numbers("k", k), Partitioner(estimator, X)
    sample = sample_rows(n, SILHOUETTE_ROWS)
    if source is None or (values is not None and _metric_name(estimator) == "euclidean"):
        points, metric = np.asarray(values)[sample], "euclidean"
    else:
        points, metric = square(source.take(sample)), "precomputed"
    total = 0.0 if values is None else within_squares(values, np.ones(n, np.int64))
    rows = {}
    for count in counts:
        numbers = partition(count) if count > 1 else np.ones(n, np.int64)
        sizes = np.unique(numbers, return_counts=True)[1]
        row = {"silhouette": np.nan}
        if 1 < len(sizes) < n and np.ptp(numbers[sample]):
            row["silhouette"] = silhouette_widths(points, numbers[sample], metric).mean()
        if values is not None:
            within = within_squares(values, numbers)
            ratio = variance_ratio(values, numbers) if 1 < len(sizes) < n else np.nan
            explained = 1 - within / total if total else np.nan
            row = {"within_ss": within, "explained": explained, **row, "calinski_harabasz": ratio}
        rows[count] = row | {"smallest": sizes.min()}
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("k")


def least_cluster(n_rows: int) -> int:
    """The fewest rows that count as a cluster, and not as a few outliers."""
    return max(min(5, n_rows // 8 + 1), min(50, round(0.02 * n_rows)))


def best_k(table: pd.DataFrame, n_rows: int) -> int:
    """The k of an `elbow` table with the highest silhouette, unless it only cuts off outliers."""
    judged = table.dropna(subset="silhouette")
    if judged.empty:
        raise InputError("To choose the number of clusters, give at least one above 1.")
    real = judged[judged["smallest"] >= least_cluster(n_rows)]
    if real.empty:
        raise InputError(
            f"Every k from {judged.index[0]} to {judged.index[-1]} leaves a cluster of fewer than "
            f"{least_cluster(n_rows)} rows, so there is no best one. Give one number, remove "
            f"the outliers, or try another method.\n{table.to_string(na_rep='')}"
        )
    return int(real["silhouette"].nlargest(1).index[0])


@dataclass(repr=False)
class Gap(Summarised):
    """The gap statistic."""

    table: pd.DataFrame
    """For each k: log W, its mean in the reference data, their gap, and its standard error."""
    k: int
    """The smallest k whose gap is within one standard error of the first local maximum."""
    n_rows: int
    """The rows that were used."""
    n_axes: int | None = None
    """How many principal coordinates stood for the distances, if any did."""

    def summary(self) -> Summary:
        choice = f"{self.k} clusters" if self.k > 1 else "one cluster, that is, no clusters"
        return Summary(
            "Gap statistic",
            f"The gap statistic chooses {choice}.",
            tables={"Gap statistic (higher is better)": self.table},
            notes=[]
            if self.n_axes is None
            else [
                "The gap statistic is that of the rows' distances by the metric, laid out on "
                f"{counted(self.n_axes, 'principal coordinate')}. R's clusGap uses the columns."
            ],
        )


def gap_statistic(
    estimator: Any,
    X: Any,
    k_max: int = 8,
    *,
    metric: MetricSetting | None = None,
    n_references: int = 100,
    power: float = 1,
    random_state: Seed = 1,
    max_rows: int = GAP_ROWS,
) -> Gap:
    """How much tighter the clusters are than those of uniform data, as R's ``clusGap``.

    The references fill a box along the principal components. ``power=2`` is the definition of
    Tibshirani, Walther and Hastie; 1 is R's. Of more than ``max_rows`` rows, a sample is used.

    A box of measurements suits only Euclidean distance and its kin. By any other ``metric``, which
    is the estimator's unless one is given, the rows' principal coordinates are clustered instead.
    """
    ks = range(1, whole_number("k_max", k_max, 2) + 1)
    n_references = repeats("n_references", n_references, 2)
    power = positive_number("power", power)
    most, n_axes = whole_number("max_rows", max_rows, 2), None
    if (source := _own_source(estimator, X, metric)) is None or _suits_box(estimator, X, metric):
        values = model_values(estimator, X)
        values = values[sample_rows(len(values), most)]
    else:
        values = _leading_coordinates(square(source.take(sample_rows(len(source.names), most))))
        estimator, n_axes = copy_of(estimator, metric="euclidean"), values.shape[1]
    if len(np.unique(values, axis=0)) <= k_max:
        raise InputError(f"The gap statistic needs more than k_max = {k_max} distinct rows.")
    stream = random_stream(random_state)
    shared = {"random_state": stream} if isinstance(estimator, Estimator) else {}
    estimator = copy_of(estimator, standardize=False, **shared)

    def log_dispersions(table: Floats) -> Any:
        partition = Partitioner(estimator, pd.DataFrame(table, copy=False))
        return np.log(dispersions(table, np.array([partition(k) for k in ks]), power))

    observed = log_dispersions(values)
    centre = values.mean(axis=0)
    axes = np.linalg.svd(values - centre, full_matrices=False).Vh
    sides = [(scores.min(), scores.max()) for scores in axes @ (values - centre).T]
    references = np.empty((n_references, len(ks)))
    with progress_bar("Gap statistic", n_references) as report, one_blas_thread():
        for b in range(n_references):
            box = np.column_stack([stream.runif(len(values), *side) for side in sides])
            references[b] = log_dispersions(box @ axes + centre)
            report(b + 1)
    expected = references.mean(axis=0)
    gap = expected - observed
    error = np.sqrt((1 + 1 / n_references) * references.var(axis=0, ddof=1))
    peak = int(np.append(np.diff(gap) <= 0, True).argmax())
    table = {"log_w": observed, "expected_log_w": expected, "gap": gap, "se": error}
    chosen = ks[int((gap >= gap[peak] - error[peak]).argmax())]
    return Gap(pd.DataFrame(table, pd.Index(ks, name="k")), chosen, len(values), n_axes)


def _own_source(estimator: Any, X: Any, metric: MetricSetting | None = None) -> Source | None:
    """The distances by ``metric``, or else the estimator's own if it works from distances."""
    if groups_columns(estimator):
        raise InputError("These clusters are groups of columns, and only rows can be assessed.")
    if metric is not None or takes_distances(estimator):
        return distances_like(estimator, X, metric or "precomputed")
    is_ours = isinstance(estimator, DistanceClusterer)
    return copy_of(estimator).read_distances(X) if is_ours else None


def _metric_name(estimator: Any) -> str:
    return metric_of(estimator.metric).name


def _is_numeric(estimator: Any, X: Any) -> bool:
    """Whether ``X`` holds measurements, and has no gap."""
    if takes_distances(estimator):
        return False
    frame = as_frame(X).infer_objects()
    return all(kind.kind in "biuf" for kind in frame.dtypes) and not frame.isna().any(axis=None)


def _suits_box(estimator: Any, X: Any, metric: MetricSetting | None) -> bool:
    """Whether to do as ``clusGap``, which measures Euclidean distances whatever the metric."""
    if not _is_numeric(estimator, X):
        return False
    if metric is not None:
        return metric_of(metric).name == "euclidean"
    own = metric_of(estimator.metric)
    return own.ignores_constants or (
        bool(settings_of(estimator).get("r_compat")) and not own.amounts
    )


def _leading_coordinates(distances: Floats) -> Floats:
    """Axes below the size of the most negative eigenvalue may be the metric's own curvature."""
    points, eigenvalues = principal_coordinates(distances)
    floor = max(-eigenvalues[-1], 1e-10 * eigenvalues[0])
    return points[:, : np.clip((eigenvalues > floor).sum(), 1, _MOST_AXES)].copy()
