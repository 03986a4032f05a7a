"""k-means beside scikit-learn and R."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from PIL import Image
from sklearn import cluster
from sklearn.datasets import load_sample_image, make_blobs

from benchmarks.harness import Row, best_time, best_time_in_r
from mixreg.arrays import Floats
from mixreg_kmeans.colours import quantize
from mixreg_kmeans.estimator import KMeans
from mixreg_validation.session import RSession


def groups(n: int, d: int, spread: float) -> Floats:
    """Ten round groups, whose centres lie in a cube of side 20."""
    return np.asarray(make_blobs(n, d, centers=10, cluster_std=spread, random_state=0)[0])


def rows() -> Iterator[Row]:
    yield _beside_sklearn("separate groups", groups(100_000, 8, 1), 10, 10, 2)
    yield _beside_sklearn("overlapping groups", groups(100_000, 8, 5), 10, 10, 2)
    yield _beside_sklearn("separate groups", groups(100_000, 60, 1), 10, 10, 2)
    yield _beside_sklearn("no groups", np.random.default_rng(0).normal(size=(20_000, 8)), 10, 10, 2)
    yield _beside_sklearn("overlapping groups", groups(2_000, 20, 8), 25, 10, 2)
    yield _beside_sklearn("overlapping groups", groups(150, 4, 3), 3, 10, 2)
    yield from _photograph()
    yield _prediction()
    with RSession() as r:
        for algorithm in ("Hartigan-Wong", "Lloyd", "MacQueen"):
            yield _beside_r(r, groups(100_000, 8, 1), algorithm)


def _beside_sklearn(name: str, table: Floats, k: int, n_init: int, target: float) -> Row:
    peer = cluster.KMeans(k, n_init=n_init, random_state=0)
    peer_seconds, _ = best_time(lambda: peer.fit(table), warm_up=False)
    seconds, fit = best_time(lambda: KMeans(k, n_init=n_init).fit(table))
    work = f"k-means, {name}, {_shape(table)}, k = {k}, n_init = {n_init}"
    quality = f"sum of squares {fit.inertia_ / peer.inertia_:.6f} of the peer's"
    return Row(work, "scikit-learn", peer_seconds, seconds, target, quality)


def _photograph() -> Iterator[Row]:
    photo = load_sample_image("china.jpg")
    pixels = photo.reshape(-1, 3).astype(np.float64)
    fitted = _beside_sklearn("china.jpg", pixels, 100, 1, 4)
    yield fitted
    peer = cluster.KMeans(100, n_init=1, random_state=0).fit(pixels)
    peer_error = ((pixels - peer.cluster_centers_.round()[peer.labels_]) ** 2).sum(axis=1).mean()
    seconds, result = best_time(lambda: quantize(Image.fromarray(photo), 100))
    quality = f"mean squared error {result.error:.2f}, the peer's {peer_error:.2f}"
    yield Row("quantize china.jpg, k = 100", fitted.peer, fitted.peer_seconds, seconds, 4, quality)


def _prediction() -> Row:
    table = groups(1_000_000, 8, 5)
    fit = KMeans(10).fit(table[:5000])
    peer = cluster.KMeans(10, init=fit.cluster_centers_).fit(table[:5000])
    peer_seconds, theirs = best_time(lambda: peer.predict(table))
    seconds, ours = best_time(lambda: fit.predict(table))
    work, quality = (
        f"k-means predict, {_shape(table)}, k = 10",
        f"{sum(ours != theirs)} labels differ",
    )
    return Row(work, "scikit-learn", peer_seconds, seconds, 2, quality)


def _beside_r(r: RSession, table: Floats, algorithm: str) -> Row:
    code = "set.seed(1); suppressWarnings(kmeans(x, 10, nstart = 10, algorithm = name))$cluster"
    peer_seconds, theirs = best_time_in_r(r, code, x=table, name=algorithm)
    with warnings.catch_warnings(action="ignore"):
        model = KMeans(10, algorithm=algorithm, n_init=10, r_compat=True)
        seconds, fit = best_time(lambda: model.fit(table))
    work = f"seeded {algorithm}, {_shape(table)}, k = 10, n_init = 10"
    return Row(
        work, "R", peer_seconds, seconds, 2, f"{sum(fit.labels_ + 1 != theirs)} labels differ"
    )


def _shape(table: Any) -> str:
    return "{:,} x {}".format(*table.shape)
