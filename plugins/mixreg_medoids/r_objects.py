"""`PAM` as the object of R's ``cluster::pam``, and back."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from mixreg.arrays import Floats, Ints
from mixreg.data.row_names import shown_names
from mixreg.distances.clusterer import PRECOMPUTED
from mixreg.notices import notice
from mixreg.r_bridge import adopt_columns, data_call, numbers, scaling_of
from mixreg.r_objects import Call, RObject, named, row_names, strings
from mixreg_medoids.estimators import PAM
from mixreg_medoids.search import build

_INFO = ("size", "max_diss", "av_diss", "diameter", "separation")


def to_r(fit: PAM) -> RObject:
    """As after ``keep.diss = FALSE``. Mixed columns are not kept, as R has only their distances."""
    labels, medoids, index = fit.labels_, fit.medoid_indices_, fit.clusters_.index
    k, names = len(medoids), row_names(index)
    built, silhouettes, spans = np.nan, None, np.full((k, 3), np.nan)
    if fit.metric_ == PRECOMPUTED:
        notice("the fit does not keep given distances, so R's object has no silhouettes.")
    else:
        square = fit.dissimilarities()
        built = build(square, k)[1].mean()
        spans = np.array([_span(square, labels == cluster) for cluster in range(k)])
        silhouettes = _silhouettes(square, labels, shown_names(index)) if k > 1 else None
    info = np.column_stack([np.bincount(labels), fit.cluster_info_, spans[:, :2]])
    isolation = np.ma.masked_equal(np.nan_to_num(spans[:, 2]).astype(np.int64), 0)
    factor = {
        "names": strings(range(1, k + 1)),
        "levels": strings(["no", "L", "L*"]),
        "class": "factor",
    }
    entries = {
        "medoids": medoids + 1 if names is None else names[medoids],
        "id.med": medoids + 1,
        "clustering": named(labels + 1, names),
        "objective": named([built, fit.inertia_ / len(labels)], ["build", "swap"]),
        "isolation": RObject(isolation, factor),
        "clusinfo": named(info, None, _INFO),
        "silinfo": silhouettes,
        "diss": None,
        "call": Call("pam", {"x": data_call(fit), "k": RObject(k)}),
    }
    if fit.metric_ != PRECOMPUTED and not fit.chosen_metric().mixed:
        columns, own = fit.data_.columns, None if names is None else names[medoids]
        entries["medoids"] = named(fit.medoids_.to_numpy(np.float64), own, columns)
        data = named(fit.model_table().to_numpy(), names, columns)
        entries["data"] = replace(data, attributes={**data.attributes, **scaling_of(fit)})
    return RObject(entries, {"class": strings(["pam", "partition"])})


def from_r(source: RObject) -> PAM:
    """R need not keep the metric, so it is the one of R's two that gives the object's total."""
    labels, names = source["clustering"].astype(np.int64) - 1, source.part("clustering").names()
    n, k = len(labels), len(source["id.med"])
    medoids = numbers(source["id.med"], k).astype(np.int64) - 1
    if min(medoids) < 0 or set(labels) != set(range(k)) or (labels[medoids] != range(k)).any():
        raise ValueError("its medoids are not those of its clusters")
    index = pd.RangeIndex(n) if names is None else pd.Index(names)
    total, data = float(source["objective"][1]) * n, source.part("data")
    for metric in () if data.value is None else ("euclidean", "manhattan"):
        values = numbers(data.value, n, -1)
        fit = PAM(k, metric=metric, r_compat=True)
        fit.read_distances(values)
        adopt_columns(fit, data, data.names(1), values)
        fit.data_, fit.standardize = fit.data_.set_axis(index), fit.scale_ is not None
        rows = fit.training_distances()
        fit.adopt(rows, medoids, labels, rows.from_rows(medoids))
        if math.isclose(fit.inertia_, total, rel_tol=1e-9):
            return fit
    fit = PAM(k, metric=PRECOMPUTED, r_compat=True)
    fit.remember_objects(index)
    fit.set_labels(labels, k)
    clusters = pd.RangeIndex(1, k + 1, name="cluster")
    fit.cluster_info_ = pd.DataFrame(
        numbers(source["clusinfo"], k, 5)[:, 1:3], clusters, ["largest", "mean"]
    )
    fit.medoid_indices_, fit.medoids_, fit.inertia_ = medoids, pd.DataFrame(index=clusters), total
    vars(fit).update(of_variables_=False, cluster_centers_=None, _learned=None)
    return fit


def _span(square: Floats, members: Any) -> tuple[float, float, int]:
    """A cluster's diameter, separation and isolation (Kaufman and Rousseeuw 1990).

    It is an L-cluster (2) if each member is nearer to all members than to any other row, and an
    L*-cluster (3) if its diameter is below its separation.
    """
    rows = square[members]
    within = rows[:, members].max(axis=1)
    without = rows[:, ~members].min(axis=1) if not members.all() else np.zeros(len(rows))
    diameter, separation = within.max(), without.min()
    isolation = 1 + (within < without).all() + (diameter < separation) if len(rows) > 1 else 1
    return diameter, separation, isolation


def _silhouettes(square: Floats, labels: Ints, names: pd.Index) -> dict[str, Any]:
    """The widths by cluster and falling, each with the next best cluster."""
    sizes, rows = np.bincount(labels), np.arange(len(labels))
    sums = square @ np.eye(len(sizes))[labels]
    own, means = sums[rows, labels] / np.maximum(sizes[labels] - 1, 1), sums / sizes
    means[rows, labels] = np.inf
    other = means.min(axis=1)
    is_defined = (sizes[labels] > 1) & (other != own)
    widths = np.divide(other - own, np.maximum(other, own), np.zeros(len(rows)), where=is_defined)
    order = np.lexsort((-widths, labels))
    table = np.column_stack([labels + 1, means.argmin(axis=1) + 1, widths])[order]
    return {
        "widths": named(table, names[order], ["cluster", "neighbor", "sil_width"]),
        "clus.avg.widths": np.bincount(labels, widths) / sizes,
        "avg.width": widths.mean(),
    }
