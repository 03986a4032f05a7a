"""Trees beside fastcluster and R."""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial

import fastcluster
import numpy as np
from scipy.spatial.distance import pdist
from sklearn.datasets import make_blobs

import mixreg
from benchmarks.harness import Row, best_time, best_time_in_r
from mixreg.arrays import Floats
from mixreg_hclust.twin_cases import likert
from mixreg_hclust.diana import Diana
from mixreg_hclust.hclust import HClust
from mixreg_validation.session import RSession

_PEAK_MEMORY = """
import pathlib, sys, time, numpy, mixreg
table = numpy.random.default_rng(0).normal(size=(100_000, 6))
mixreg.HClust(linkage=sys.argv[1]).fit(table[:2000])
start = time.perf_counter()
mixreg.HClust(linkage=sys.argv[1]).fit(table)
print(time.perf_counter() - start)
print(pathlib.Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
"""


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
            yield _beside_fastcluster(name, table, linkage)
    yield _beside_fastcluster("no groups", noise(4_000, 10), "centroid")
    yield _beside_fastcluster("ten groups", groups(2_000, 60), "median")
    yield _beside_fastcluster("one decimal", noise(6_000, 10).round(1), "single")
    yield _given_distances(noise(4_000, 10))
    yield from _plugin_linkage(noise(4_000, 10))
    with RSession(["cluster"]) as r:
        for linkage in ("complete", "single"):
            yield _beside_r(r, likert(2_500, 10), linkage)
        yield _diana(r, noise(2_000, 10))
        yield _diana(r, likert(700, 5))
    if sys.platform == "linux":
        yield _large("single")
        yield _large("ward")


def _beside_fastcluster(name: str, table: Floats, linkage: str) -> Row:
    from_vectors = linkage in ("single", "ward", "centroid", "median")
    peer = fastcluster.linkage_vector if from_vectors else fastcluster.linkage
    peer_seconds, theirs = best_time(lambda: peer(table, linkage), warm_up=False)
    seconds, fit = best_time(lambda: HClust(linkage=linkage).fit(table))
    work = f"{linkage} linkage, {name}, {_shape(table)}"
    return Row(work, "fastcluster", peer_seconds, seconds, 2, _heights(fit, theirs))


def _given_distances(table: Floats) -> Row:
    distances = pdist(table)
    peer_seconds, theirs = best_time(lambda: fastcluster.linkage(distances, "average"), False)
    model = HClust(linkage="average", metric="precomputed")
    seconds, fit = best_time(lambda: model.fit(distances))
    work = f"average linkage, given distances between {len(table):,}"
    return Row(work, "fastcluster", peer_seconds, seconds, 2, _heights(fit, theirs))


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
    peer_seconds, theirs = best_time(lambda: fastcluster.linkage(table, "weighted"), False)
    for name in ("in any order", "in order"):
        with mixreg.registry.registered(_Plugin()):
            seconds, fit = best_time(partial(HClust(linkage=name).fit, table))
        work = f"a plugin's linkage that merges {name}, {_shape(table)}"
        yield Row(work, "fastcluster", peer_seconds, seconds, 2, _heights(fit, theirs))


def _beside_r(r: RSession, table: Floats, linkage: str) -> Row:
    peer_seconds, theirs = best_time_in_r(r, "hclust(dist(x), name)$merge", x=table, name=linkage)
    seconds, fit = best_time(lambda: HClust(linkage=linkage).fit(table))
    work = f"{linkage} linkage, Likert answers, {_shape(table)}"
    return Row(work, "R", peer_seconds, seconds, 2, _merges(fit, theirs))


def _diana(r: RSession, table: Floats) -> Row:
    peer_seconds, theirs = best_time_in_r(r, "diana(x)$merge", x=table)
    seconds, fit = best_time(lambda: Diana().fit(table))
    return Row(f"diana, {_shape(table)}", "R", peer_seconds, seconds, 20, _merges(fit, theirs))


def _large(linkage: str) -> Row:
    """In a process of its own, for its peak memory. The peer gets an eighth of the rows."""
    command = [sys.executable, "-c", _PEAK_MEMORY, linkage]
    seconds, kilobytes = map(float, subprocess.check_output(command).split())
    table = noise(12_500, 6)
    peer_seconds, _ = best_time(lambda: fastcluster.linkage_vector(table, linkage), False)
    return Row(
        f"{linkage} linkage, 100,000 x 6",
        "fastcluster on 12,500 rows, times 64",
        64 * peer_seconds,
        seconds,
        2,
        f"peak memory of the process {kilobytes * 1024 / 1e6:.0f} MB (target: under 500)",
    )


def _heights(fit: HClust, theirs: Floats) -> str:
    return f"heights differ by at most {np.abs(fit.height_ / theirs[:, 2] - 1).max():.0e}"


def _merges(fit: HClust | Diana, theirs: Floats) -> str:
    return f"{(fit.merge_ != theirs).any(axis=1).sum()} merges differ"


def _shape(table: Floats) -> str:
    return "{:,} x {}".format(*table.shape)
