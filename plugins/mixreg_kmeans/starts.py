"""Starting centres. All random numbers are drawn here, in order, before any thread starts."""

import math

import numpy as np

from mixreg.arrays import Floats
from mixreg.parallel import map_threads
from mixreg.rrandom import RRandom
from mixreg_kmeans import kernels
from mixreg_kmeans.rows import Rows
from mixreg_kmeans.runs import spans

TRIALS = 1


def random_rows(
    values: Floats, distinct: Floats, k: int, n_init: int, stream: RRandom
) -> list[Floats]:
    """R's starts: k of the distinct rows, except that a lone start tries all rows first."""
    if n_init == 1:
        start = values[stream.sample(len(values), k) - 1]
        if len(set(map(tuple, start.tolist()))) == k:
            return [start]
    return [distinct[stream.sample(len(distinct), k) - 1] for _ in range(n_init)]


def spread_rows(
    rows: Rows, k: int, n_init: int, stream: RRandom, n_jobs: int | None
) -> list[Floats]:
    """Greedy k-means++: each centre is the best of a few rows drawn by squared distance."""
    n_trials = TRIALS * (2 + int(math.log(k)))
    by_weight = np.concatenate([[0.0], rows.weights.sum(axis=1).cumsum()])

    def spread(uniforms: Floats) -> Floats:
        centres = np.empty((k, rows.strips.shape[1]))
        gaps, potential = np.full(rows.weights.shape, np.inf), by_weight.copy()
        for first, last in spans(k, rows.strips.size * n_trials):
            kernels.seed(*rows, uniforms, first, last, centres, gaps, potential)
        return centres

    draws = stream.runif(n_init * k * n_trials).reshape(n_init, k, n_trials)
    return map_threads(spread, list(draws), n_jobs, progress="k-means++")
