"""`KMeans` as R's ``kmeans`` object, and back."""

import numpy as np
import pandas as pd

from mixreg import Summary
from mixreg.r_bridge import adopt_columns, leave_out_rows, numbers, scaling_attributes
from mixreg.r_objects import RObject, named, row_names
from mixreg_kmeans.estimator import KMeans

_NOT_CONVERGED = 2


def to_r(fit: KMeans) -> RObject:
    counted = range(1, len(fit.withinss_) + 1)
    sizes = fit.cluster_weights_
    entries = {
        "cluster": named(fit.labels_ + 1, row_names(fit.clusters_.index)),
        "centers": named(fit.cluster_centers_, counted, fit.data_.columns),
        "totss": fit.totss_,
        "withinss": fit.withinss_,
        "tot.withinss": fit.inertia_,
        "betweenss": fit.betweenss_,
        "size": sizes.astype(np.int64) if fit.sample_weight_ is None else sizes,
        "iter": fit.n_iter_,
        "ifault": 0 if fit.converged_ else _NOT_CONVERGED,
    }
    return RObject(entries, {"class": "kmeans", **scaling_attributes(fit)})


def from_r(source: RObject) -> KMeans:
    """R's object holds neither the rows nor the settings."""
    k, d = source["centers"].shape
    fit = KMeans(k, r_compat=True)
    adopt_columns(fit, source, source.part("centers").names(1), np.empty((0, d)))
    labels, names = source["cluster"].astype(np.int64) - 1, source.part("cluster").names()
    fit.set_labels(labels, k, pd.RangeIndex(len(labels)) if names is None else pd.Index(names))
    fit.cluster_centers_ = numbers(source["centers"], k, d)
    fit.withinss_ = numbers(source["withinss"], k)
    vars(fit)["cluster_weights_"] = numbers(source["size"], k)
    fit.totss_, fit.inertia_, fit.betweenss_ = (
        float(source[name].item()) for name in ("totss", "tot.withinss", "betweenss")
    )
    fit.n_iter_ = int(source["iter"].item())
    fit.converged_ = not np.any(source.part("ifault").value)
    clusters = pd.DataFrame(
        {"rows": np.bincount(labels, minlength=k), "sum of squares": fit.withinss_},
        pd.RangeIndex(1, k + 1, name="cluster"),
    )
    means = pd.DataFrame(fit.to_data_units(fit.cluster_centers_), clusters.index, fit.data_.columns)
    facts: dict[str, object] = {
        "Within sum of squares": fit.inertia_,
        "Between sum of squares": fit.betweenss_,
    }
    tables = {"Clusters": clusters, "Cluster means": means}
    leave_out_rows(fit, len(labels), Summary("k-means", facts=facts, tables=tables))
    return fit
