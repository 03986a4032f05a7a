"""`compare` and the gap statistic, beside scikit-learn and R."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn import cluster, metrics, mixture
from threadpoolctl import threadpool_limits

import mixreg
from benchmarks.harness import MIXREG, Row, beside, best_process_time, in_python, in_r, wanted
from benchmarks.samples import closeness, ellipsoids, size
from mixreg_validation.session import RSession


def rows() -> Iterator[Row]:
    yield from comparing("wdbc", mixreg.datasets.load("wdbc").iloc[:, 2:])
    yield from comparing("wine", mixreg.datasets.load("wine").drop(columns="Class"))
    if wanted(work := "`mixreg compare wdbc`"):
        seconds, _ = best_process_time([*MIXREG, "compare", "wdbc", "--standardize"])
        yield Row(work, "the time allowed", 5, seconds, 1, "start-up included")
    with RSession(["cluster"]) as r:
        yield from gap_statistic(r, "faithful", mixreg.datasets.load("faithful"), 50)
        yield from gap_statistic(r, "2,000 x 5", pd.DataFrame(ellipsoids(2000, 5, 4)[0]), 10)
    yield from silhouettes(*ellipsoids(5000, 8, 4))


def by_hand(values: np.ndarray, n_resamples: int) -> np.ndarray:
    """The script that `compare` replaces: the labels with the best silhouette."""
    random, found = np.random.default_rng(0), []
    for k in range(2, 7):
        shapes = ("full", "tied", "diag", "spherical")
        mixtures = [mixture.GaussianMixture(k, covariance_type=s, random_state=0) for s in shapes]
        linkages = ("ward", "complete", "average", "single")
        for estimator in (
            min(mixtures, key=lambda each: each.fit(values).bic(values)),
            cluster.KMeans(k, n_init=10, random_state=0),
            *(cluster.AgglomerativeClustering(k, linkage=linkage) for linkage in linkages),
        ):
            labels = estimator.fit_predict(values)
            found.append((metrics.silhouette_score(values, labels), labels))
            for _ in range(n_resamples):
                part = np.unique(random.integers(len(values), size=len(values)))
                metrics.adjusted_rand_score(labels[part], estimator.fit_predict(values[part]))
    return max(found, key=lambda each: each[0])[1]


def comparing(name: str, table: pd.DataFrame) -> Iterator[Row]:
    z_scores = ((table - table.mean()) / table.std()).to_numpy()

    def script() -> np.ndarray:
        # On so small a table, scikit-learn's threads mostly wait for each other.
        with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
            return by_hand(z_scores, 5)

    def quality(ours: Any, theirs: np.ndarray) -> str:
        sizes = ours.clusters[ours.method, ours.k].value_counts().tolist()
        return (
            f"clusters of {sizes} against {sorted(np.bincount(theirs).tolist(), reverse=True)}; "
            "the script has 4 mixture models to our 12, and no structureless references"
        )

    yield from beside(
        f"compare, {name}",
        lambda: mixreg.compare(table, standardize=True),
        {"a scikit-learn script": in_python(script)},
        quality,
    )


def gap_statistic(r: RSession, name: str, table: pd.DataFrame, n_references: int) -> Iterator[Row]:
    def ours() -> np.ndarray:
        estimator = mixreg.KMeans(n_init=10, r_compat=True)
        with warnings.catch_warnings(action="ignore"):  # R's 10 iterations are sometimes too few.
            gap = mixreg.gap_statistic(estimator, table, n_references=n_references)
        return gap.table.to_numpy()

    call = f"clusGap(x, kmeans, 8, B = {n_references}, nstart = 10, verbose = FALSE)"
    peer = in_r(r, f"set.seed(1); {call}$Tab", x=table.to_numpy(np.float64))
    yield from beside(f"gap statistic, {name}", ours, {"R clusGap": peer}, closeness)


def silhouettes(table: np.ndarray, labels: np.ndarray) -> Iterator[Row]:
    yield from beside(
        f"silhouettes, {size(table)}",
        lambda: mixreg.silhouette(table, labels),
        {"scikit-learn": in_python(lambda: metrics.silhouette_samples(table, labels))},
        closeness,
    )
