"""k-means beside scikit-learn and R."""

import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from PIL import Image
from sklearn import cluster
from sklearn.datasets import load_sample_image, make_blobs

import mixreg
from benchmarks.harness import Row, beside, in_python, in_r
from benchmarks.samples import size
from mixreg.arrays import Floats
from mixreg_kmeans.colours import quantize
from mixreg_kmeans.estimator import KMeans
from mixreg_validation.session import RSession


def groups(n: int, d: int, spread: float) -> Floats:
    """Ten round groups, whose centres lie in a cube of side 20."""
    return np.asarray(make_blobs(n, d, centers=10, cluster_std=spread, random_state=0)[0])


def rows() -> Iterator[Row]:
    for name, table, k in (
        ("separate groups", groups(100_000, 8, 1), 10),
        ("overlapping groups", groups(100_000, 8, 5), 10),
        ("separate groups", groups(100_000, 60, 1), 10),
        ("no groups", np.random.default_rng(0).normal(size=(20_000, 8)), 10),
        ("overlapping groups", groups(2_000, 20, 8), 25),
        ("overlapping groups", groups(150, 4, 3), 3),
    ):
        yield from _beside_sklearn(name, table, k, 10, 2)
    yield from _photograph()
    yield from _prediction(groups(1_000_000, 8, 5))
    with RSession() as r:
        for algorithm in ("Hartigan-Wong", "Lloyd", "MacQueen"):
            yield from _beside_r(r, groups(100_000, 8, 1), algorithm, 10, 10)
        iris = mixreg.datasets.load("iris").iloc[:, :4].to_numpy().copy()
        for table, n_init in ((groups(1_000, 4, 3), 10), (iris, 25), (iris, 10)):
            yield from _beside_r(r, table, "Hartigan-Wong", 3, n_init)


def _beside_sklearn(name: str, table: Floats, k: int, n_init: int, target: float) -> Iterator[Row]:
    peer = cluster.KMeans(k, n_init=n_init, random_state=0)
    yield from beside(
        f"k-means, {name}, {size(table)}, k = {k}, n_init = {n_init}",
        partial(KMeans(k, n_init=n_init).fit, table),
        {"scikit-learn": in_python(partial(peer.fit, table))},
        lambda ours, theirs: f"sum of squares {ours.inertia_ / theirs.inertia_:.6f} of the peer's",
        target,
    )


def _photograph() -> Iterator[Row]:
    photo = load_sample_image("china.jpg")
    pixels = photo.reshape(-1, 3).astype(np.float64)
    yield from _beside_sklearn("china.jpg", pixels, 100, 1, 4)

    def quality(ours: Any, theirs: Any) -> str:
        error = ((pixels - theirs.cluster_centers_.round()[theirs.labels_]) ** 2).sum(axis=1).mean()
        return f"mean squared error {ours.error:.2f}, the peer's {error:.2f}"

    peer = in_python(partial(cluster.KMeans(100, n_init=1, random_state=0).fit, pixels))
    ours = partial(quantize, Image.fromarray(photo), 100)
    yield from beside("quantize china.jpg, k = 100", ours, {"scikit-learn": peer}, quality, 4)


def _prediction(table: Floats) -> Iterator[Row]:
    fit = KMeans(10).fit(table[:5000])
    peer = cluster.KMeans(10, init=fit.cluster_centers_).fit(table[:5000])
    yield from beside(
        f"k-means predict, {size(table)}, k = 10",
        partial(fit.predict, table),
        {"scikit-learn": in_python(partial(peer.predict, table))},
        _differing,
    )


def _beside_r(r: RSession, table: Floats, algorithm: str, k: int, n_init: int) -> Iterator[Row]:
    call = f"kmeans(x, {k}, nstart = {n_init}, algorithm = name)"
    peer = in_r(r, f"set.seed(1); suppressWarnings({call})$cluster - 1", x=table, name=algorithm)
    model = KMeans(k, algorithm=algorithm, n_init=n_init, r_compat=True)
    with warnings.catch_warnings(action="ignore"):
        yield from beside(
            f"seeded {algorithm}, {size(table)}, k = {k}, n_init = {n_init}",
            lambda: model.fit(table).labels_,
            {"R": peer},
            _differing,
        )


def _differing(ours: Any, theirs: Any) -> str:
    return f"{np.count_nonzero(ours != theirs)} labels differ"
