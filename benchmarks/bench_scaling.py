"""How time and memory grow when each method is given ten times the rows."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import mixreg
from benchmarks.harness import Row, Seconds, best_time, wanted
from benchmarks.samples import answers, ellipsoids

ABOUT = 0.75
"""A long table no longer fits in the processor's caches, so a third more is allowed."""
LAWS = {"n": lambda n: n, "n log n": lambda n: n * np.log(n), "n²": lambda n: n**2}


def fitting(name: str, *arguments: Any, **settings: Any) -> Callable[[Any, Any], Any]:
    return lambda x, y: getattr(mixreg, name)(*arguments, **settings).fit(x, y)


def classifying(name: str, **settings: Any) -> Callable[[Any, Any], Any]:
    return lambda x, y: fitting(name, **settings)(x, y).predict(x)


# The name, the work, the longer table's rows and columns, and how its time should grow.
WORK = [
    ("Mclust, all models", fitting("Mclust", range(1, 5)), 200_000, 5, "n"),
    ("Mclust, VVV", fitting("Mclust", 3, "VVV"), 1_000_000, 8, "n"),
    ("ModalClust", fitting("ModalClust", 3, "VVV"), 1_000_000, 8, "n"),
    ("BayesianMixture", fitting("BayesianMixture", 3), 100_000, 5, "n"),
    ("KMeans", fitting("KMeans", 3), 1_000_000, 8, "n"),
    ("LatentClass", fitting("LatentClass", 3, n_init=10), 500_000, 30, "n"),
    ("LatentTransition", fitting("LatentTransition", 3, waves=3, n_init=5), 100_000, 30, "n"),
    ("LDA", classifying("LDA"), 1_000_000, 8, "n"),
    ("QDA", classifying("QDA"), 1_000_000, 8, "n"),
    ("SIMCA", classifying("SIMCA", n_components=2), 1_000_000, 8, "n"),
    ("MclustDA", classifying("MclustDA", n_components=[1, 2]), 200_000, 5, "n"),
    ("MeanShift", fitting("MeanShift", 2), 20_000, 3, "n"),
    ("DBSCAN", fitting("DBSCAN"), 100_000, 3, "n log n"),
    ("HDBSCAN", fitting("HDBSCAN"), 100_000, 3, "n log n"),
    ("KNN", classifying("KNN"), 30_000, 8, "n²"),
    ("HClust, complete", fitting("HClust"), 10_000, 8, "n²"),
    ("HClust, single", fitting("HClust", linkage="single"), 30_000, 12, "n²"),
    ("HClust, single", fitting("HClust", linkage="single"), 1_000_000, 2, "n log n"),
    ("HClust, Ward", fitting("HClust", linkage="ward"), 30_000, 8, "n²"),
    ("Diana", fitting("Diana"), 6_000, 8, "n²"),
]


def rows() -> Iterator[Row]:
    for name, work, n, d, law in WORK:
        if wanted(title := f"{name}, {n:,} x {d}"):
            x, y = ellipsoids(n, d, 3)
            if name.startswith("Latent"):
                x = np.asarray(answers(n, d, 3))
            short, _ = best_time(partial(work, x[: n // 10], y[: n // 10]))
            long, _ = best_time(partial(work, x, y), warm_up=False)
            factor = LAWS[law](n) / LAWS[law](n // 10)
            allowed = Seconds(factor * short, short.megabytes * (100 if law == "n²" else 10))
            growth = (
                f"time {long / short:.1f} times; memory {long.megabytes * 1e6 / n:,.0f} bytes a row"
            )
            yield Row(title, f"a tenth of the rows, by {law}", allowed, long, ABOUT, growth)
