"""How many clusters: the elbow curve and the gap statistic."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mixreg.arrays import Floats
from mixreg.assessment.estimators import (
    Partitioner,
    copy_of,
    groups_columns,
    model_values,
    own_distances,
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
from mixreg.data.sampling import sample_rows
from mixreg.errors import InputError
from mixreg.rrandom import Seed, random_stream
from mixreg.settings import positive_number, repeats, whole_number, whole_numbers
from mixreg.summary import Summarised, Summary

GAP_ROWS = 2000


def elbow(estimator: Any, X: Any, k: Any = range(1, 9)) -> pd.DataFrame:
    """For each k: the sum of squares within clusters, the share of the total that the clusters
    explain, the mean silhouette and Calinski-Harabasz."""
    values = _coordinates(estimator, X)
    total = within_squares(values, np.ones(len(values), np.int64))
    counts, partition = whole_numbers("k", k), Partitioner(estimator, X)
    sample = sample_rows(len(values), SILHOUETTE_ROWS)
    # As in `assess`, a tree's silhouettes use its own metric.
    own = own_distances(partition.tree)
    points, metric = (own(sample), "precomputed") if own else (values[sample], "euclidean")
    rows = {}
    for count in counts:
        numbers = partition(count)
        within, silhouette, ratio = within_squares(values, numbers), np.nan, np.nan
        if 1 < len(np.unique(numbers)) < len(values):
            ratio = variance_ratio(values, numbers)
            if np.ptp(numbers[sample]):
                silhouette = silhouette_widths(points, numbers[sample], metric).mean()
        rows[count] = {
            "within_ss": within,
            "explained": 1 - within / total if total else np.nan,
            "silhouette": silhouette,
            "calinski_harabasz": ratio,
            "smallest": np.unique(numbers, return_counts=True)[1].min(),
        }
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

    def summary(self) -> Summary:
        choice = f"{self.k} clusters" if self.k > 1 else "one cluster, that is, no clusters"
        return Summary(
            "Gap statistic",
            f"The gap statistic chooses {choice}.",
            tables={"Gap statistic (higher is better)": self.table},
        )


def gap_statistic(
    estimator: Any,
    X: Any,
    k_max: int = 8,
    *,
    n_references: int = 100,
    power: float = 1,
    random_state: Seed = 1,
    max_rows: int = GAP_ROWS,
) -> Gap:
    """How much tighter the clusters are than those of uniform data, as R's ``clusGap``.

    The references fill a box along the principal components. ``power=2`` is the definition of
    Tibshirani, Walther and Hastie; 1 is R's. Of more than ``max_rows`` rows, a sample is used.
    """
    from mixreg.assessment.dispersion import dispersions  # Only this needs Numba.

    ks = range(1, whole_number("k_max", k_max, 2) + 1)
    n_references = repeats("n_references", n_references, 2)
    power = positive_number("power", power)
    values = _coordinates(estimator, X)
    values = values[sample_rows(len(values), whole_number("max_rows", max_rows, 2))]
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
    return Gap(pd.DataFrame(table, pd.Index(ks, name="k")), chosen, len(values))


def _coordinates(estimator: Any, X: Any) -> Floats:
    if takes_distances(estimator) or groups_columns(estimator):
        raise InputError("Sums of squares need clusters of rows, and those rows' measurements.")
    return model_values(estimator, X)
