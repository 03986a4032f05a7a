"""`compare` and the gap statistic, beside scikit-learn and R."""

import subprocess
import sys
import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn import cluster, metrics, mixture
from threadpoolctl import threadpool_limits

import mixreg
from benchmarks.harness import Row, best_time, best_time_in_r
from mixreg_validation.session import RSession

COMMAND = [sys.executable, "-c", "from mixreg.cli.main import main; raise SystemExit(main())"]


def rows() -> Iterator[Row]:
    yield from comparing()
    random = np.random.default_rng(0)
    groups = random.normal(size=(2000, 5)) + 3 * random.normal(size=(4, 5))[np.arange(2000) % 4]
    yield gap_statistic("faithful", mixreg.datasets.load("faithful"), 50)
    yield gap_statistic("2,000 x 5", pd.DataFrame(groups).add_prefix("x"), 10)


def command_time(*words: object) -> float:
    """A whole command, start-up included. Its kernels must have been compiled."""
    line = [*COMMAND, *map(str, words)]
    return best_time(lambda: subprocess.run(line, check=True, capture_output=True), False)[0]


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


def comparing() -> Iterator[Row]:
    table = mixreg.datasets.load("wdbc").iloc[:, 2:]
    seconds, ours = best_time(lambda: mixreg.compare(table, standardize=True))
    z_scores = ((table - table.mean()) / table.std()).to_numpy()
    # On so small a table, scikit-learn's threads mostly wait for each other.
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        peer_seconds, theirs = best_time(lambda: by_hand(z_scores, 5), False)
    sizes = ours.clusters[ours.method, ours.k].value_counts().tolist()
    quality = (
        f"clusters of {sizes} against {sorted(np.bincount(theirs).tolist(), reverse=True)}; "
        "the script has 4 mixture models to our 12, and no structureless references"
    )
    yield Row("compare, wdbc", "a scikit-learn script", peer_seconds, seconds, 2, quality)
    seconds = command_time("compare", "wdbc", "--standardize")
    yield Row("`mixreg compare wdbc`", "the time allowed", 5, seconds, 1, "start-up included")


def gap_statistic(name: str, table: pd.DataFrame, n_references: int) -> Row:
    estimator = mixreg.KMeans(n_init=10, r_compat=True)
    with warnings.catch_warnings(action="ignore"):  # R's 10 iterations are sometimes too few.
        seconds, ours = best_time(
            lambda: mixreg.gap_statistic(estimator, table, n_references=n_references)
        )
    code = (
        f"set.seed(1); clusGap(x, kmeans, 8, B = {n_references}, nstart = 10, verbose = FALSE)$Tab"
    )
    with RSession(["cluster"]) as r:
        peer_seconds, theirs = best_time_in_r(r, code, x=table)
    quality = f"tables differ by {np.abs(ours.table.to_numpy() - theirs).max():.0e}"
    return Row(f"gap statistic, {name}", "R clusGap", peer_seconds, seconds, 2, quality)
