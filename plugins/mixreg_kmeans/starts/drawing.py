"""Starting centres, as starts x k x d. Random numbers are drawn here, on the caller's thread."""

import math

import numpy as np

from mixreg.arrays import Floats
from mixreg.rrandom import RRandom
from mixreg_kmeans.starts.chunked import ChunkedTable
from mixreg_kmeans.starts.table import Table

_MOST_STARTS_TOGETHER = 10
_MOST_DISTANCES = 2**21


def random_rows(
    values: Floats | ChunkedTable,
    distinct: Floats | ChunkedTable,
    k: int,
    n_init: int,
    stream: RRandom,
) -> Floats:
    """R's starts: k of the distinct rows, except that a lone start tries all rows first."""
    if n_init == 1:
        start = values[stream.sample(len(values), k) - 1]
        if len(set(map(tuple, start.tolist()))) == k:
            return start[None]
    return distinct[stream.samples(n_init, len(distinct), k) - 1]


def kmeans_plus_plus(
    table: Table | ChunkedTable, k: int, n_init: int, stream: RRandom, n_jobs: int | None
) -> Floats:
    """Greedy k-means++: each centre is the best of a few rows drawn by squared distance."""
    n, d = table.distinct.shape
    # The usual 2 + ln k candidates, and more where they help (many centres) and cost little.
    n_trials = max(2 + int(math.log(k)), min(k // 5, 64 // d))
    # Each start holds a number for each row: on a long table, in all at most half as many as it.
    at_once = max(1, d // 2, _MOST_DISTANCES // n) if isinstance(table, Table) else n_init
    starts: list[Floats] = []
    while n_starts := min(_MOST_STARTS_TOGETHER, n_init - len(starts)):
        firsts = table.at_shares(stream.runif(n_starts))
        uniforms = stream.runif((k - 1) * n_starts * n_trials).reshape(k - 1, n_starts, n_trials)
        for first in range(0, n_starts, at_once):
            own = slice(first, first + at_once)
            starts.extend(table.plus_plus_centres(firsts[own], uniforms[:, own].copy(), n_jobs))
    return np.array(starts)
