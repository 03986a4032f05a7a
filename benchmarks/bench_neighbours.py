"""Long tables in few columns, beside the specialists. mixreg's times are for a whole ``fit``."""

from collections.abc import Iterator
from functools import partial

import dbscan
import fast_hdbscan
import numpy as np
import quitefastmst

import mixreg
from benchmarks.bench_density import likeness
from benchmarks.harness import Row, beside, in_python
from benchmarks.samples import ellipsoids, size


def rows() -> Iterator[Row]:
    x = ellipsoids(200_000, 2, 5, 12)[0]
    yield from beside(
        f"single linkage, {size(x)}",
        partial(mixreg.HClust(linkage="single").fit, x),
        {"quitefastmst, the edges alone": in_python(partial(quitefastmst.mst_euclid, x))},
        lambda fit, edges: f"heights within {np.abs(fit.height_ - np.sort(edges[0])).max():.0e}",
    )
    x = ellipsoids(50_000, 3, 5, 12)[0]
    # The peer does not count a row among its own neighbours.
    peer = fast_hdbscan.HDBSCAN(min_cluster_size=500, min_samples=9)
    yield from beside(
        f"HDBSCAN, {size(x)}",
        partial(mixreg.HDBSCAN(500, min_samples=10).fit_predict, x),
        {"fast_hdbscan": in_python(partial(peer.fit_predict, x), warm_up=True)},
        likeness,
        target=4,
    )
    for eps in (0.2, 0.5):
        yield from beside(
            f"DBSCAN, eps = {eps}, {size(x)}",
            partial(mixreg.DBSCAN(eps, min_samples=20).fit_predict, x),
            {"dbscan": in_python(partial(dbscan.DBSCAN, x, eps, 20))},
            lambda ours, theirs: likeness(ours, theirs[0]),
        )
