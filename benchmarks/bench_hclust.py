"""Trees beside fastcluster and R."""

from collections.abc import Iterator
from functools import partial

import fastcluster
import numpy as np
from scipy.spatial.distance import pdist
from sklearn.datasets import make_blobs

import mixreg
from benchmarks.harness import Row, beside, in_python, in_r
from benchmarks.samples import closeness, size
from mixreg.arrays import Floats
from mixreg.distances.cases import likert, with_gaps
from mixreg_hclust.diana import Diana
from mixreg_hclust.hclust import HClust
from mixreg_validation.session import RSession


def noise(n: int, d: int) -> Floats:
    return np.random.default_rng(0).normal(size=(n, d))


def groups(n: int, d: int) -> Floats:
    return np.asarray(make_blobs(n, d, centers=10, cluster_std=2, random_state=0)[0])


def rows() -> Iterator[Row]:
    tables = (
        ("no groups", noise(10_000, 10)),
        ("ten groups", groups(2_500, 60)),
        ("ten groups", groups(3_000, 3)),
    )
    for name, table in tables:
        for linkage in ("complete", "average", "single", "ward"):
            yield from _beside_fastcluster(name, table, linkage)
    yield from _beside_fastcluster("no groups", noise(4_000, 10), "centroid")
    yield from _beside_fastcluster("ten groups", groups(2_000, 60), "median")
    yield from _beside_fastcluster("one decimal", noise(6_000, 10).round(1), "single")
    yield from _given_distances(noise(4_000, 10))
    yield from _plugin_linkage(noise(4_000, 10))
    with RSession(["cluster"]) as r:
        for linkage in ("complete", "single"):
            yield from _beside_r(r, likert(2_500, 10), linkage)
        yield from _diana(r, noise(2_000, 10))
        yield from _diana(r, likert(700, 5))
    with RSession(["pvclust", "vegan"]) as r:
        yield from _support(r, groups(500, 14), "correlation", 1000)
        yield from _support(r, with_gaps(groups(900, 70)), "correlation", 100)
        yield from _support(r, groups(5_000, 30), "euclidean", 100)
    for linkage in ("single", "ward"):
        yield from _beside_fastcluster("no groups", noise(100_000, 6), linkage)


def _beside_fastcluster(name: str, table: Floats, linkage: str) -> Iterator[Row]:
    from_vectors = linkage in ("single", "ward", "centroid", "median")
    peer = fastcluster.linkage_vector if from_vectors else fastcluster.linkage
    yield from beside(
        f"{linkage} linkage, {name}, {size(table)}",
        partial(HClust(linkage=linkage).fit, table),
        {"fastcluster": in_python(partial(peer, table, linkage))},
        _heights,
    )


def _given_distances(table: Floats) -> Iterator[Row]:
    distances = pdist(table)
    yield from beside(
        f"average linkage, given distances between {len(table):,}",
        partial(HClust(linkage="average", metric="precomputed").fit, distances),
        {"fastcluster": in_python(partial(fastcluster.linkage, distances, "average"))},
        _heights,
    )


def _weighted(d_ik: float, d_jk: float, d_ij: float, n_i: float, n_j: float, n_k: float) -> float:
    return 0.5 * d_ik + 0.5 * d_jk


class _Plugin:
    @mixreg.hookimpl
    def mixreg_linkages(self) -> list[mixreg.Linkage]:
        return [
            mixreg.Linkage("in order", _weighted),
            mixreg.Linkage("in any order", _weighted, any_order=True),
        ]


def _plugin_linkage(table: Floats) -> Iterator[Row]:
    peers = {"fastcluster": in_python(partial(fastcluster.linkage, table, "weighted"))}
    with mixreg.registry.registered(_Plugin()):
        for name in ("in any order", "in order"):
            work = f"a plugin's linkage that merges {name}, {size(table)}"
            yield from beside(work, partial(HClust(linkage=name).fit, table), peers, _heights)


def _beside_r(r: RSession, table: Floats, linkage: str) -> Iterator[Row]:
    yield from beside(
        f"{linkage} linkage, Likert answers, {size(table)}",
        partial(HClust(linkage=linkage).fit, table),
        {"R": in_r(r, "hclust(dist(x), name)$merge", x=table, name=linkage)},
        _merges,
    )


def _diana(r: RSession, table: Floats) -> Iterator[Row]:
    peers = {"R": in_r(r, "diana(x)$merge", x=table)}
    yield from beside(f"diana, {size(table)}", partial(Diana().fit, table), peers, _merges, 20)


def _support(r: RSession, table: Floats, metric: str, count: int) -> Iterator[Row]:
    tree = HClust(linkage="average", metric=metric, variables=True)
    code = "set.seed(1); pvclust(x, method.dist = name, nboot = count, quiet = TRUE)$edges$au"
    yield from beside(
        f"support for branches, {metric}, {size(table)}, 10 x {count:,} samples",
        lambda: tree.fit(table).bootstrap(count).table["au"],
        {"pvclust": in_r(r, code, x=table, name=metric, count=count)},
        lambda ours, theirs: f"AU {closeness(ours, theirs[:-1])}",
        20,
    )


def _heights(fit: HClust, theirs: Floats) -> str:
    return f"heights differ by at most {np.abs(fit.height_ / theirs[:, 2] - 1).max():.0e}"


def _merges(fit: HClust | Diana, theirs: Floats) -> str:
    return f"{(fit.merge_ != theirs).any(axis=1).sum()} merges differ"
