"""Densities, modes and dense regions, beside R's mclust and scikit-learn."""

import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from sklearn import cluster, mixture

import mixreg
from benchmarks.harness import Row, beside, in_python, in_r
from benchmarks.samples import agreement, closeness, ellipsoids, ratings, size
from mixreg_validation.session import RSession

DENSITY = "set.seed(1); densityMclust(x, plot = FALSE, verbose = FALSE)$density"
MIXTURE = "set.seed(1); Mclust(x, verbose = FALSE)$classification"


def rows() -> Iterator[Row]:
    small, tied = ellipsoids(200, 4, 3)[0], ratings(3_000, 5, 3)
    with RSession(["mclust"]) as r:
        for x in (small, ellipsoids(20_000, 1, 3)[0]):
            yield from mixtures(r, x)
    with warnings.catch_warnings(action="ignore"):
        for kind, x in (("", small), ("", ellipsoids(5_000, 3, 5, 12)[0]), ("tied, ", tied)):
            for method in (dense_regions, lasting_regions, mean_shift, bayesian):
                yield from method(kind + size(x), x)
        wide = ellipsoids(2_000, 60, 3, 20)[0]
        for method in (dense_regions, lasting_regions):
            yield from method(f"wide, {size(wide)}", wide)


def likeness(ours: Any, theirs: Any) -> str:
    found = [f"{len(set(each) - {-1})} and {(each < 0).sum():,}" for each in (ours, theirs)]
    return f"clusters and noise rows {found[0]}, peer {found[1]}; {agreement(ours, theirs)}"


def mixtures(r: RSession, x: Any) -> Iterator[Row]:
    """R's modal EM starts from a fitted mixture, so it takes longer than that mixture alone."""
    yield from beside(
        f"DensityMclust, {size(x)}",
        lambda: mixreg.DensityMclust(r_compat=True).fit(x).density_,
        {"R mclust": in_r(r, DENSITY, x=x)},
        closeness,
    )
    yield from beside(
        f"ModalClust, {size(x)}",
        lambda: mixreg.ModalClust().fit(x).mixture_.labels_,
        {"R mclust, the mixture alone": in_r(r, MIXTURE, x=x)},
        lambda ours, theirs: f"components: {agreement(ours, theirs)}",
    )


def dense_regions(name: str, x: Any) -> Iterator[Row]:
    """Both sides are given the settings that mixreg would choose."""
    fit = mixreg.DBSCAN().fit(x)
    eps, least = fit.eps_, fit.min_samples_
    peer = cluster.DBSCAN(eps, min_samples=least, n_jobs=-1)
    peers = {"scikit-learn": in_python(partial(peer.fit_predict, x))}
    ours = partial(mixreg.DBSCAN(eps, min_samples=least).fit_predict, x)
    yield from beside(f"DBSCAN, {name}", ours, peers, likeness)


def lasting_regions(name: str, x: Any) -> Iterator[Row]:
    settings = {"min_cluster_size": len(x) // 20, "min_samples": 10}
    peer = cluster.HDBSCAN(**settings, n_jobs=-1, copy=True)
    peers = {"scikit-learn": in_python(partial(peer.fit_predict, x))}
    ours = partial(mixreg.HDBSCAN(**settings).fit_predict, x)
    yield from beside(f"HDBSCAN, {name}", ours, peers, likeness)


def mean_shift(name: str, x: Any) -> Iterator[Row]:
    """The peer is given mixreg's seeds: a row from each occupied cell of a grid."""
    bandwidth = mixreg.MeanShift().fit(x).bandwidth_
    ordered = np.unique(x, axis=0)
    cells = ((ordered - np.median(x, axis=0)) / bandwidth).round()
    seeds = ordered[np.unique(cells, axis=0, return_index=True)[1]]
    peer = cluster.MeanShift(bandwidth=bandwidth, seeds=seeds)
    peers = {"scikit-learn": in_python(partial(peer.fit_predict, x))}
    ours = partial(mixreg.MeanShift(bandwidth).fit_predict, x)
    yield from beside(f"MeanShift, {name}", ours, peers, likeness)


def bayesian(name: str, x: Any) -> Iterator[Row]:
    peer = mixture.BayesianGaussianMixture(n_components=10, max_iter=2000, random_state=0)
    yield from beside(
        f"BayesianMixture, {name}",
        partial(mixreg.BayesianMixture().fit_predict, x),
        {"scikit-learn": in_python(partial(peer.fit_predict, x))},
        lambda ours, theirs: f"{ours.max() + 1} clusters; peer {len(np.unique(theirs))}",
        target=None,
    )
